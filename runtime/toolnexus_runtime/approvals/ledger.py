"""Approvals in a store. Each change of status is one conditional statement, so only one wins."""

import json
import re
import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ..limits import Limits
from ..principal import Principal
from ..tool import ToolResult
from .record import Approval, Decision, Proposal, result_from_data, result_to_data
from .store import Store

_ID = re.compile(r"apr_[0-9a-f]{24}")
_PARKED = ("tool", "surface", "run_id", "call_id", "thread_id", "select")
# A deadline counts from the moment it passes, whether or not any server is running.
_STATUS = """CASE WHEN deadline > ? THEN status
    WHEN status IN ('pending', 'approved') THEN 'expired'
    WHEN status = 'running' THEN 'unknown' ELSE status END"""
_COLUMNS = f"id, {_STATUS}, created_at, deadline, parked, decision"


class Ledger:
    def __init__(self, store: Store, limits: Limits) -> None:
        self.store = store
        self._limits = limits

    async def add(self, approval: Approval) -> bool:
        """Store it, unless its caller already has as many pending as are allowed."""
        caller = approval.caller
        parked = {name: getattr(approval, name) for name in _PARKED}
        parked["asked"] = asdict(approval.asked)
        parked["caller"] = asdict(caller) | {"scopes": sorted(caller.scopes)}
        reply = await self.store.execute(
            """INSERT INTO toolnexus_approvals (id, caller, status, created_at, deadline, parked)
            SELECT ?, ?, 'pending', ?, ?, ? WHERE ? > (SELECT count(*) FROM toolnexus_approvals
                WHERE caller = ? AND status = 'pending' AND deadline > ?)""",
            *(approval.id, caller.name, approval.created_at, approval.deadline, json.dumps(parked)),
            *(self._limits.max_pending, caller.name, approval.created_at),
            lock=f"pending {caller.name}",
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
        conditions = ["deadline > ?", f"{_STATUS} IN ({', '.join('?' * len(statuses))})"]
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
        assert after.decision is not None
        reply = await self.store.execute(
            """UPDATE toolnexus_approvals SET status = ?, deadline = ?, decision = ?
            WHERE id = ? AND status = ? AND deadline > ?""",
            *(after.status, after.deadline, json.dumps(asdict(after.decision))),
            *(before.id, before.status, time.time()),
        )
        return reply.changed == 1

    async def renew(self, approval_id: str) -> None:
        await self.store.execute(
            "UPDATE toolnexus_approvals SET deadline = ? WHERE id = ? AND status = 'running'",
            *(time.time() + self._limits.lease_seconds, approval_id),
        )

    async def finish(self, approval_id: str, status: str, result: ToolResult) -> None:
        await self.store.execute(
            """UPDATE toolnexus_approvals SET status = ?, deadline = ?, result = ?
            WHERE id = ? AND status = 'running'""",
            *(status, time.time(), json.dumps(result_to_data(result), default=str), approval_id),
        )

    async def sweep(self) -> None:
        oldest = time.time() - self._limits.retention_seconds
        await self.store.execute("DELETE FROM toolnexus_approvals WHERE deadline <= ?", oldest)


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
