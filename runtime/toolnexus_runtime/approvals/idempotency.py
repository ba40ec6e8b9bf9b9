"""Idempotency keys: a request that is sent again gets its first answer, and runs once."""

import hashlib
import time
from collections.abc import Awaitable
from functools import partial
from typing import Any

from ..capacity.offload import offload, work_on
from ..errors import Refusal
from ..gateway.call import Call, Handler
from ..gateway.core import Core
from ..gateway.outcome import Done, Outcome, Pause
from ..results.serialise import outcome_from_json, outcome_to_json
from ..storage.lease import Lease
from ..storage.store import Store, Transaction
from ..storage.sweeping import sweep
from ..tools.tool import sorted_json
from .resume_tool import RESUME_TOOL
from .service import ApprovalService

# The outcome of a key whose first request has been reported as unknown.
_UNKNOWN = "unknown"


class IdempotencyKeys:
    def __init__(self, core: Core, store: Store, approvals: ApprovalService) -> None:
        self._core, self._store, self._approvals = core, store, approvals

    def __call__(self, call: Call, next: Handler) -> Awaitable[Outcome]:
        # An approval runs only once by itself.
        if call.idempotency_key is None or call.target is RESUME_TOOL:
            return next(call)
        return self._once(call, next)

    async def _once(self, call: Call, next: Handler) -> Outcome:
        assert call.slot is not None
        key = await offload(work_on(call.arguments), _Key, self._store, call, self._oldest())
        while True:
            if outcome := await self._core.claims.once(key, partial(next, call), call.slot):
                return outcome
            if not await key.abandon("outcome", _UNKNOWN):
                break
        stored = await key.first_answer()
        if "approval_id" in stored:
            return await self._approvals.resume(call, stored["approval_id"])
        ids = stored["run_id"], stored["call_id"]
        return Done(call.tool, *ids, stored["result"], call.select, cached=True)

    async def sweep(self) -> None:
        await sweep(self._store, "toolnexus_keys", self._oldest())

    def _oldest(self) -> float:
        return time.time() - self._core.limits.retention_seconds


class _Key(Lease[Outcome]):
    """The lease on one caller's key. One that was last used before `oldest` is free again."""

    def __init__(self, store: Store, call: Call, oldest: float) -> None:
        super().__init__(
            store, "toolnexus_keys", _digest(call.principal.name, call.idempotency_key)
        )
        self._request = _digest(
            call.tool, call.arguments, *filter(None, [call.max_pages, call.page_link])
        )
        self._oldest = oldest

    async def take(self, lease_until: float) -> bool:
        columns = {"request": self._request, "outcome": None}
        return await self.take_if(lease_until, "held.deadline <= ?", self._oldest, **columns)

    async def finish(self, value: Outcome) -> None:
        stored: dict[str, Any] = {"run_id": value.run_id, "call_id": value.call_id}
        if isinstance(value, Pause) or value.approval_id is not None:
            text = await outcome_to_json({**stored, "approval_id": value.approval_id}, None)
        elif value.result.sent:
            text = await outcome_to_json(stored, value.result)
        else:
            # Nothing happened, so a retry with this key should run.
            return await self.release()
        await self.end(text)

    async def first_answer(self) -> dict[str, Any]:
        sql = "SELECT request, outcome FROM toolnexus_keys WHERE id = ? AND deadline > 0"
        reply = await self.store.execute(sql, self.row)
        # No row: the first attempt has just given the key back.
        first_request, outcome = reply.rows[0] if reply.rows else (self._request, None)
        if first_request != self._request:
            message = "This Idempotency-Key was used for another tool or other arguments."
            raise Refusal("idempotency-key-reused", message)
        if outcome is None:
            message = "The first request with this Idempotency-Key is still running."
            raise Refusal("request-in-progress", message)
        if outcome != _UNKNOWN:
            return await outcome_from_json(outcome)
        raise Refusal(
            "outcome-unknown",
            "The server stopped while it ran the first request with this Idempotency-Key, so the "
            "outcome is unknown. It will not run again. Check whether the API carried it out.",
        )

    def _free(self, transaction: Transaction) -> None:
        sql = """UPDATE toolnexus_keys SET owner = '', deadline = 0
            WHERE id = ? AND owner = ? AND outcome IS NULL"""
        transaction.execute(sql, self.row, self.owner)


def _digest(*facts: object) -> str:
    return hashlib.sha256(sorted_json(facts).encode()).hexdigest()
