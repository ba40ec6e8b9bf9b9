"""The rules of approval: decide a parked call, and have the gateway run it at most once.

pending -> denied | cancelled | expired
pending -> approved -> cancelled | expired
           approved -> running -> done | unknown
                       running -> accepted -> done
                       running -> waiting -> running | cancelled | expired

A call that needs no approval gets a record only if it has to wait, as `accepted` or `waiting`.
"""

import time
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Protocol

from msgspec import structs

from ..capacity.offload import WORK_FOR_ARGUMENTS, offload
from ..errors import NOT_RUN, Refusal
from ..gateway.call import Call, Handler
from ..gateway.core import Core
from ..gateway.events import Activity
from ..gateway.operations import OnEnd
from ..gateway.outcome import Done, Outcome, Pause
from ..gateway.principal import APPROVER_SCOPE, Principal
from ..gateway.progress import report_progress
from ..tools.tool import Arguments, Tool
from .edits import edit_lines
from .follower import CallerLookup, Follower
from .inbox import Inbox, Query
from .parking import Compare
from .record import NEXT_APPROVAL, TERMINAL, Approval, Decision, Edit
from .refusals import (
    about,
    final_refusal,
    not_found,
    not_pending,
    not_run,
    stale,
    worded_for_reviewer,
)
from .resuming import ResumableTool
from .runs import ApprovedRuns
from .store import ID, ApprovalStore, RunClaim
from .summaries import Summary
from .views import outcome_of
from .watcher import Watcher

# Under the minute after which most hosts give up on a call.
LONGEST_WAIT_SECONDS = 50
WAITS_FOR = {
    "pending": "Waiting for a person's approval",
    "accepted": "Waiting for the API to finish",
    "waiting": "The script is waiting",
}


class Logins(Protocol):
    async def are_ready(self, caller: Principal, tools: Iterable[str]) -> bool: ...

    async def require(self, call: Call, tools: Iterable[str]) -> None:
        """Refuse the call, with a link, if its caller has yet to sign in for one of the tools."""


class ApprovalService:
    """Decides and resumes approvals.

    `lookup` says who a stored caller is today, or None once it has lost its access.
    """

    def __init__(
        self,
        core: Core,
        records: ApprovalStore,
        *,
        compare: Compare,
        lookup: CallerLookup | None = None,
        scripts: Sequence[ResumableTool] = (),
        on_operation_end: OnEnd | None = None,
        logins: Logins | None = None,
    ) -> None:
        self._core, self._lookup, self._scripts, self._logins = core, lookup, scripts, logins
        self.records = records
        self.compare = compare
        self._runs = ApprovedRuns(core, records, scripts, compare)
        self.watcher = Watcher(records)
        self.follower = Follower(core, self._runs, self.watcher, self.today, on_operation_end)

    def is_script_tool(self, tool: Tool) -> bool:
        return any(tool is one.tool for one in self._scripts)

    async def resume(self, call: Call, approval_id: str, wait_seconds: float = 0) -> Outcome:
        """Wait until one of the caller's own paused calls can go on, and act on that."""
        started, caller, has_waited = time.monotonic(), call.principal.name, False
        give_up = started + wait_seconds
        assert call.slot is not None
        while True:
            # Only the outcome is kept while waiting, since the arguments may be large.
            outcome = await self.records.still_waiting(approval_id, caller) or await self._proceed(
                await self._get(approval_id, caller), call
            )
            if isinstance(outcome, Done):
                return structs.replace(outcome, cached=False) if has_waited else outcome
            if outcome.approval_id != approval_id and outcome.status == "pending":
                return outcome
            approval_id, has_waited = outcome.approval_id, has_waited or outcome.goes_on_by_itself
            if outcome.has_just_run:
                # An approved call waits for its work as long as one that needs no approval.
                longest = started + LONGEST_WAIT_SECONDS
                give_up = max(give_up, min(time.monotonic() + call.wait_seconds, longest))
            is_followed = outcome.goes_on_by_itself or (has_waited and outcome.status == "running")
            with self.follower.attending(approval_id, call) if is_followed else nullcontext():
                if (remaining := give_up - time.monotonic()) <= 0:
                    return outcome
                report_progress(WAITS_FOR.get(outcome.status, "Running"))
                with call.slot.waiting():
                    if not await self.watcher.has_changed(approval_id, outcome.status, remaining):
                        return outcome

    async def wait_for(self, call: Call, outcome: Outcome, seconds: float) -> Outcome:
        """Wait for the operation or the script that `call` has just paused for, if it has."""
        if isinstance(outcome, Done) or not outcome.goes_on_by_itself or seconds <= 0:
            return outcome
        try:
            ended = await self.resume(call, outcome.approval_id, seconds)
        except Refusal:
            # The work has begun, so its caller must get the id, and no invitation to try again.
            return outcome
        return structs.replace(ended, cached=False) if isinstance(ended, Done) else ended

    async def withdraw(self, caller: Principal, approval_id: str) -> str | None:
        """Cancel a call of the caller's own that has not run, or a script that waits.

        If it is a script that has since paused under another id, return that id.
        """
        while True:
            approval = await self._get(approval_id, caller.name)
            if approval.status not in ("pending", "approved", "waiting"):
                return await self._continued_as(approval)
            cancelled = replace(approval, status="cancelled", deadline=time.time())
            if await self.records.advance(approval, cancelled):
                break
        facts = {"event": "withdrawal", "caller": caller.name, "tool": approval.tool}
        with Activity(self._core.events, facts) as activity:
            activity.asked_in = approval.traceparent
            outcome_of(cancelled).describe(activity.facts)
        return None

    async def _continued_as(self, approval: Approval) -> str | None:
        for one in self._scripts if approval.script else ():
            if one.tool.name == approval.tool:
                return await one.continued_as(approval)
        return (approval.result.metadata or {}).get(NEXT_APPROVAL) if approval.result else None

    async def get(self, viewer: Principal, approval_id: str) -> Approval:
        return await self._get(approval_id, owner=None if viewer.is_reviewer else viewer.name)

    async def summary(self, viewer: Principal, approval_id: str) -> Summary:
        query = Query(ids=[approval_id])
        found = await self.inbox(viewer).find(query, 1) if ID.fullmatch(approval_id) else None
        if not found:
            raise not_found()
        return found[0]

    def inbox(self, viewer: Principal) -> Inbox:
        return Inbox(self.records, owner=None if viewer.is_reviewer else viewer.name)

    async def preview(
        self,
        reviewer: Principal,
        approval_id: str,
        edited: Arguments,
        invoke: Handler | None = None,
    ) -> Edit:
        """The request that an approval with these arguments would send, and what it would spend."""
        approval = await self._undecided(reviewer, approval_id)
        run = await self._runs.bind(approval, await self._caller_of(approval))
        return await self._runs.edit(run, edited, invoke)

    async def decide(
        self,
        reviewer: Principal,
        approval_id: str,
        approved: bool,
        *,
        reason: str | None = None,
        edited: Arguments | None = None,
        left_out: Sequence[int] = (),
        invoke: Handler | None = None,
    ) -> Outcome:
        """Record a decision.

        left_out: the places, from 1, of a script's calls to deny although the rest is approved.
        invoke: the chain of a server, which has the callers' credentials. With it, an approval is
            first checked against today's tools and rules, and a call that was parked over REST
            runs at once, since nobody waits for it.
        """
        decision = Decision(approved, reviewer.name, time.time(), reason)
        facts = {"event": "decision", "reviewer": reviewer.name}
        with Activity(self._core.events, facts) as activity:
            activity.require_record()
            approval = await self._undecided(reviewer, approval_id)
            activity.asked_in = approval.traceparent
            activity.facts.update(
                caller=approval.caller.name, tool=approval.tool, approved=approved
            )
            activity.facts.update(approval_id=approval.id, edited=approved and edited is not None)
            if approved:
                if left_out:
                    decision = replace(decision, left_out=_places(approval, left_out))
                    activity.facts["left_out"] = decision.left_out
                with worded_for_reviewer("This call"):
                    outcome = await self._approve(approval, decision, edited, invoke)
            else:
                outcome = await self._settle(approval, "denied", decision, time.time())
            outcome.describe(activity.facts)
            return outcome

    async def _approve(
        self,
        approval: Approval,
        decision: Decision,
        edited: Arguments | None,
        invoke: Handler | None,
    ) -> Outcome:
        if invoke or edited is not None:
            caller = await self._caller_of(approval)
            if approval.script and edited is None:
                await self._runs.scripts_for(approval).check(approval, caller)
                run = self._runs.call_for(approval, caller)
            else:
                run = await self._runs.bind(approval, caller)
                if edited is None:
                    await self._runs.check(run)
                else:
                    edit, charges = await self._runs.edit(run, edited, invoke)
                    work = (approval.asked.size + edit.size) * WORK_FOR_ARGUMENTS
                    changes = await offload(
                        work, edit_lines, approval.asked.arguments, edit.arguments
                    )
                    decision = replace(decision, edit=edit, changes=changes, charges=charges)
            if invoke and await self._runs_at_once(approval, caller):
                run.invoke = invoke
                if isinstance(ran := await self._runs.run(approval, decision, run), Done | Pause):
                    return await self.wait_for(run, ran, run.wait_seconds)
                raise not_pending(await self._get(approval.id))
        # It gets as long again as the server gave it, which a terminal has no other way to know.
        expiry = time.time() + approval.deadline - approval.created_at
        return await self._settle(approval, "approved", decision, expiry)

    async def _runs_at_once(self, approval: Approval, caller: Principal) -> bool:
        """Whether approving runs the call straight away.

        Without its caller's login to the API, a call waits for that caller to come back.
        """
        if approval.surface != "rest":
            return False
        return self._logins is None or await self._logins.are_ready(caller, _tools_of(approval))

    async def _settle(
        self, approval: Approval, status: str, decision: Decision, deadline: float
    ) -> Outcome:
        settled = replace(approval, status=status, decision=decision, deadline=deadline)
        if not await self.records.advance(approval, settled):
            raise not_pending(await self._get(approval.id))
        return outcome_of(settled)

    async def _proceed(self, approval: Approval, call: Call) -> Outcome:
        """Act on an approval for its caller, who has come back with `call`."""
        if approval.status == "unknown" and not (approval.script or approval.result):
            await RunClaim(self.records, approval, None).abandon("status", "unknown")
            approval = await self._get(approval.id)
        if approval.status == "approved" and self._logins:
            try:
                await self._logins.require(call, _tools_of(approval))
            except Refusal as refusal:
                message = str(refusal).replace(f"{NOT_RUN}.", not_run(approval))
                raise Refusal(refusal.kind, message, **refusal.facts) from None
        run = None
        if approval.script and approval.status not in ("expired", "cancelled", "waiting"):
            run = self._runs.call_for(approval, call.principal, call)
        elif approval.status == "approved":
            run = await self._runs.bind(approval, call.principal, call)
            await self._runs.check(run)
        if run is not None and (approval.decision or approval.wait):
            run.invoke = call.invoke
            ran = await self._runs.run(approval, approval.decision, run)
            if isinstance(ran, Pause):
                ran.has_just_run = ran.goes_on_by_itself
            return (
                ran
                if isinstance(ran, Done | Pause)
                else await self.resume(call, ran or approval.id)
            )
        is_over = approval.status in ("denied", "cancelled", "expired", "unknown")
        if is_over and approval.result is None:
            raise final_refusal(approval)
        return outcome_of(approval, cached=approval.result is not None)

    async def today(self, stored: Principal) -> Principal | None:
        """Who a stored caller is today, or None once it has lost its access."""
        return await self._lookup(stored) if self._lookup else stored

    async def _caller_of(self, approval: Approval) -> Principal:
        caller = await self.today(approval.caller)
        if caller is None:
            raise stale(approval, f"'{approval.caller.name}' no longer has access")
        return caller

    async def _undecided(self, reviewer: Principal, approval_id: str) -> Approval:
        approval = await self.get(reviewer, approval_id)
        if not reviewer.is_reviewer:
            raise about(approval, "forbidden", f"Deciding needs the scope {APPROVER_SCOPE}.")
        # A command that was given a reviewer's token decides as `terminal:USER as NAME`.
        holder = reviewer.name.partition(" as ")[2] if reviewer.name.startswith(TERMINAL) else None
        if approval.caller.name in (reviewer.name, holder):
            raise about(approval, "forbidden", "Nobody can decide a call of their own.")
        if approval.status != "pending":
            raise not_pending(approval)
        return approval

    async def _get(self, approval_id: str, owner: str | None = None) -> Approval:
        approval = await self.records.get(approval_id, owner=owner)
        if approval is None:
            raise not_found()
        return approval


def _places(approval: Approval, given: Sequence[int]) -> list[int]:
    count = len(approval.script.gathered) if approval.script else 0
    if not all(type(place) is int and 1 <= place <= count for place in given):
        known = f"by their numbers, from 1 to {count}" if count else "and this approval has none"
        raise about(approval, "bad-request", f"Only a script's calls can be left out, {known}.")
    return sorted(set(given))


def _tools_of(approval: Approval) -> list[str]:
    return [one.tool for one in approval.script.gathered] if approval.script else [approval.tool]
