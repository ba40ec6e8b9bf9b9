"""The claim on resuming a paused script."""

import time
from typing import Any

from ..gateway.outcome import Outcome, Pause
from ..results.serialise import outcome_from_json, outcome_to_json
from ..storage.lease import GRACE_SECONDS, Lease
from ..storage.store import Store
from .store import RunClaim


class ScriptClaim(Lease[Outcome]):
    """The claim on resuming a script from one approval. It passes on when its lease ends.

    After a release the approval stays as running, and a resume takes it on once that lease ends.

    approval: the claim on the approval's own record, unless that was denied.
    is_open: whether the approval has yet to be marked as running.
    """

    def __init__(
        self, store: Store, approval_id: str, approval: RunClaim | None, is_open: bool
    ) -> None:
        super().__init__(store, "toolnexus_script_runs", approval_id)
        self._approval = approval
        self._is_open = is_open

    @property
    def holder(self) -> tuple[str, str]:
        return self.row, self.owner

    async def take(self, lease_until: float) -> bool:
        if self._is_open and self._approval and not await self._approval.take(lease_until):
            return False
        if not self._is_open and await self.wait_if_lapsed():
            lease_until += GRACE_SECONDS
        is_free = "held.outcome IS NULL AND held.deadline <= ?"
        is_taken = await self.take_if(lease_until, is_free, time.time())
        if is_taken and self._approval and not self._is_open:
            await self._approval.renew(lease_until)
        return is_taken

    async def renew(self, lease_until: float) -> None:
        await super().renew(lease_until)
        if self._approval:
            await self._approval.renew(lease_until)

    async def finish(self, value: Outcome) -> None:
        if isinstance(value, Pause):
            if value.approval_id == self.row:
                return  # Its own record waits now, and the claim has been given back.
            await self.end(await outcome_to_json({"approval_id": value.approval_id}, None))
        else:
            await self.end(await outcome_to_json({}, value.result))
        if self._approval:
            await self._approval.finish(value)

    async def earlier_outcome(self) -> dict[str, Any] | None:
        reply = await self.store.execute(
            "SELECT outcome FROM toolnexus_script_runs WHERE id = ?", self.row
        )
        text = reply.rows[0][0] if reply.rows else None
        return await outcome_from_json(text) if text else None
