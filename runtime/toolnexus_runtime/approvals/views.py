"""An approval as its caller and its reviewer are shown it."""

import json
from typing import Any

from ..gateway.call import Outcome
from ..gateway.policy import ALWAYS
from ..text import timestamp
from .record import Approval, Decision, PausedScript

_LONGEST_EDIT_NOTE = 2000


def outcome_of(approval: Approval, cached: bool = False) -> Outcome:
    return Outcome(
        approval.tool,
        approval.run_id,
        approval.call_id,
        approval.result,
        approval.select,
        cached,
        approval.id,
        approval.status,
        approval.decision.reason if approval.decision else _why_it_asks(approval),
        _edit_notes(approval),
    )


def _why_it_asks(approval: Approval) -> str | None:
    if approval.rule in (None, ALWAYS):
        return approval.message
    return f"The rule is `{approval.rule}`. {approval.message or ''}".strip()


def _edit_notes(approval: Approval) -> tuple[str, ...]:
    """A model that is not told would report the call that it asked for as done."""
    if approval.proposal.fingerprint == approval.asked.fingerprint:
        return ()
    arguments = json.dumps(approval.proposal.arguments, ensure_ascii=False)
    return (f"The reviewer changed the arguments. It ran with: {arguments[:_LONGEST_EDIT_NOTE]}",)


def approval_view(approval: Approval, *, for_reviewer: bool) -> dict[str, Any]:
    view = {
        "approval_id": approval.id,
        "status": approval.status,
        "caller": approval.caller.name,
        "tool": approval.tool,
        "arguments": approval.asked.arguments,
        "rule": approval.rule,
        "message": approval.message,
        "run_id": approval.run_id,
        "call_id": approval.call_id,
        "hint": f"{approval.caller.name} asks to call {approval.tool}.",
        "created_at": timestamp(approval.created_at),
        "expires_at": approval.expires_at and timestamp(approval.expires_at),
        "context": {"surface": approval.surface, "thread_id": approval.thread_id},
        "decision": approval.decision and _decision_view(approval.decision),
    }
    if approval.script:
        view["script"] = _script_view(approval.script, for_reviewer)
    if for_reviewer:
        # The request holds the API's address and pinned values, which are kept from the caller.
        view["request"] = approval.proposal.request
        # As text too, because a browser would round an integer above 2**53.
        view["arguments_text"] = json.dumps(approval.asked.arguments, indent=2, ensure_ascii=False)
    return view


def _script_view(script: PausedScript, for_reviewer: bool) -> dict[str, Any]:
    calls = [
        {
            "tool": one.tool,
            "arguments": one.proposal.arguments,
            "rule": one.rule,
            "message": one.message,
        }
        | ({"request": one.proposal.request} if for_reviewer else {})
        for one in script.gathered
    ]
    return {"calls_made": script.calls_made, "writes": script.writes, "calls": calls}


def _decision_view(decision: Decision) -> dict[str, Any]:
    return {
        "approved": decision.approved,
        "edited_args": decision.edit and decision.edit.arguments,
        "reason": decision.reason,
        "decided_by": decision.decided_by,
        "decided_at": timestamp(decision.decided_at),
    }
