"""An approval as its caller and its reviewer are shown it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from msgspec import Raw
from msgspec.json import format as formatted

from ..exact import write_json
from ..gateway.outcome import WAITING_STATUSES, Done, Outcome, Pause
from ..text import clipped, readable_json, timestamp
from .record import (
    OPEN_STATUSES,
    SLICE_BYTES,
    Approval,
    Decision,
    PausedScript,
    Proposal,
    beginning,
    sliced,
)
from .summaries import Summary

_LONGEST_EDIT_NOTE = 2000
_LONGEST_REPLY = 2000
_MOST_INDENTED_BYTES = 128 * 1024


@dataclass(frozen=True, slots=True)
class _Quoted:
    """Is written as the JSON string that holds `text`."""

    text: Raw


def chunks(view: object) -> Iterator[bytes]:
    """A view as JSON, in pieces of a bounded size. What is `Raw` goes in as it is."""
    chunk = bytearray()
    for piece in _pieces(view):
        chunk += piece
        if len(chunk) >= SLICE_BYTES:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk)


def _pieces(value: object) -> Iterator[bytes]:
    if isinstance(value, dict):
        yield b"{"
        for place, (key, item) in enumerate(value.items()):
            yield b", " * (place > 0) + json.dumps(str(key)).encode() + b": "
            yield from _pieces(item)
        yield b"}"
    elif isinstance(value, list | tuple):
        yield b"["
        for place, item in enumerate(value):
            yield b", " * (place > 0)
            yield from _pieces(item)
        yield b"]"
    elif isinstance(value, Raw):
        yield from sliced(value)
    elif isinstance(value, _Quoted):
        yield b'"'
        yield from (x.replace(b"\\", b"\\\\").replace(b'"', b'\\"') for x in sliced(value.text))
        yield b'"'
    else:
        yield json.dumps(value, default=str).encode()


def outcome_of(approval: Approval, cached: bool = False, *, with_reason: bool = True) -> Outcome:
    """Return how the call stands. `with_reason` adds an approving reviewer's reason to its notes."""
    ids = approval.tool, approval.run_id, approval.call_id
    if approval.status in WAITING_STATUSES:
        return Pause(
            *ids, approval.id, approval.status, _waits_for(approval), bool(approval.script)
        )
    if approval.result is not None:
        notes = _reviewer_notes(approval, with_reason)
        return Done(*ids, approval.result, approval.select, cached, approval.id, notes)
    reason = approval.decision.reason if approval.decision else approval.why_it_asks
    return Pause(*ids, approval.id, approval.status, reason, approval.script is not None)


def _waits_for(approval: Approval) -> str:
    if approval.wait and approval.wait.until:
        return f"The script sleeps until {timestamp(approval.wait.until)}."
    if approval.script:
        return "The script waits for work that the API has accepted."
    reply = clipped(approval.result.output, _LONGEST_REPLY).strip() if approval.result else ""
    state = "The API has accepted the work, and has not finished it."
    if approval.wait and approval.wait.operation:
        # A host may not have `resume_approval`, if only a header told of the operation.
        state += f" {approval.wait.operation.how_to_check}"
    return f"{state} It answered: {reply}\n" if reply else state


def _reviewer_notes(approval: Approval, with_reason: bool) -> tuple[str, ...]:
    """Return notes on the reviewer's edit and reason. A model would report its own call as done."""
    decision, notes = approval.decision, []
    if decision is None or not decision.approved:
        return ()
    if approval.proposal.fingerprint != approval.asked.fingerprint:
        notes.append(
            f"The reviewer changed the arguments. {_edit_note(approval.proposal, decision)}"
        )
    if decision.reason and with_reason:
        notes.append(f"The reviewer approved it, and said: {decision.reason}")
    return tuple(notes)


def _edit_note(edit: Proposal, decision: Decision) -> str:
    if len(edit.arguments_json) <= _LONGEST_EDIT_NOTE:
        return f"It ran with: {write_json(edit.arguments, readable_json)}"
    if decision.changes:
        return "It ran with these changes, and the rest as you asked:\n" + "\n".join(
            decision.changes
        )
    # An earlier release stored no changes.
    return f"It ran with: {beginning(edit.arguments_json, _LONGEST_EDIT_NOTE)} [cut]"


def summary_view(summary: Summary, *, for_reviewer: bool) -> dict[str, Any]:
    decision = summary.decision
    view = {
        "approval_id": summary.id,
        "status": summary.status,
        "outcome": summary.outcome,
        "caller": summary.caller,
        "tool": summary.tool,
        "rule": summary.rule,
        "caller_reason": summary.caller_reason,
        "excerpt": summary.excerpt,
        "size": summary.size,
        "created_at": timestamp(summary.created_at),
        "updated_at": timestamp(summary.updated_at),
        "expires_at": timestamp(summary.deadline) if summary.status in OPEN_STATUSES else None,
        "ran_at": summary.ran_at and timestamp(summary.ran_at),
        "decision": decision and decision | {"decided_at": timestamp(decision["decided_at"])},
    }
    if summary.calls is not None:
        view["script_calls"] = summary.calls
    if for_reviewer:
        view["request_line"] = summary.request_line
    return view


def approval_view(approval: Approval, *, for_reviewer: bool) -> dict[str, Any]:
    """The whole record, for `chunks` to write."""
    view: dict[str, Any] = {
        "approval_id": approval.id,
        "status": approval.status,
        "outcome": approval.outcome,
        "caller": approval.caller.name,
        "tool": approval.tool,
        "comparison": _comparison_view(approval.proposal, for_reviewer),
        "arguments": approval.asked.arguments_json,
        "rule": approval.rule,
        "message": approval.message,
        "caller_reason": approval.caller_reason,
        "run_id": approval.run_id,
        "call_id": approval.call_id,
        "hint": f"{approval.caller.name} asks to call {approval.tool}.",
        "created_at": timestamp(approval.created_at),
        "expires_at": approval.expires_at and timestamp(approval.expires_at),
        "ran_at": approval.ran_at and timestamp(approval.ran_at),
        "context": {"surface": approval.surface, "thread_id": approval.thread_id},
        "decision": approval.decision and _decision_view(approval.decision),
    }
    if approval.script:
        view["script"] = _script_view(approval.script, for_reviewer)
    if for_reviewer:
        # The request holds the API's address and pinned values, which are kept from the caller.
        view["request"] = approval.proposal.request_json
        view["arguments_text"] = _arguments_text(approval.asked)
        if approval.proposal is not approval.asked:
            view["edited_arguments_text"] = _arguments_text(approval.proposal)
    return view


def preview_view(proposal: Proposal) -> dict[str, Any]:
    return {
        "comparison": _comparison_view(proposal, True),
        "arguments": proposal.arguments_json,
        "arguments_text": _arguments_text(proposal),
        "request": proposal.request_json,
    }


def consequence_lines(approval: Approval, *, for_reviewer: bool) -> list[str]:
    """What the call would do to its target, as text. Each call of a script has one line."""
    if approval.script is None:
        comparison = approval.proposal.comparison
        return comparison.lines(for_reviewer=for_reviewer) if comparison else []
    left_out = approval.decision.left_out if approval.decision else ()
    lines = []
    for number, one in enumerate(approval.script.gathered, 1):
        shown = one.proposal.comparison
        effect = f": {shown.line(for_reviewer=for_reviewer)}" if shown else ""
        lines.append(f"{number}. {'(left out) ' * (number in left_out)}{one.tool}{effect}")
    return lines


def _comparison_view(proposal: Proposal, for_reviewer: bool) -> dict[str, Any] | None:
    return proposal.comparison.view(for_reviewer=for_reviewer) if proposal.comparison else None


def _arguments_text(proposal: Proposal) -> str | _Quoted:
    """The arguments as text too, because a browser would round an integer above 2**53."""
    if len(proposal.arguments_json) > _MOST_INDENTED_BYTES:
        return _Quoted(proposal.arguments_json)
    text = write_json(proposal.arguments, readable_json).encode(errors="surrogatepass")
    return formatted(text).decode(errors="surrogatepass")


def _script_view(script: PausedScript, for_reviewer: bool) -> dict[str, Any]:
    calls = []
    for one in script.gathered:
        proposal, comparison = one.proposal, one.proposal.comparison
        # Those of an undo are earlier values, which its caller may have no right to read.
        is_open = for_reviewer or not script.is_undo or comparison is None or comparison.is_visible
        call: dict[str, Any] = {"tool": one.tool, "rule": one.rule, "message": one.message}
        call["arguments"] = proposal.arguments_json if is_open else {}
        if for_reviewer:
            call["request"] = proposal.request_json
        if comparison:
            call["comparison"] = comparison.view(for_reviewer=for_reviewer)
        calls.append(call)
    view = {"calls_made": script.calls_made, "writes": script.writes, "calls": calls}
    return view | ({"is_undo": True, "skipped": script.skipped} if script.is_undo else {})


def _decision_view(decision: Decision) -> dict[str, Any]:
    return {
        "approved": decision.approved,
        "edited_args": decision.edit and decision.edit.arguments_json,
        **({"left_out": decision.left_out} if decision.left_out else {}),
        "reason": decision.reason,
        "decided_by": decision.decided_by,
        "decided_at": timestamp(decision.decided_at),
    }
