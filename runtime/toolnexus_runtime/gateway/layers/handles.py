"""Look up the files and secrets that a call names, and ask before a secret leaves its place."""

import re
from collections import Counter
from collections.abc import Awaitable
from contextlib import suppress
from typing import Any

from ...capacity.offload import offload, work_on
from ...errors import ArgumentError, CallError, Refusal
from ...http.declare import HttpTool
from ...results.handles import Secret
from ...screening.places import Place, digest, why_moved
from ...screening.restoring import Use, may_hold_handles, uses_in, with_texts
from ...tools.variables import Variables
from ..builtins import BuiltinTool
from ..call import Call, Handler, Held
from ..core import CorePart
from ..file_arguments import references_in
from ..outcome import Outcome
from ..policy import ALWAYS

# The names under which these reasons to ask appear as rules.
SECRET_MOVES = "secret-moves"
RULE_CANNOT_READ = "rule-cannot-read-handle"
_MOST_LISTED = 20


class FindFiles(CorePart):
    """Adds each file's own name and type to its argument, so that rules and reviewers see them."""

    def __call__(self, call: Call, next: Handler) -> Awaitable[Outcome]:
        if not call.arguments or not may_hold_handles(call.arguments):
            return next(call)
        return self._find(call, next)

    async def _find(self, call: Call, next: Handler) -> Outcome:
        call.held = Held({}, {})
        with suppress(RecursionError):  # The checks refuse such arguments.
            call.arguments, references = await offload(work_on(call.arguments), _copied, call)
            for given in references:
                if (file := call.held.files.get(given["file_id"])) is None:
                    file = await self._core.handles.file(call.principal.name, given["file_id"])
                    call.held.files[file.file_id] = file
                given["filename"] = given.get("filename") or file.filename
                given["content_type"] = given.get("content_type") or file.content_type
        return await next(call)


class CheckHandles(CorePart):
    """Refuses a handle that is not the caller's, and a mask. It comes before the approval."""

    def __call__(self, call: Call, next: Handler) -> Awaitable[Outcome]:
        if call.held is None or isinstance(call.target, BuiltinTool):
            return next(call)
        return self._check(call, next)

    async def _check(self, call: Call, next: Handler) -> Outcome:
        assert call.held is not None
        caller, writes = call.principal.name, not call.target.effects.read_only
        try:
            uses, files = await offload(
                work_on(call.arguments), uses_in, call.arguments, place_of(call), writes
            )
        except ArgumentError as error:
            raise Refusal(error.kind, str(error), tool=call.tool) from None
        known, counts = call.held.files, Counter(use.handle for use in files)
        found = {
            one: known.get(one) or await self._core.handles.file(caller, one) for one in counts
        }
        secrets = await self._core.handles.secrets(caller, {use.handle for use in uses})
        size = sum(found[one].size * count for one, count in counts.items())
        if size > self._core.handles.max_file_bytes:
            most = f"{self._core.handles.max_file_bytes:,} bytes (max_file_bytes)"
            raise Refusal("payload-too-large", f"One call's files may have {most}.", tool=call.tool)
        call.held = Held(secrets, found, size) if secrets or found else None
        if moves := _moves(call, uses, secrets):
            _ask(call, SECRET_MOVES, " ".join(moves))
        elif call.verdict.action == "allow" and (field := self._read_by_a_rule(call, uses + files)):
            _ask(call, RULE_CANNOT_READ, f"A rule reads '{field}', which is given as a handle.")
        return await next(call)

    def _read_by_a_rule(self, call: Call, uses: list[Use]) -> str | None:
        """A field of which a rule saw the handle, and so could not judge the value."""
        rules = self._core.access.tools_of(call.principal).rules_of(call.target)
        texts = [one.when for one in (*rules.deny_when, *rules.confirm_when)]
        texts += [budget.total or "" for budget in rules.budget]
        words = set(re.findall(r"[\w-]+", " ".join(texts)))
        fields = (use.place.field[-1] for use in uses)
        return next((one for one in fields if {one, one.replace("base64", "text")} & words), None)


def place_of(call: Call) -> Place:
    """The API, the route and the object that a call is for."""
    tool = call.target
    if not isinstance(tool, HttpTool):
        return Place(f"tool {tool.name}", "", (), "", (), ())
    declared, address = tool.declaration, tool.declaration.template
    with suppress(CallError):
        credentials = call.context.credentials if call.context else None
        address = declared.base.resolve(Variables(credentials)) if declared.base else address
    origin = address.split("/")[2].rpartition("@")[2] if "://" in address else address
    in_path = [
        one for name, one in call.arguments.items() if declared.param(name).location == "path"
    ]
    # Packages may share a host, and a hand-written tool may take its host as an argument.
    api = digest([origin, in_path if "{" in origin else None, declared.base and declared.base.env])
    return Place(api, tool.path or "", (), "", (), sorted(map(digest, in_path)))


def _copied(call: Call) -> tuple[Any, list[dict[str, Any]]]:
    """The arguments as a copy that may be changed, and the references to files in it."""
    copy = type(call.arguments) if isinstance(call.arguments, dict) else dict
    arguments = copy(with_texts(call.arguments, lambda text: text))
    return arguments, [one for value in arguments.values() for one in references_in(value)]


def _moves(call: Call, uses: list[Use], secrets: dict[str, Secret]) -> list[str]:
    moves = []
    for handle, place in uses:
        secret = secrets[handle]
        if why := why_moved(secret.place, place):
            kind = "The server's own credential" if secret.is_credential else "The secret"
            target = f"'{'.'.join(place.field)}' of {call.tool}"
            moves.append(f"{kind} from {secret.label} ({handle}) would go {why}: {target}.")
    if len(moves) > _MOST_LISTED:
        return [*moves[:_MOST_LISTED], f"So would {len(moves) - _MOST_LISTED} more."]
    return moves


def _ask(call: Call, rule: str, message: str) -> None:
    verdict = call.verdict
    if verdict.action == "ask" and verdict.rule != ALWAYS:
        rule, message = str(verdict.rule), f"{verdict.message or ''} {message}".strip()
    call.verdict = verdict._replace(action="ask", rule=rule, message=message)
    call.activity.action, call.activity.facts["rule"] = "ask", rule
