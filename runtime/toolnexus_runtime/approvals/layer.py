"""Pause a call that needs approval or starts an operation, or continue the approval it names."""

import time
from collections.abc import Awaitable

from ..capacity.offload import WORK_FOR_ARGUMENTS, offload, work_on
from ..errors import Refusal
from ..gateway.call import Call, Handler
from ..gateway.layers.approval import needs_approval, refuse_unapproved
from ..gateway.operations import Operation
from ..gateway.outcome import Outcome, Pause
from ..tools.context import ToolContext
from ..tools.result import ToolResult
from ..tools.tool import sorted_json
from .parking import has_fingerprint, park, park_waiting, propose
from .record import OPEN_STATUSES, Approval, Wait
from .service import ApprovalService


class AskForApproval:
    def __init__(self, approvals: ApprovalService) -> None:
        self._approvals = approvals

    def __call__(self, call: Call, next: Handler) -> Awaitable[Outcome]:
        if call.verdict.action == "allow" and not call.resumes and call.origin.kind != "trial":
            return next(call)
        return self._ask(call, next)

    async def _ask(self, call: Call, next: Handler) -> Outcome:
        if call.resumes and (earlier := await self._continued(call)):
            return await self._approvals.resume(call, earlier.id)
        if call.origin.kind == "trial":
            return Pause(call.tool, call.run_id, call.call_id, "", "gathered")
        if not needs_approval(call):
            return await next(call)
        if call.page_link is not None:
            message = f"'{call.tool}' needs approval, which cannot cover a stored link."
            raise Refusal("forbidden", message, tool=call.tool)
        if call.origin.kind == "script":
            return Pause(call.tool, call.run_id, call.call_id, "", "gathered")
        if call.origin.kind != "caller":
            return await refuse_unapproved(call, next)
        asked = await propose(call.target, call.arguments, call.context or ToolContext())
        asked.comparison = await self._approvals.compare(call, None)
        return await park(self._approvals.records, call, asked)

    async def _continued(self, call: Call) -> Approval | None:
        """The approval that the call names, if it is for this very call."""
        if call.verdict.action != "ask" and not self._approvals.is_script_tool(call.target):
            return None
        earlier = await self._approvals.records.get(str(call.resumes), owner=call.principal.name)
        if earlier is None or earlier.tool != call.tool:
            return None
        # A merged call takes in its record, which may have moved on since it was first made.
        if call.merged_from and (compared := earlier.asked.comparison):
            return earlier if compared.merged_from == call.merged_from else None
        work = work_on(call.arguments) + earlier.asked.size * WORK_FOR_ARGUMENTS
        return earlier if await offload(work, _is_same, call, earlier) else None


async def pause_for_operation(
    approvals: ApprovalService, call: Call, operation: Operation, result: ToolResult, delay: float
) -> Outcome | None:
    """Store the operation that a call has started. Return None if that is not possible."""
    try:
        outcome = await park_waiting(
            approvals.records,
            call,
            Wait(operation=operation),
            time.time() + delay,
            lambda: propose(call.target, call.arguments, call.context or ToolContext()),
            result=result,
            running_id=call.origin.approval_id if call.origin.kind == "approval" else None,
        )
    except Refusal:
        return None
    seconds = call.wait_seconds if call.origin.kind == "caller" else 0
    return await approvals.wait_for(call, outcome, seconds)


def _is_same(call: Call, earlier: Approval) -> bool:
    if earlier.status in OPEN_STATUSES and not earlier.script:
        context, fingerprint = call.context or ToolContext(), earlier.asked.fingerprint
        is_same = has_fingerprint(call.target, call.arguments, context, fingerprint)
        return is_same and earlier.status != "expired"
    # It has had its one run or its refusal, which a change to the tool must not reopen.
    return sorted_json(earlier.asked.arguments) == sorted_json(call.arguments)
