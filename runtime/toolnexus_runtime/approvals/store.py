"""Approvals in a store. Each change of status is one conditional statement, so only one wins."""

import json
import re
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..capacity.holds import HOLD
from ..capacity.offload import offload
from ..gateway.call import Outcome
from ..gateway.limits import Limits
from ..results.serialise import result_to_json
from ..storage.store import Store, Transaction
from ..storage.sweeping import sweep
from ..tools.result import ToolResult
from .notices.queue import NoticeQueue
from .record import Approval, Decision, outcome_of_run
from .rows import STATUS, WITH_SUMMARIES, decision_column, marks, parked_column, read_approval
from .summaries import forget_summary, summary_row, update_summary, write_summary

ID = re.compile(r"apr_[0-9a-f]{24}")

_SET_STATE = """UPDATE toolnexus_approvals SET status = ?, deadline = ?, decision = ?, ran_at = ?
    WHERE id = ? AND status = ?"""


class ApprovalStore:
    def __init__(self, store: Store, limits: Limits) -> None:
        self.store = store
        self.notices = NoticeQueue(store)
        self._limits = limits

    @property
    def oldest(self) -> float:
        """A record whose deadline is not after this has outlived its retention."""
        return time.time() - self._limits.retention_seconds

    async def add(self, approval: Approval) -> bool:
        """Store it with its notices, unless its caller has as many pending as are allowed."""
        caller, now = approval.caller.name, approval.created_at
        parked, summary = await offload(
            approval.size, lambda: (parked_column(approval), summary_row(approval))
        )

        def work(transaction: Transaction) -> bool:
            reply = transaction.execute(
                """INSERT INTO toolnexus_approvals (id, caller, status, created_at, deadline, parked)
                SELECT ?, ?, 'pending', ?, ?, ? WHERE ? > (SELECT count(*) FROM toolnexus_approvals
                    WHERE caller = ? AND status = 'pending' AND deadline > ?)""",
                *(approval.id, caller, now, approval.deadline, parked),
                *(self._limits.max_pending, caller, now),
            )
            if reply.changed:
                write_summary(transaction, summary)
                self.notices.add(transaction, approval)
            return reply.changed == 1

        def undo(transaction: Transaction) -> None:
            sql = "DELETE FROM toolnexus_approvals WHERE id = ? AND status = 'pending'"
            if transaction.execute(sql, approval.id).changed:
                forget_summary(transaction, approval.id)
                self.notices.remove(transaction, approval.id)

        return await self.store.transact(work, lock=f"pending {caller}", undo=undo)

    async def get(
        self, approval_id: str, with_result: bool = True, owner: str | None = None
    ) -> Approval | None:
        """None too if it is not `owner`'s. Raises `Refusal` if there is no room for it."""
        if not ID.fullmatch(approval_id):
            return None
        read = partial(read_approval, now=time.time(), oldest=self.oldest, with_result=with_result)
        approval = await self.store.read(lambda transaction: read(transaction, approval_id))
        if approval is None or owner not in (None, approval.caller.name):
            return None
        HOLD.get().take_payload(approval.size)
        return approval

    async def still_waiting(self, approval_id: str, caller: str) -> Outcome | None:
        """What to tell its caller if all that it can do is wait. Only the summary is read."""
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
        return Outcome(
            facts["tool"],
            run_id,
            call_id,
            approval_id=approval_id,
            approval_status=status,
            reason=reason,
        )

    async def advance(self, before: Approval, after: Approval) -> bool:
        """Write `after`, if the stored record is still as `before` and has not expired."""

        def work(transaction: Transaction) -> bool:
            sql = f"{_SET_STATE} AND deadline > ?"
            if not transaction.execute(sql, *_state(after), before.status, time.time()).changed:
                return False
            if after.proposal is before.proposal:
                update_summary(transaction, after)
            else:
                write_summary(transaction, summary_row(after))
            return True

        def undo(transaction: Transaction) -> None:
            sql = f"{_SET_STATE} AND deadline = ?"
            transaction.execute(sql, *_state(before), after.status, after.deadline)
            forget_summary(transaction, before.id)

        return await self.store.transact(work, undo=undo)

    async def statuses(self, ids: Sequence[str]) -> dict[str, str]:
        reply = await self.store.execute(
            f"SELECT id, {STATUS} FROM toolnexus_approvals a WHERE id IN ({marks(ids)})",
            *(time.time(), *ids),
        )
        return dict(reply.rows)

    async def sweep(self) -> None:
        for table in ("approvals", "summaries", "notices"):
            await sweep(self.store, f"toolnexus_{table}", self.oldest)


class RunClaim:
    """The claim on the one run of an approval."""

    def __init__(self, records: ApprovalStore, approval: Approval, decision: Decision) -> None:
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

    async def renew(self, lease_until: float) -> None:
        await self._records.store.execute(
            "UPDATE toolnexus_approvals SET deadline = ? WHERE id = ? AND status = 'running'",
            *(lease_until, self._before.id),
        )

    async def finish(self, value: Outcome) -> None:
        assert value.result is not None
        await self.record(str(value.approval_status), value.result)

    async def record(self, status: str, result: ToolResult) -> None:
        outcome = outcome_of_run(status, result)
        ended = replace(self.running, status=status, deadline=time.time(), outcome=outcome)

        def work(transaction: Transaction) -> None:
            data = result_to_json(result)
            reply = transaction.execute(
                """UPDATE toolnexus_approvals SET status = ?, deadline = ?, result = ?
                WHERE id = ? AND status = 'running'""",
                *(status, ended.deadline, data, ended.id),
            )
            if reply.changed:
                update_summary(transaction, ended)

        await self._records.store.transact(work)

    async def release(self) -> None:
        def work(transaction: Transaction) -> None:
            transaction.execute(_SET_STATE, *_state(self._before), "running")
            forget_summary(transaction, self._before.id)

        await self._records.store.transact(work)


def _state(approval: Approval) -> tuple[object, ...]:
    """The values for `_SET_STATE`, but for the status that the row must have."""
    decision = decision_column(approval)
    return approval.status, approval.deadline, decision, approval.ran_at, approval.id
