"""Approvals in a store. Each change of status is one conditional statement, so only one wins."""

import json
import re
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import msgspec

from ..gateway.call import Charge, Outcome
from ..gateway.limits import Limits
from ..gateway.principal import Principal
from ..results.serialise import result_from_data, result_to_data
from ..storage.store import Store
from ..storage.sweeping import sweep
from ..tools.result import ToolResult
from .record import Approval, Decision, PausedScript, Proposal

_ID = re.compile(r"apr_[0-9a-f]{24}")
_PARKED = ("tool", "surface", "run_id", "call_id", "thread_id", "select", "rule", "message")
# A deadline counts from the moment it passes, whether or not any server is running.
_STATUS = """CASE WHEN deadline > ? THEN status
    WHEN status IN ('pending', 'approved') THEN 'expired'
    WHEN status = 'running' THEN 'unknown' ELSE status END"""
_COLUMNS = f"id, {_STATUS}, created_at, deadline, parked, decision"
_SET_STATE = "UPDATE toolnexus_approvals SET status = ?, deadline = ?, decision = ? WHERE id = ?"


class ApprovalStore:
    def __init__(self, store: Store, limits: Limits) -> None:
        self.store = store
        self._limits = limits

    async def add(self, approval: Approval) -> bool:
        """Store it, unless its caller already has as many pending as are allowed."""
        caller = approval.caller
        parked = {name: getattr(approval, name) for name in _PARKED}
        parked["asked"] = asdict(approval.asked)
        parked["charges"] = approval.charges
        parked["script"] = approval.script and asdict(approval.script)
        parked["caller"] = caller.as_json()
        reply = await self.store.execute(
            """INSERT INTO toolnexus_approvals (id, caller, status, created_at, deadline, parked)
            SELECT ?, ?, 'pending', ?, ?, ? WHERE ? > (SELECT count(*) FROM toolnexus_approvals
                WHERE caller = ? AND status = 'pending' AND deadline > ?)""",
            *(approval.id, caller.name, approval.created_at, approval.deadline, json.dumps(parked)),
            *(self._limits.max_pending, caller.name, approval.created_at),
            lock=f"pending {caller.name}",
            undo=lambda transaction: transaction.execute(
                "DELETE FROM toolnexus_approvals WHERE id = ? AND status = 'pending'", approval.id
            ),
        )
        return reply.changed == 1

    async def get(self, approval_id: str) -> Approval | None:
        if not _ID.fullmatch(approval_id):
            return None
        now = time.time()
        reply = await self.store.execute(
            f"SELECT {_COLUMNS}, result FROM toolnexus_approvals WHERE id = ? AND deadline > ?",
            *(now, approval_id, now - self._limits.retention_seconds),
        )
        return _approval(*reply.rows[0]) if reply.rows else None

    async def find(
        self, statuses: Sequence[str], *, caller: str | None, limit: int, before: float | None
    ) -> list[Approval]:
        """The newest first, without their results."""
        now = time.time()
        conditions = ["deadline > ?", f"{_STATUS} IN ({_marks(statuses)})"]
        values: list[object] = [now - self._limits.retention_seconds, now, *statuses]
        for condition, value in (("caller = ?", caller), ("created_at < ?", before)):
            if value is not None:
                conditions.append(condition)
                values.append(value)
        reply = await self.store.execute(
            f"""SELECT {_COLUMNS} FROM toolnexus_approvals WHERE {" AND ".join(conditions)}
            ORDER BY created_at DESC LIMIT ?""",
            *(now, *values, limit),
        )
        return [_approval(*row) for row in reply.rows]

    async def advance(self, before: Approval, after: Approval) -> bool:
        """Write `after`, if the stored record is still as `before` and has not expired."""
        reply = await self.store.execute(
            f"{_SET_STATE} AND status = ? AND deadline > ?",
            *(*_state(after), before.status, time.time()),
            undo=lambda transaction: transaction.execute(
                f"{_SET_STATE} AND status = ? AND deadline = ?",
                *(*_state(before), after.status, after.deadline),
            ),
        )
        return reply.changed == 1

    async def statuses(self, ids: Sequence[str]) -> dict[str, str]:
        reply = await self.store.execute(
            f"SELECT id, {_STATUS} FROM toolnexus_approvals WHERE id IN ({_marks(ids)})",
            *(time.time(), *ids),
        )
        return dict(reply.rows)

    async def sweep(self) -> None:
        await sweep(self.store, "toolnexus_approvals", time.time() - self._limits.retention_seconds)


class RunClaim:
    """The claim on the one run of an approval."""

    def __init__(self, records: ApprovalStore, approval: Approval, decision: Decision) -> None:
        self._records = records
        self._before = approval
        self.running = replace(approval, status="running", decision=decision)

    async def take(self, lease_until: float) -> bool:
        return await self._records.advance(
            self._before, replace(self.running, deadline=lease_until)
        )

    async def renew(self, lease_until: float) -> None:
        await self._update("deadline = ?", lease_until)

    async def finish(self, value: Outcome) -> None:
        assert value.result is not None
        await self.record(str(value.approval_status), value.result)

    async def record(self, status: str, result: ToolResult) -> None:
        data = json.dumps(result_to_data(result), default=str)
        await self._update("status = ?, deadline = ?, result = ?", status, time.time(), data)

    async def release(self) -> None:
        await self._update("status = ?, deadline = ?, decision = ?", *_state(self._before)[:-1])

    async def _update(self, changes: str, *values: object) -> None:
        await self._records.store.execute(
            f"UPDATE toolnexus_approvals SET {changes} WHERE id = ? AND status = 'running'",
            *(*values, self._before.id),
        )


def _state(approval: Approval) -> tuple[str, float, str | None, str]:
    """The values for `_SET_STATE`."""
    decision = json.dumps(asdict(approval.decision)) if approval.decision else None
    return approval.status, approval.deadline, decision, approval.id


def _marks(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


def _approval(
    approval_id: str,
    status: str,
    created_at: float,
    deadline: float,
    parked: str,
    decision: str | None,
    result: str | None = None,
) -> Approval:
    facts = json.loads(parked)
    facts |= {"asked": Proposal(**facts["asked"]), "caller": Principal(**facts["caller"])}
    facts["charges"] = tuple(Charge(*charge) for charge in facts.get("charges", ()))
    facts["script"] = msgspec.convert(facts.get("script"), PausedScript | None)
    return Approval(
        id=approval_id,
        status=status,
        created_at=created_at,
        deadline=deadline,
        decision=_decision(json.loads(decision)) if decision else None,
        result=result_from_data(json.loads(result)) if result else None,
        **facts,
    )


def _decision(data: dict[str, Any]) -> Decision:
    return Decision(**{**data, "edit": data["edit"] and Proposal(**data["edit"])})
