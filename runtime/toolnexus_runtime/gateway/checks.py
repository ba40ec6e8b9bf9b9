"""Find a call's tool, repair and validate its arguments, and judge it by the rules."""

from collections.abc import Awaitable
from contextlib import suppress
from copy import copy

from ..capacity.offload import (
    MAX_INLINE_WORK,
    SIZE_OF_A_VALUE,
    WORK_FOR_ARGUMENTS,
    offload,
    work_on,
)
from ..errors import NOT_RUN, ArgumentError, CallError, Refusal
from ..rules.evaluation import FEW_VALUES
from ..tools.select import check_select
from ..tools.tool import PAGE_LINK, HostArguments, Tool
from .access import Access
from .builtins import BuiltinTool
from .call import Call, Handler, Verdict
from .events import Activity, Events
from .file_arguments import with_stand_ins
from .limits import Limits
from .outcome import Outcome
from .policy import judge
from .subsets import CallerTools

# How much more work a call is if it has rules, which judge only a few values on the event loop.
_WEIGHT_OF_RULES = MAX_INLINE_WORK // (FEW_VALUES * SIZE_OF_A_VALUE * WORK_FOR_ARGUMENTS)
DENIAL_ADVICE = (
    "No approval can allow it, so do not repeat it. Use arguments that the rule allows if they "
    "serve the task, or tell the user."
)


class Checks:
    """The layer that sets a call's `target` and `verdict`. It raises a denial as a `Refusal`."""

    def __init__(self, access: Access, limits: Limits) -> None:
        self._access = access
        self._limits = limits
        # By the name of each tool that has been called before, and so has its schema compiled.
        self._weights: dict[str, int] = {}

    def __call__(self, call: Call, next: Handler) -> Awaitable[Outcome]:
        if (work := self.work_for(call)) > MAX_INLINE_WORK:
            return self._check_in_thread(call, work, next)
        self._check(call)
        return next(call)

    def checked(self, call: Call) -> Call:
        """Return a checked copy of the call, for a dry run. Nothing runs, and nothing is logged."""
        trial = copy(call)
        trial.activity = Activity(Events(), {})
        self._check(trial)
        return trial

    def tool_meant(self, call: Call) -> Tool | None:
        """Return the tool that a call names, by whichever name, or None if it names none."""
        with suppress(Refusal, CallError):
            return _route(copy(call), self._access.tools_of(call.principal))
        return None

    def work_for(self, call: Call) -> int:
        """Estimate the work of checking it. A tool's first call never counts as little."""
        work, weight = work_on(call.arguments), self._weights.get(call.tool)
        if weight is None:
            weight = self._weights.get(self._name_meant(call))
        work *= _WEIGHT_OF_RULES if call.principal.rules else weight or _WEIGHT_OF_RULES
        return work if weight else max(work, MAX_INLINE_WORK + 1)

    async def _check_in_thread(self, call: Call, work: int, next: Handler) -> Outcome:
        name = self._name_meant(call)
        await offload(work, self._check, call)
        self._weights[name] = _WEIGHT_OF_RULES if call.target.rules else 1
        return await next(call)

    def _name_meant(self, call: Call) -> str:
        catalog = self._access.tools_of(call.principal).catalog
        return catalog.name_meant(call.tool, call.arguments) if catalog else call.tool

    def _check(self, call: Call) -> None:
        origin, own = call.origin, self._access.tools_of(call.principal)
        try:
            call.target = tool = _route(call, own)
            call.activity.facts["tool"], call.activity.is_routed = tool.name, True
            _take_paging_arguments(call, tool)
            if tool.merge_argument in call.arguments and _is_merge(call, tool):
                # A later layer completes the arguments, and has them checked then.
                call.verdict = Verdict("ask" if own.may_ask(tool) else "allow")
                return
            # Approved arguments were repaired when they were proposed, and must not change again.
            if not origin.is_approved:
                given = call.arguments
                if call.held is not None and not isinstance(tool, BuiltinTool):
                    given = with_stand_ins(tool, given)
                call.arguments = tool.accept(
                    HostArguments(given) if origin.may_round_numbers else given
                )
        except CallError as error:
            raise Refusal(error.kind, str(error), tool=call.tool) from None
        self._access.check_route(call, tool)
        verdict = judge(call, tool, own.rules_of(tool), self._limits.rule_seconds)
        if origin.kind == "snapshot" and verdict.action != "deny":
            # The gateway's own read of a write's target neither asks nor spends.
            verdict = Verdict("allow")
        call.verdict = verdict
        call.activity.action = verdict.action
        if verdict.rule is not None:
            call.activity.facts["rule"] = verdict.rule
        if verdict.action == "deny":
            denial = f"{NOT_RUN}: the rule `{verdict.rule}` denies it. {verdict.message or ''}"
            message = f"{denial.strip()} {DENIAL_ADVICE}"
            raise Refusal("policy-denied", message, tool=tool.name, rule=verdict.rule)


def _route(call: Call, own: CallerTools) -> Tool:
    if own.catalog is not None and call.origin.uses_listed_names:
        call.tool, call.arguments, select = own.catalog.route(call.tool, call.arguments)
        call.select = select or (call.select and check_select(call.select))
    tool = own.get(call.tool)
    if call.origin.is_inner and isinstance(tool, BuiltinTool):
        raise Refusal("forbidden", f"Only a caller can call '{tool.name}'.", tool=tool.name)
    return tool


def _is_merge(call: Call, tool: Tool) -> bool:
    """Whether the call asks for `merge`. If it declines, the argument is dropped."""
    given = str(call.arguments[str(tool.merge_argument)]).lower()
    if given not in ("true", "false", "none", ""):
        raise ArgumentError(f"Invalid arguments: '{tool.merge_argument}' must be true or false.")
    if given != "true":
        call.arguments = {k: v for k, v in call.arguments.items() if k != tool.merge_argument}
    return given == "true"


def _take_paging_arguments(call: Call, tool: Tool) -> None:
    """Move `max_pages` and `page_link` from the arguments, where a model gives them, to the call."""
    if tool.pages_argument in call.arguments:
        arguments = dict(call.arguments)
        given = arguments.pop(str(tool.pages_argument))
        call.arguments, call.max_pages = arguments, call.max_pages if given in (None, "") else given
    if tool.takes_page_link and PAGE_LINK in call.arguments:
        arguments = dict(call.arguments)
        call.arguments, call.page_link = arguments, str(arguments.pop(PAGE_LINK) or "") or None
    if call.max_pages is None:
        return
    count = str(call.max_pages).removesuffix(".0")
    if not count.isdecimal() or not count.strip("0"):
        raise ArgumentError("Invalid arguments: 'max_pages' must be a whole number, 1 or more.")
    if tool.pages_argument is None:
        raise ArgumentError(f"'{tool.name}' does not page, so it takes no max_pages.")
    call.max_pages = int(count[:9])
