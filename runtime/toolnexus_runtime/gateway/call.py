"""A call on its way through the gateway, and where it comes from."""

import os
from collections.abc import Awaitable, Callable, Collection, Coroutine, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from ..tools.context import ToolContext
from ..tools.result import ToolResult
from ..tools.tool import Arguments, Tool
from .admission import Slot
from .comparison import Comparison
from .events import Activity
from .outcome import Done, Outcome
from .principal import Principal

if TYPE_CHECKING:
    from ..results.handles import File, Secret

# How long a call waits for a decision, an operation or a script, unless it is told otherwise.
DEFAULT_WAIT_SECONDS = 20

# Random ids are drawn many at a time, since each draw is a system call.
_unused_ids: list[str] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unused_ids.clear)


def new_id(prefix: str) -> str:
    try:
        return f"{prefix}_{_unused_ids.pop()}"
    except IndexError:
        _unused_ids.extend(os.urandom(12 * 256).hex(" ", 12).split())
        return new_id(prefix)


class Charge(NamedTuple):
    """What one call spends of one budget. `account` is the budget's key in the store."""

    account: str
    amount: float
    limit: float
    seconds: float
    label: str
    message: str | None
    # The budget's name, total and whether it is shared.
    identity: tuple[Any, ...] = ()


class Verdict(NamedTuple):
    """What policy answers, by which rule, and what the call spends if it runs."""

    action: Literal["allow", "ask", "deny"]
    rule: str | None = None
    message: str | None = None
    charges: tuple[Charge, ...] = ()


class Held(NamedTuple):
    """The secrets and files that a call's arguments name, and the bytes of those files."""

    secrets: dict[str, "Secret"]
    files: dict[str, "File"]
    file_bytes: int = 0


@dataclass(frozen=True)
class Origin:
    """Where a call comes from. Layers ask its properties, and never work this out for themselves.

    surface: how the outermost call arrived, such as "mcp" or "rest".
    kind: "caller" for a call from outside, "paginate" for a program that iterates over pages, and
        "approval" for the run of an approved call. A "page", a "script" or a custom "tool" is
        part of another call. A "poll" follows the operation that its parent started.
        A "snapshot" reads a write's target. An "undo" is a write that reverses another, and a
        "trial" of it ends with the verdict, before anything is sent.
    parent: the call that makes this one, or with which a caller has come back for its approval.
    approval_id: the approval that covers exactly this request.
    asked_in: the span of the call that asked for that approval.
    covered: the tools that an approval further out lets it use without asking.
    resumption: for a script that was paused, what it needs in order to go on.
    run_user_code: awaits a program's own async code on that program's event loop.
    requested_by: the reviewer who asks for an undo in the caller's name.
    """

    surface: str
    kind: Literal[
        "caller",
        "paginate",
        "approval",
        "page",
        "script",
        "tool",
        "poll",
        "snapshot",
        "undo",
        "trial",
    ] = "caller"
    parent: "Call | None" = None
    approval_id: str | None = None
    asked_in: str | None = None
    covered: Collection[str] = ()
    resumption: object = None
    run_user_code: Callable[[Coroutine[Any, Any, Any]], Awaitable[Any]] | None = None
    requested_by: str | None = None

    @cached_property
    def is_inner(self) -> bool:
        kinds = ("page", "script", "tool", "snapshot", "undo", "trial")
        return self.kind in kinds and self.parent is not None

    @property
    def is_preview(self) -> bool:
        """Whether it is a reviewer's edit, which is checked and compared outside the chain."""
        return self.kind == "approval" and not self.is_approved

    @cached_property
    def is_approved(self) -> bool:
        return self.approval_id is not None

    @cached_property
    def uses_listed_names(self) -> bool:
        """Whether it may use names as a listing shows them, which can differ from the declared."""
        return self.kind in ("caller", "paginate", "script") and not self.is_approved

    @cached_property
    def may_round_numbers(self) -> bool:
        return self.kind == "caller" and self.surface == "mcp"

    @cached_property
    def waits_for_memory(self) -> bool:
        """Whether its reply waits for memory. Calls from code and approved calls cannot be retried."""
        return self.is_approved or self.kind in ("script", "tool", "snapshot", "undo")

    @property
    def waits_for_a_slot(self) -> bool:
        """A script's calls wait on a busy server, since its own limits bound how many there are."""
        return self.kind in ("script", "undo", "trial") or any(
            self.kind in ("page", "snapshot") and outer.kind in ("script", "undo")
            for outer in self._outer()
        )

    @property
    def is_seen_by_reviewer(self) -> bool:
        """Whether a reviewer gets its result: as the answer to a decision, or on a record."""
        if self.kind == "approval":
            return self.parent is None
        return self.kind == "poll" or any(outer.is_approved for outer in self._outer())

    @property
    def depth(self) -> int:
        return sum(1 for _ in self._outer())

    def _outer(self) -> Iterator["Origin"]:
        origin = self
        while origin.is_inner and origin.parent:
            yield (origin := origin.parent.origin)


MCP, REST, LIBRARY, IN_PROCESS = map(Origin, ("mcp", "rest", "library", "in-process"))


@dataclass(slots=True)
class Call:
    """What a surface asks for. The checks rewrite `tool` and `arguments` to the declared names.

    resumes: the id of the approval that the caller says this call continues.
    page_link: the id of a stored link to the page that it asks for.
    reason: why the caller wants it, for a reviewer.
    wait_seconds: how long it waits for the operation or the script that it starts.
    meta: MCP's `_meta`, which may continue a trace.
    compared: what the reviewer saw of its target, which must still hold when it runs.
    batch: the id that its writes share, if it is a script or an undo, or a part of one.
    undoes: the id of the change that it reverses.
    snapshot, merged_from: after `merge`, the record that was read and a digest of what was given.
    """

    tool: str
    arguments: Arguments
    principal: Principal
    origin: Origin
    run_id: str = field(default_factory=partial(new_id, "run"))
    call_id: str = field(default_factory=partial(new_id, "call"))
    thread_id: str | None = None
    select: str | None = None
    resumes: str | None = None
    idempotency_key: str | None = None
    max_pages: int | None = None
    page_link: str | None = None
    meta: Mapping[str, Any] | None = None
    reason: str | None = None
    wait_seconds: float = DEFAULT_WAIT_SECONDS
    compared: Comparison | None = None
    batch: str | None = None
    undoes: str | None = None
    snapshot: object = None
    merged_from: str | None = None
    # Set by the layers, unless whoever makes the call brings its own.
    context: ToolContext | None = None
    slot: Slot | None = field(default=None, repr=False)
    held: Held | None = field(default=None, repr=False)
    # Set by the layers. `invoke` is the start of the chain, for the calls that this one makes.
    invoke: "Handler" = field(init=False, repr=False)
    activity: Activity = field(init=False, repr=False)
    target: Tool = field(init=False, repr=False)
    verdict: Verdict = field(init=False, repr=False)

    def inner(
        self, tool: str, arguments: Arguments, context: ToolContext | None, **origin: Any
    ) -> "Call":
        """A call that this one makes, as the same caller. `origin` has its kind, and more."""
        own = self.origin
        made = Origin(own.surface, parent=self, run_user_code=own.run_user_code, **origin)
        return Call(
            tool,
            arguments,
            self.principal,
            made,
            self.run_id,
            thread_id=self.thread_id,
            batch=self.batch,
            context=context,
        )

    async def result_of(self, inner: "Call") -> ToolResult:
        """Make an inner call of a kind that never pauses. Raises `Refusal`."""
        outcome = await self.invoke(inner)
        assert isinstance(outcome, Done)
        return outcome.result

    def done(self, result: ToolResult) -> Done:
        return Done(self.tool, self.run_id, self.call_id, result, self.select)


Handler = Callable[[Call], Awaitable[Outcome]]


class Layer(Protocol):
    """One step of a call. It answers the call itself, or awaits `next(call)`."""

    def __call__(self, call: Call, next: Handler) -> Awaitable[Outcome]: ...
