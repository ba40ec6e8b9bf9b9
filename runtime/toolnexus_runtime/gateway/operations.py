"""An operation that the API has accepted: how to poll it, and the result that its end gives."""

import re
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from hashlib import sha256
from typing import Any, NamedTuple, Self

from ..capacity import slices
from ..capacity.offload import in_thread
from ..errors import CallError, Refusal
from ..http.operations import reason_in
from ..http.reads_by_url import read_at
from ..http.status_words import state_of
from ..results.at_rest import masked, opened, sealed
from ..text import clipped, compact
from ..tools.context import ToolContext
from ..tools.operation import Accepted, Polled, StatusFields
from ..tools.result import OPERATION, ToolResult, split_status
from ..tools.tool import Tool
from ..tools.variables import Variables
from .call import Call
from .core import Core

LONGEST_POLL_SECONDS = 30
_SHORTEST_POLL_SECONDS = 0.1
# A new operation may take a moment to reach the server that answers the poll.
_NOT_FOUND_SECONDS = 3
_PASSING_STATUSES = (401, 408, 425, 429)
_LASTING_KINDS = (
    "tool-not-found",
    "tool-args-invalid",
    "forbidden",
    "policy-denied",
    "approval-required",
)
_LONGEST_QUOTE = 1000
_ROW = "operation"
_NOT_KNOWN = "The API has accepted the work, and how it ends is not known. Do not repeat the call."
_VALUE = re.compile(r'"\s*:\s*("[^"]*"|\d+)')


@dataclass(frozen=True, slots=True, kw_only=True)
class Operation:
    """The read that follows an operation.

    fingerprint: of that read's request, so that no program with other settings polls for it.
    result_read: the name and the arguments of the read that gives the result after a success.
    """

    tool: str
    arguments: dict[str, Any]
    fields: StatusFields
    fingerprint: str
    started_at: float
    result_read: tuple[str, dict[str, Any]] | None = None
    redact: Sequence[str] = ()

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        arguments = slices.loads(opened(_ROW, data["arguments"]))
        data = data | {"fields": StatusFields(**data["fields"]), "arguments": arguments}
        return cls(**data)

    def as_data(self) -> dict[str, Any]:
        """Itself for the store. An id that looks like a secret is sealed."""
        text = slices.dumps(self.arguments)
        return asdict(self) | {"arguments": text if masked(text) == text else sealed(_ROW, text)}

    @property
    def how_to_check(self) -> str:
        arguments = clipped(masked(slices.dumps(self.arguments, compact)), _LONGEST_QUOTE)
        return f"To check, call {self.tool} with {arguments}."

    def delay(self, retry_after: float = 0) -> float:
        """Seconds until the next poll: half its age, and never less than the API asks."""
        age = time.time() - self.started_at
        return max(retry_after, _SHORTEST_POLL_SECONDS, min(age / 2, LONGEST_POLL_SECONDS))

    def is_same_read(self, core: Core, context: ToolContext) -> bool:
        tool = core.tools.get(self.tool)
        return tool is not None and _fingerprint(tool, self.arguments, context) == self.fingerprint


# Is given an operation's final result, before anything else stores or shows that.
OnEnd = Callable[[ToolResult], Awaitable[None]]


class Ended(NamedTuple):
    """The last poll and its reply."""

    polled: Polled
    reply: ToolResult


class Lost(NamedTuple):
    """The operation cannot be followed."""

    reason: str


async def operation_of(core: Core, call: Call, accepted: Accepted) -> Operation | None:
    """How to follow what a call has started, or None if its caller has no read for that."""
    context = call.context or ToolContext()
    tools, variables = core.access.tools_of(call.principal).tools, Variables(context.credentials)

    def find() -> Operation | None:
        read, result_read = (
            read_at(url, call.target, tools, variables) if url else None
            for url in (accepted.url, accepted.result_url)
        )
        name, arguments = read or (accepted.tool or "", accepted.arguments)
        if (tool := tools.get(name)) is None or not tool.effects.read_only:
            return None
        return Operation(
            tool=name,
            arguments=arguments,
            fields=accepted.fields,
            fingerprint=_fingerprint(tool, arguments, context),
            started_at=time.time(),
            result_read=result_read,
            redact=call.target.redact.patterns,
        )

    return await in_thread(find)


async def poll(operation: Operation, started: Call, context: ToolContext) -> Ended | Lost | float:
    """Ask the API once. Return the end, or the seconds until the next poll.

    `started` stands for the call that started the operation.
    """
    context = replace(context, status_fields=operation.fields, redact=tuple(operation.redact))
    read = started.inner(operation.tool, operation.arguments, context, kind="poll")
    try:
        reply = await started.result_of(read)
    except Refusal as refusal:
        if refusal.kind in _LASTING_KINDS:
            return Lost(str(refusal))
        return operation.delay(1)
    if not isinstance(polled := reply.operation, Polled):
        status = (reply.metadata or {}).get("status", 0)
        is_early = status == 404 and time.time() - operation.started_at < _NOT_FOUND_SECONDS
        if 300 <= status < 500 and status not in _PASSING_STATUSES and not is_early:
            return Lost(clipped(reply.output, _LONGEST_QUOTE))
        return operation.delay(1)
    if polled.state == "running":
        return operation.delay(polled.retry_after)
    if polled.state == "unclear":
        return Lost("Its reply does not say whether the work is done.")
    if polled.state == "succeeded" and operation.result_read:
        # If that is refused, the operation's own reply still says how it ended.
        with suppress(Refusal):
            context = replace(context, status_fields=None)
            read = started.inner(*operation.result_read, context, kind="poll")
            reply = reply if (result := await started.result_of(read)).is_error else result
    return Ended(polled, reply)


def while_running(first: ToolResult, operation: Operation) -> ToolResult:
    """The first reply, as the result for as long as the end is not known."""
    note = f"{_NOT_KNOWN} {operation.how_to_check}"
    metadata = {**(first.metadata or {}), OPERATION: "accepted"}
    return replace(first, metadata=metadata, notes=[note, *first.notes], operation=None)


def final_result(accepted: ToolResult, operation: Operation, end: Ended | Lost) -> ToolResult:
    """The result of the whole operation. `accepted` is what `while_running` gave."""
    if isinstance(end, Lost):
        note = f"The operation could not be followed with {operation.tool}. {end.reason}"
        return replace(accepted, notes=[*accepted.notes, note])
    polled, reply = end
    result = replace(
        reply,
        metadata={**(reply.metadata or {}), OPERATION: polled.state},
        notes=list(reply.notes),
        is_error=False,
        error_kind=None,
        is_sensitive=accepted.is_sensitive or reply.is_sensitive,
        change_id=accepted.change_id,
        declined=False,
        operation=None,
        page=None,
    )
    if polled.state == "failed":
        reason = reason_in(split_status(reply.output)[1], operation.fields)
        ending = f"'{polled.status}': {reason}" if reason else f"'{polled.status}'."
        result.output = f"The API accepted the work, but it ended as {ending}\n{reply.output}"
        result.is_error, result.error_kind = True, "tool-error"
    elif operation.fields.source == "deleted":
        result.output, result.metadata, result.notes = "", {OPERATION: "succeeded"}, []
    elif reply.is_error:
        # The read's own `select` or `fails_when` objects to a reply that reports success.
        result.output, result.notes = "", [clipped(reply.output)]
    if not result.is_error:
        result.notes += [note for note in accepted.notes if not note.startswith(_NOT_KNOWN)]
    if _says_more(accepted.output, reply.output):
        result.notes.append(f"The API first answered: {clipped(accepted.output, _LONGEST_QUOTE)}")
    return result


def _says_more(first: str, last: str) -> bool:
    """Whether the first reply has a value that the last lacks, such as the id of what was made."""
    values = (found[1] for found in _VALUE.finditer(first[:_LONGEST_QUOTE]))
    return any(value not in last and state_of(value) == "unclear" for value in values)


def _fingerprint(tool: Tool, arguments: dict[str, Any], context: ToolContext) -> str:
    """Where the read goes. A new schema or description must not end the polling."""
    try:
        return sha256(tool.request_text(arguments, context).partition("\n")[0].encode()).hexdigest()
    except (CallError, UnicodeError):
        return ""
