"""Turn a call into a proposal, and store that as an approval which waits for a person or for work."""

import json
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from ..capacity import slices
from ..capacity.memory import RESERVATION, SMALL_BYTES, parsed_size
from ..capacity.offload import WORK_FOR_ARGUMENTS, offload, work_on
from ..errors import CallError, Refusal
from ..gateway.call import Call
from ..gateway.comparison import Comparison
from ..gateway.events import Step
from ..gateway.outcome import Outcome
from ..tools.context import ToolContext
from ..tools.result import ToolResult
from ..tools.tool import Arguments, Tool
from .record import Approval, PausedScript, Proposal, Wait, approval_id_of
from .store import ApprovalStore
from .views import outcome_of
from .waits import WaitStore

# Compares a checked call with its target. The comparison of an edit is given the one before it.
Compare = Callable[[Call, Comparison | None], Awaitable[Comparison | None]]

_finite = json.JSONEncoder(allow_nan=False).encode


async def park(
    records: ApprovalStore,
    call: Call,
    asked: Proposal,
    script: PausedScript | None = None,
) -> Outcome:
    approval = _new_record(records, call, asked, script)
    await records.add(approval)
    call.activity.facts["approval_id"] = approval.id
    call.activity.emit(Step.PARKED)
    return outcome_of(approval)


async def park_waiting(
    records: ApprovalStore,
    call: Call,
    wait: Wait,
    wake_at: float,
    asked: Callable[[], Awaitable[Proposal]],
    *,
    result: ToolResult | None = None,
    script: PausedScript | None = None,
    running_id: str | None = None,
) -> Outcome:
    """Store that a call waits for its operation, or that its script waits.

    running_id: the record that the call runs under, which then waits in place of a new one.
    """
    changes: dict[str, Any] = {
        "status": "waiting" if script else "accepted",
        "outcome": None if script else "accepted",
        # A script that is due has as long to find a server as an approval has to find its caller.
        "deadline": wake_at + records.limits.approval_seconds if script else time.time(),
        "wait": wait,
        "result": result,
    }
    if not wait.until:
        changes["deadline"] += records.limits.max_wait_seconds
    if running_id is None:
        new = _new_record(records, call, await asked(), script)
        waiting = replace(new, ran_at=new.created_at, rule=None, charges=(), **changes)
        await records.add(waiting, wake_at)
        return outcome_of(waiting)
    if running := await records.get(running_id, with_result=False):
        if running.script and script:
            # Its gathered calls stay, as the reviewer saw them.
            changes["script"] = replace(running.script, writes=script.writes)
        waiting = replace(running, **changes)
        if await WaitStore(records.store).begin(waiting, wake_at):
            return outcome_of(waiting)
    raise Refusal("request-in-progress", "Another server has taken this call on.")


def _new_record(
    records: ApprovalStore, call: Call, asked: Proposal, script: PausedScript | None
) -> Approval:
    now = time.time()
    return Approval(
        id=approval_id_of(call.call_id),
        status="pending",
        caller=call.principal,
        tool=call.tool,
        asked=asked,
        surface=call.origin.surface,
        run_id=call.run_id,
        call_id=call.call_id,
        thread_id=call.thread_id,
        select=call.select,
        max_pages=call.max_pages,
        rule=call.verdict.rule,
        message=call.verdict.message,
        charges=call.verdict.charges,
        script=script,
        caller_reason=call.reason,
        traceparent=call.activity.traceparent,
        created_at=now,
        deadline=now + records.limits.approval_seconds,
    )


async def propose(tool: Tool, arguments: Arguments, context: ToolContext) -> Proposal:
    return await offload(work_on(arguments), _proposal, tool, arguments, context)


async def is_unchanged(tool: Tool, proposal: Proposal, context: ToolContext) -> bool:
    """Whether the tool still makes that request. Raises `Refusal` if there is no room to tell."""
    if len(proposal.arguments_json) > SMALL_BYTES:
        RESERVATION.get().take(parsed_size(bytes(proposal.arguments_json)))
    return await offload(
        proposal.size * WORK_FOR_ARGUMENTS,
        lambda: has_fingerprint(tool, proposal.arguments, context, proposal.fingerprint),
    )


def _proposal(tool: Tool, arguments: Arguments, context: ToolContext) -> Proposal:
    try:
        slices.dumps(arguments, _finite)
    except ValueError:
        message = "Invalid arguments: a number is not finite."
        raise Refusal("tool-args-invalid", message, tool=tool.name) from None
    try:
        request = tool.preview(arguments, context)
        return Proposal(dict(arguments), request, tool.fingerprint(arguments, context))
    except CallError as error:
        raise Refusal(error.kind, str(error), tool=tool.name) from None


def has_fingerprint(
    tool: Tool, arguments: Arguments, context: ToolContext, fingerprint: str
) -> bool:
    try:
        return tool.fingerprint(arguments, context) == fingerprint
    except CallError:
        return False
