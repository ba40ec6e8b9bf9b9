"""Approvals in a store. Each change of status is one conditional statement, so only one wins."""

import json
import re
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..capacity.memory import RESERVATION
from ..capacity.offload import offload
from ..errors import Refusal
from ..gateway.core import Core
from ..gateway.events import Activity
from ..gateway.outcome import Outcome, Pause
from ..results.serialise import result_to_json
from ..storage.lease import Lease
from ..storage.store import Transaction
from ..storage.sweeping import sweep
from ..text import clipped, timestamp
from ..tools.result import ToolResult
from .notices.queue import NoticeQueue
from .record import (
    EDIT,
    LONGEST_REASON,
    NEXT_APPROVAL,
    TERMINAL,
    Approval,
    Decision,
    outcome_of_run,
)
from .rows import (
    STATUS,
    WITH_SUMMARIES,
    decision_column,
    details_column,
    marks,
    read_approval,
    write_proposals,
)
from .summaries import forget_summary, summary_row, update_summary, write_summary
from .upgrade import upgraded

ID = re.compile(r"apr_[0-9a-f]{24}")

_SET_STATE = """UPDATE toolnexus_approvals SET status = ?, deadline = ?, decision = ?, ran_at = ?
    WHERE id = ? AND status = ?"""


class ApprovalStore:
    """Reads and writes approvals. In a server, it also audits the decisions made in a terminal."""

    def __init__(self, core: Core, *, audits_terminal: bool) -> None:
        self.store, self.limits = core.store, core.limits
        self.notices = NoticeQueue(core.store)
        self._core, self._audits_terminal = core, audits_terminal

    @property
    def oldest(self) -> float:
        """A record whose deadline is not after this has outlived its retention."""
        return time.time() - self.limits.retention_seconds

    async def add(self, approval: Approval, wake_at: float | None = None) -> None:
        """Store it with its notices. Refuse if its caller has as many of its status as are allowed."""
        caller, now, status = approval.caller.name, approval.created_at, approval.status
        summary = await offload(approval.size, summary_row, approval)
        is_pending, most = status == "pending", self.limits.max_pending

        def work(transaction: Transaction) -> bool:
            reply = transaction.execute(
                """INSERT INTO toolnexus_approvals (id, caller, status, created_at, deadline,
                    details, ran_at, result, wake_at, caller_reason)
                SELECT ?, ?, ?, ?, ?, ?, ?, ?, ?, ? WHERE ? > (SELECT count(*)
                    FROM toolnexus_approvals WHERE caller = ? AND status = ? AND deadline > ?)""",
                *(approval.id, caller, status, now, approval.deadline, details_column(approval)),
                *(approval.ran_at, approval.result and result_to_json(approval.result), wake_at),
                _reason_column(approval.caller_reason) if is_pending else None,
                *(most, caller, status, now),
            )
            if reply.changed:
                write_proposals(transaction, approval.id, approval.proposals)
                write_summary(transaction, summary)
                if is_pending:
                    self.notices.add(transaction, approval)
            return reply.changed == 1

        def undo(transaction: Transaction) -> None:
            sql = "DELETE FROM toolnexus_approvals WHERE id = ? AND status = ?"
            if transaction.execute(sql, approval.id, status).changed:
                forget_summary(transaction, approval.id)
                self.notices.remove(transaction, approval.id)

        if not await self.store.transact(work, lock=f"pending {caller}", undo=undo):
            state = "await approval" if is_pending else "are waiting"
            message = f"{most} of your calls {state} (max_pending)."
            raise Refusal("too-many-pending", message, tool=approval.tool)

    async def get(
        self, approval_id: str, with_result: bool = True, owner: str | None = None
    ) -> Approval | None:
        """Return an approval, or None if `owner` has none with that id.

        Raises `Refusal` if there is no memory for it.
        """
        if not ID.fullmatch(approval_id):
            return None
        read = partial(read_approval, now=time.time(), oldest=self.oldest, with_result=with_result)
        approval = await self.store.read(lambda transaction: read(transaction, approval_id))
        if approval is None or owner not in (None, approval.caller.name):
            return None
        RESERVATION.get().take_payload(approval.size)
        if approval.is_unlogged and self._audits_terminal:
            await self._audit_decision(approval)
        return await self._upgrade(approval) if approval.is_old else approval

    async def still_waiting(self, approval_id: str, caller: str) -> Pause | None:
        """Return the pause of an approval that is pending or running, from its summary alone."""
        if not ID.fullmatch(approval_id):
            return None
        reply = await self.store.execute(
            f"SELECT {STATUS}, s.facts FROM {WITH_SUMMARIES} WHERE a.id = ? AND a.caller = ?",
            *(time.time(), approval_id, caller),
        )
        status, summary = reply.rows[0] if reply.rows else (None, None)
        facts = json.loads(summary or "{}")
        # A script that reads as running may have to be taken on.
        waits = status == "pending" or (status == "running" and facts.get("calls") is None)
        if not waits or "for_waiters" not in facts:
            return None
        run_id, call_id, reason = facts["for_waiters"]
        is_script = facts.get("calls") is not None
        return Pause(facts["tool"], run_id, call_id, approval_id, str(status), reason, is_script)

    async def advance(self, before: Approval, after: Approval) -> bool:
        """Write `after`, if the stored record is still as `before` and has not expired."""

        def work(transaction: Transaction) -> bool:
            sql = f"{_SET_STATE} AND deadline > ?"
            if not transaction.execute(sql, *_state(after), before.status, time.time()).changed:
                return False
            if after.proposal is before.proposal:
                update_summary(transaction, after)
            else:
                write_proposals(transaction, after.id, {EDIT: after.proposal})
                write_summary(transaction, summary_row(after))
            if not before.decision and after.decision:
                is_unlogged = int(after.decision.decided_by.startswith(TERMINAL))
                sql = "UPDATE toolnexus_approvals SET is_unlogged = ? WHERE id = ?"
                transaction.execute(sql, is_unlogged, after.id)
            return True

        def undo(transaction: Transaction) -> None:
            sql = f"{_SET_STATE} AND deadline = ?"
            transaction.execute(sql, *_state(before), after.status, after.deadline)
            forget_summary(transaction, before.id)

        return await self.store.transact(work, undo=undo)

    async def add_reason(self, approval_id: str, caller: str, reason: str) -> None:
        """Store why a caller wants its pending call. The first reason stays: it may have been read."""
        if ID.fullmatch(approval_id):
            sql = """UPDATE toolnexus_approvals SET caller_reason = ?
                WHERE id = ? AND caller = ? AND status = 'pending' AND caller_reason IS NULL"""
            await self.store.execute(sql, _reason_column(reason), approval_id, caller)

    async def statuses(self, ids: Sequence[str]) -> dict[str, str]:
        reply = await self.store.execute(
            f"SELECT id, {STATUS} FROM toolnexus_approvals a WHERE id IN ({marks(ids)})",
            *(time.time(), *ids),
        )
        return dict(reply.rows)

    async def sweep(self) -> None:
        for table in ("approvals", "summaries", "notices"):
            await sweep(self.store, f"toolnexus_{table}", self.oldest)
        await self._read_each("is_old", time.time())

    async def audit_terminal_decisions(self) -> None:
        """Look for them, since a denied call's caller may never come back to read its own."""
        await self._read_each("is_unlogged", self.oldest)

    async def _read_each(self, flag: str, after: float) -> None:
        """Read the approvals that have this flag, which deals with it."""
        sql = f"SELECT id FROM toolnexus_approvals WHERE {flag} = 1 AND deadline > ?"
        for (approval_id,) in (await self.store.execute(sql, after)).rows:
            await self.get(approval_id, with_result=False)

    async def _audit_decision(self, approval: Approval) -> None:
        """Write the audit line of a terminal's decision, unless another worker just has."""
        sql = "UPDATE toolnexus_approvals SET is_unlogged = 0 WHERE id = ? AND is_unlogged = 1"
        if (decision := approval.decision) and (await self.store.execute(sql, approval.id)).changed:
            facts = {
                "event": "decision",
                "reviewer": decision.decided_by,
                "caller": approval.caller.name,
                "tool": approval.tool,
                "approved": decision.approved,
                "approval_id": approval.id,
                "edited": decision.edit is not None,
                "outcome": "approval-approved" if decision.approved else "approval-denied",
                "call_id": approval.call_id,
                "decided_at": timestamp(decision.decided_at),
            }
            with Activity(self._core.events, facts) as activity:
                activity.asked_in = approval.traceparent

    async def _upgrade(self, old: Approval) -> Approval:
        if (new := await upgraded(old, self._core.access)) is None:
            return old

        def work(transaction: Transaction) -> None:
            sql = (
                "UPDATE toolnexus_approvals SET is_old = 0, details = ? WHERE id = ? AND is_old = 1"
            )
            if transaction.execute(sql, details_column(new), new.id).changed:
                write_proposals(transaction, new.id, new.proposals)
                forget_summary(transaction, new.id)

        await self.store.transact(work)
        return new


class RunClaim(Lease[Outcome]):
    """The claim on the one run of an approval. Whoever moves it to `running` holds the lease."""

    holder_column = "status"
    is_unfinished = "status = 'running'"

    def __init__(
        self, records: ApprovalStore, approval: Approval, decision: Decision | None
    ) -> None:
        super().__init__(records.store, "toolnexus_approvals", approval.id, "running")
        self._records = records
        self._before = approval
        ran_at = approval.ran_at or time.time()
        self.running = replace(
            approval, status="running", decision=decision, ran_at=ran_at, outcome=None
        )

    async def take(self, lease_until: float) -> bool:
        return await self._records.advance(
            self._before, replace(self.running, deadline=lease_until)
        )

    async def finish(self, value: Outcome) -> None:
        if isinstance(value, Pause):
            if value.approval_id == self.row:
                return  # Its own record waits now.
            result = ToolResult(
                f"The script went on, and waits for {value.approval_id}.",
                metadata={NEXT_APPROVAL: value.approval_id},
            )
        else:
            result = value.result
        is_unanswered = result.sent and result.error_kind == "tool-timeout"
        status = "unknown" if result.outcome_unknown or is_unanswered else "done"
        outcome = outcome_of_run(status, result)
        ended = replace(self.running, status=status, deadline=time.time(), outcome=outcome)

        def work(transaction: Transaction) -> None:
            move_on(transaction, ended, "running", result=result_to_json(result), wake_at=None)

        await self.store.transact(work)

    async def release(self) -> None:
        def work(transaction: Transaction) -> None:
            # A release that is tried again must not end another worker's claim.
            sql = f"{_SET_STATE} AND ran_at = ?"
            transaction.execute(sql, *_state(self._before), "running", self.running.ran_at)
            forget_summary(transaction, self._before.id)

        await self.store.transact(work)


def move_on(transaction: Transaction, after: Approval, was: str, **columns: object) -> bool:
    """Write a record's status, deadline and summary, and `columns`, if its status is still `was`.

    A run that has been reported as unknown can still store what became of it.
    """
    changes = "".join(f", {name} = ?" for name in columns)
    reply = transaction.execute(
        f"""UPDATE toolnexus_approvals SET status = ?, deadline = ?{changes}
        WHERE id = ? AND (status = ? OR status = 'unknown' AND result IS NULL)""",
        *(after.status, after.deadline, *columns.values(), after.id, was),
    )
    if reply.changed:
        update_summary(transaction, after)
    return reply.changed == 1


def _reason_column(reason: str | None) -> str | None:
    # As JSON, since a database takes neither NUL nor half of a surrogate pair.
    return json.dumps(clipped(reason, LONGEST_REASON)) if reason else None


def _state(approval: Approval) -> tuple[object, ...]:
    """The values for `_SET_STATE`, but for the status that the row must have."""
    decision = decision_column(approval)
    return approval.status, approval.deadline, decision, approval.ran_at, approval.id
