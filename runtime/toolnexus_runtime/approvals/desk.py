"""The rules of approval: park a call, decide it, and run it at most once.

pending -> denied | expired
pending -> approved -> expired
           approved -> running -> done | unknown
"""

import asyncio
import json
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from ..audit import audited
from ..calls import Call, Outcome, Refusal
from ..errors import ArgumentError, CallError
from ..principal import APPROVER_SCOPE, Principal
from ..tool import Arguments, Tool, ToolContext, ToolResult
from .durable import DurableWork
from .ledger import Ledger
from .record import Approval, Decision, Proposal, approval_id_of
from .resume_tool import DEFAULT_WAIT_SECONDS, LONGEST_WAIT_SECONDS, RESUME_TOOL
from .store import Store

if TYPE_CHECKING:
    from ..gateway import Gateway

Recall = Callable[[Principal], Awaitable[Principal | None]]

_POLL_SECONDS = 0.2

logger = logging.getLogger("toolnexus.approvals")


class Desk:
    """`recall` says who a stored caller is today, or None once it has lost its access.

    A desk that is not `serving` lacks the callers' credentials, so it decides but never runs.
    """

    resume_tool = RESUME_TOOL

    def __init__(
        self, gateway: "Gateway", store: Store, recall: Recall | None = None, serving: bool = True
    ) -> None:
        if RESUME_TOOL.name in gateway.registry:
            raise ValueError(f"The server has a tool of its own named '{RESUME_TOOL.name}'.")
        self._gateway = gateway
        self._limits = gateway.limits
        self._recall = recall
        self._serving = serving
        self.ledger = Ledger(store, gateway.limits)
        self.work = DurableWork(gateway.limits.lease_seconds)
        self.stopping = False

    async def submit(self, call: Call, tool: Tool, context: ToolContext) -> Outcome:
        """Continue the approval that the call names, if it is for this very call. Else park it."""
        asked = _propose(tool, call.arguments, context)
        earlier = await self.ledger.get(call.resumes) if call.resumes else None
        if earlier is not None and _continues(call, asked, earlier):
            return await self._proceed(earlier, call.principal)
        now = time.time()
        approval = Approval(
            id=approval_id_of(call.call_id),
            status="pending",
            caller=call.principal,
            tool=tool.name,
            asked=asked,
            surface=call.surface,
            run_id=call.run_id,
            call_id=call.call_id,
            thread_id=call.thread_id,
            select=call.select,
            created_at=now,
            deadline=now + self._limits.approval_seconds,
        )
        if not await self.ledger.add(approval):
            message = f"{self._limits.max_pending} of your calls await approval (max_pending)."
            raise Refusal("too-many-pending", message, tool=tool.name)
        return _outcome(approval)

    async def resume(
        self, caller: Principal, approval_id: str, wait_seconds: float = DEFAULT_WAIT_SECONDS
    ) -> Outcome:
        """Wait for the decision on one of the caller's own approvals, and act on it."""
        give_up = time.monotonic() + min(LONGEST_WAIT_SECONDS, wait_seconds)
        while True:
            approval = await self._get(approval_id, owner=caller.name)
            outcome = await self._proceed(approval, caller)
            remaining = give_up - time.monotonic()
            if outcome.result is not None or remaining <= 0 or self.stopping:
                return outcome
            await asyncio.sleep(min(_POLL_SECONDS, remaining))

    async def get(self, viewer: Principal, approval_id: str) -> Approval:
        return await self._get(approval_id, owner=None if viewer.is_reviewer else viewer.name)

    async def find(
        self, viewer: Principal, statuses: Sequence[str], limit: int, before: float | None = None
    ) -> list[Approval]:
        caller = None if viewer.is_reviewer else viewer.name
        return await self.ledger.find(statuses, caller=caller, limit=limit, before=before)

    async def preview(self, reviewer: Principal, approval_id: str, edited: Arguments) -> Proposal:
        """The request that an approval with these arguments would send."""
        approval = await self._undecided(reviewer, approval_id)
        return _edit(*await self._bind(approval, await self._caller_of(approval)), edited)

    async def decide(
        self,
        reviewer: Principal,
        approval_id: str,
        approved: bool,
        *,
        reason: str | None = None,
        edited: Arguments | None = None,
    ) -> Outcome:
        """Record a decision. A call that was parked over REST also runs, since none waits for it."""
        facts: dict[str, Any] = {"event": "decision", "reviewer": reviewer.name}
        decision = Decision(approved, reviewer.name, time.time(), reason)

        async def decide() -> Outcome:
            approval = await self._undecided(reviewer, approval_id)
            facts.update(caller=approval.caller.name, tool=approval.tool, approved=approved)
            facts.update(approval_id=approval.id, edited=approved and edited is not None)
            return await self._decide(approval, decision, edited)

        return await audited(self._gateway.audit, facts, decide())

    async def _decide(
        self, approval: Approval, decision: Decision, edited: Arguments | None
    ) -> Outcome:
        if not decision.approved:
            return await self._settle(approval, "denied", decision, time.time())
        if self._serving or edited is not None:
            caller = await self._caller_of(approval)
            tool, context = await self._bind(approval, caller)
            if edited is not None:
                decision = replace(decision, edit=_edit(tool, context, edited))
            if self._serving and approval.surface == "rest":
                self._gateway.in_flight.enter(caller.name)
                try:
                    ran = await self.work.complete(self._claim(approval, decision, tool, context))
                finally:
                    self._gateway.in_flight.leave(caller.name)
                if ran is None:
                    raise _not_pending(await self._get(approval.id))
                return ran
        # The span that the server gave it, which a terminal has no other way to know.
        expiry = time.time() + approval.deadline - approval.created_at
        return await self._settle(approval, "approved", decision, expiry)

    async def _settle(
        self, approval: Approval, status: str, decision: Decision, deadline: float
    ) -> Outcome:
        settled = replace(approval, status=status, decision=decision, deadline=deadline)
        if not await self.ledger.advance(approval, settled):
            raise _not_pending(await self._get(approval.id))
        return _outcome(settled)

    async def _proceed(self, approval: Approval, caller: Principal) -> Outcome:
        if approval.status == "approved":
            assert approval.decision is not None
            tool, context = await self._bind(approval, caller)
            ran = await self.work.complete(self._claim(approval, approval.decision, tool, context))
            if ran is not None:
                return ran
            approval = await self._get(approval.id)
        if approval.result is None and approval.status in ("denied", "expired", "unknown"):
            raise _dead_end(approval)
        return _outcome(approval, cached=approval.result is not None)

    async def _claim(
        self, approval: Approval, decision: Decision, tool: Tool, context: ToolContext
    ) -> Outcome | None:
        """Run the call if this process wins the one claim on it."""
        lease = time.time() + self._limits.lease_seconds
        running = replace(approval, status="running", decision=decision, deadline=lease)
        if not await self.ledger.advance(approval, running):
            return None
        facts = {"event": "run", "caller": approval.caller.name, "tool": tool.name}
        return await audited(self._gateway.audit, facts, self._run(running, tool, context))

    async def _run(self, approval: Approval, tool: Tool, context: ToolContext) -> Outcome:
        async with self.work.leased(partial(self.ledger.renew, approval.id)):
            try:
                result = (await tool.execute(approval.proposal.arguments, context)).redacted()
            except Exception:
                logger.exception("The tool '%s' raised.", tool.name)
                message = "The tool failed, and its outcome is unknown."
                result = ToolResult(message, True, error_kind="tool-failed", outcome_unknown=True)
        unknown = result.outcome_unknown or result.error_kind == "tool-timeout"
        status = "unknown" if unknown else "done"
        await self.work.record(partial(self.ledger.finish, approval.id, status, result))
        return _outcome(replace(approval, status=status, result=result))

    async def _bind(self, approval: Approval, caller: Principal) -> tuple[Tool, ToolContext]:
        """The caller's tool and credentials of today, if they still make the stored request."""
        tool = self._gateway.access.view(caller).registry.get(approval.tool)
        if tool is None:
            raise _stale(approval, f"'{caller.name}' no longer has the tool '{approval.tool}'")
        context = await self._gateway.access.context(caller)
        proposal = approval.proposal
        try:
            unchanged = tool.fingerprint(proposal.arguments, context) == proposal.fingerprint
        except CallError:
            unchanged = False
        if not unchanged:
            raise _stale(approval, "the tool or its settings have changed since it was asked for")
        return tool, context

    async def _caller_of(self, approval: Approval) -> Principal:
        caller = await self._recall(approval.caller) if self._recall else approval.caller
        if caller is None:
            raise _stale(approval, f"'{approval.caller.name}' no longer has access")
        return caller

    async def _undecided(self, reviewer: Principal, approval_id: str) -> Approval:
        approval = await self.get(reviewer, approval_id)
        if not reviewer.is_reviewer:
            raise _about(approval, "forbidden", f"Deciding needs the scope {APPROVER_SCOPE}.")
        if approval.caller.name == reviewer.name:
            raise _about(approval, "forbidden", "Nobody can decide a call of their own.")
        if approval.status != "pending":
            raise _not_pending(approval)
        return approval

    async def _get(self, approval_id: str, owner: str | None = None) -> Approval:
        approval = await self.ledger.get(approval_id)
        if approval is None or owner not in (None, approval.caller.name):
            raise Refusal("approval-not-found", "No approval has that id.")
        return approval


def _propose(tool: Tool, arguments: Arguments, context: ToolContext) -> Proposal:
    try:
        json.dumps(arguments, allow_nan=False)
    except ValueError:
        raise ArgumentError("Invalid arguments: a number is not finite.") from None
    request = tool.preview(arguments, context)
    return Proposal(dict(arguments), request, tool.fingerprint(arguments, context))


def _edit(tool: Tool, context: ToolContext, edited: Arguments) -> Proposal:
    try:
        return _propose(tool, tool.accept(edited), context)
    except CallError as error:
        raise Refusal(error.kind, str(error), tool=tool.name) from None


def _continues(call: Call, asked: Proposal, earlier: Approval) -> bool:
    if (earlier.caller.name, earlier.tool) != (call.principal.name, call.tool):
        return False
    if earlier.status in ("pending", "approved", "expired"):
        return earlier.status != "expired" and earlier.asked.fingerprint == asked.fingerprint
    # It has had its one run or its refusal, which a change to the tool must not reopen.
    before, now = (json.dumps(one.arguments, sort_keys=True) for one in (earlier.asked, asked))
    return before == now


def _outcome(approval: Approval, cached: bool = False) -> Outcome:
    return Outcome(
        approval.run_id, approval.call_id, approval.result, approval.select, approval, cached
    )


def _about(approval: Approval, kind: str, message: str) -> Refusal:
    return Refusal(kind, message, approval_id=approval.id, tool=approval.tool)


def _stale(approval: Approval, why: str) -> Refusal:
    message = f"Approval {approval.id} cannot be used: {why}. The call was not run."
    return _about(approval, "approval-stale", message)


def _not_pending(approval: Approval) -> Refusal:
    if approval.status == "expired":
        return _dead_end(approval)
    message = f"Approval {approval.id} has already been decided. Its status is {approval.status}."
    return _about(approval, "approval-already-decided", message)


def _dead_end(approval: Approval) -> Refusal:
    if approval.status == "expired":
        message = f"Approval {approval.id} has expired, and the call was not run."
        return _about(approval, "approval-expired", message)
    if approval.status == "unknown":
        message = (
            f"The server stopped while it ran approval {approval.id}, so the outcome is unknown. "
            "It will not run again. Check whether the API carried it out."
        )
        return _about(approval, "outcome-unknown", message)
    reason = approval.decision and approval.decision.reason
    message = "A reviewer denied this call, so it was not run. Do not ask for it again."
    return _about(approval, "approval-denied", f"{message} Reason: {reason}" if reason else message)
