"""The claim on running a paused script on."""

import time
from typing import Any

from ..approvals.store import RunClaim
from ..gateway.call import Outcome, new_id
from ..results.serialise import outcome_from_json, outcome_to_json
from ..storage.store import Store
from ..tools.result import ToolResult

_SET = "UPDATE toolnexus_script_runs SET"
_IF_OURS = "WHERE id = ? AND owner = ? AND outcome IS NULL"
_RELEASE = f"DELETE FROM toolnexus_script_runs {_IF_OURS}"


class ScriptClaim:
    """The claim on running a script on from one approval. It passes on when its lease ends.

    approval: the claim on the approval's own record, unless that was denied.
    is_open: whether the approval has yet to be marked as running.
    """

    def __init__(
        self, store: Store, approval_id: str, approval: RunClaim | None, is_open: bool
    ) -> None:
        self._store = store
        self._id = approval_id
        self._owner = new_id("own")
        self._approval = approval
        self._is_open = is_open

    @property
    def holder(self) -> tuple[str, str]:
        return self._id, self._owner

    async def take(self, lease_until: float) -> bool:
        if self._is_open and self._approval and not await self._approval.take(lease_until):
            return False
        reply = await self._store.execute(
            """INSERT INTO toolnexus_script_runs (id, owner, deadline) VALUES (?, ?, ?)
            ON CONFLICT (id) DO UPDATE SET owner = excluded.owner, deadline = excluded.deadline
            WHERE toolnexus_script_runs.outcome IS NULL AND toolnexus_script_runs.deadline <= ?""",
            *(self._id, self._owner, lease_until, time.time()),
            undo=lambda transaction: transaction.execute(_RELEASE, self._id, self._owner),
        )
        if reply.changed and self._approval and not self._is_open:
            await self._approval.renew(lease_until)
        return reply.changed == 1

    async def renew(self, lease_until: float) -> None:
        await self._store.execute(
            f"{_SET} deadline = ? {_IF_OURS}", lease_until, self._id, self._owner
        )
        if self._approval:
            await self._approval.renew(lease_until)

    async def finish(self, value: Outcome) -> None:
        result = value.result
        text = await outcome_to_json({} if result else {"approval_id": value.approval_id}, result)
        await self._store.execute(
            f"{_SET} deadline = ?, outcome = ? {_IF_OURS}",
            *(time.time(), text, self._id, self._owner),
        )
        if self._approval:
            result = result or ToolResult(f"The script went on, and waits for {value.approval_id}.")
            await self._approval.record("unknown" if result.outcome_unknown else "done", result)

    async def release(self) -> None:
        # The approval stays as running. Once its lease ends, a resume takes the script on.
        await self._store.execute(_RELEASE, self._id, self._owner)

    async def earlier_outcome(self) -> dict[str, Any] | None:
        reply = await self._store.execute(
            "SELECT outcome FROM toolnexus_script_runs WHERE id = ?", self._id
        )
        text = reply.rows[0][0] if reply.rows else None
        return await outcome_from_json(text) if text else None
