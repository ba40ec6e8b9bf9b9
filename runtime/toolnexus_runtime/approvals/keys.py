"""Idempotency keys: a request that is sent again gets its first answer, and runs once."""

import hashlib
import json
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from ..calls import Call, Outcome, Refusal
from ..errors import CallError
from ..limits import Limits
from ..tool import Tool
from .desk import Desk
from .durable import DurableWork
from .record import result_from_data, result_to_data
from .store import Store

CarryOut = Callable[[Call, Tool], Awaitable[Outcome]]


class IdempotencyKeys:
    def __init__(self, store: Store, limits: Limits) -> None:
        self.store = store
        self.work = DurableWork(limits.lease_seconds)
        self._limits = limits

    async def once(self, call: Call, tool: Tool, carry_out: CarryOut, desk: Desk | None) -> Outcome:
        key = _digest(call.principal.name, call.idempotency_key)
        request = _digest(tool.name, call.arguments)
        outcome = await self.work.complete(self._claim(key, request, call, tool, carry_out))
        if outcome is not None:
            return outcome
        stored = await self._stored(key, request)
        if "approval_id" in stored and desk is not None:
            return await desk.resume(call.principal, stored["approval_id"], 0)
        result = result_from_data(stored["result"])
        return Outcome(stored["run_id"], stored["call_id"], result, call.select, cached=True)

    async def sweep(self) -> None:
        await self.store.execute("DELETE FROM toolnexus_keys WHERE deadline <= ?", self._oldest())

    async def _claim(
        self, key: str, request: str, call: Call, tool: Tool, carry_out: CarryOut
    ) -> Outcome | None:
        """Carry out the call, unless the key is taken."""
        reply = await self.store.execute(
            """INSERT INTO toolnexus_keys (id, request, deadline) VALUES (?, ?, ?)
            ON CONFLICT (id) DO UPDATE
            SET request = excluded.request, deadline = excluded.deadline, outcome = NULL
            WHERE toolnexus_keys.deadline <= ?""",
            *(key, request, time.time() + self._limits.lease_seconds, self._oldest()),
        )
        if not reply.changed:
            return None
        release = partial(self.store.execute, "DELETE FROM toolnexus_keys WHERE id = ?", key)
        try:
            async with self.work.leased(partial(self._renew, key)):
                outcome = await carry_out(call, tool)
        except (Refusal, CallError):
            await self.work.record(release)
            raise
        unsent = _nothing_happened(tool, outcome)
        await self.work.record(release if unsent else partial(self._finish, key, outcome))
        return outcome

    async def _stored(self, key: str, request: str) -> dict[str, Any]:
        reply = await self.store.execute(
            "SELECT request, deadline, outcome FROM toolnexus_keys WHERE id = ?", key
        )
        # No row: the first attempt has just given the key back.
        first_request, deadline, outcome = reply.rows[0] if reply.rows else (request, None, None)
        if first_request != request:
            message = "This Idempotency-Key was used for another tool or other arguments."
            raise Refusal("idempotency-key-reused", message)
        if outcome is not None:
            stored: dict[str, Any] = json.loads(outcome)
            return stored
        if deadline is None or deadline > time.time():
            message = "The first request with this Idempotency-Key is still running."
            raise Refusal("request-in-progress", message)
        raise Refusal(
            "outcome-unknown",
            "The server stopped while it ran the first request with this Idempotency-Key, so the "
            "outcome is unknown. It will not run again. Check whether the API carried it out.",
        )

    async def _renew(self, key: str) -> None:
        await self.store.execute(
            "UPDATE toolnexus_keys SET deadline = ? WHERE id = ? AND outcome IS NULL",
            *(time.time() + self._limits.lease_seconds, key),
        )

    async def _finish(self, key: str, outcome: Outcome) -> None:
        stored: dict[str, Any] = {"run_id": outcome.run_id, "call_id": outcome.call_id}
        if outcome.approval is not None:
            stored["approval_id"] = outcome.approval.id
        elif outcome.result is not None:
            stored["result"] = result_to_data(outcome.result)
        await self.store.execute(
            "UPDATE toolnexus_keys SET deadline = ?, outcome = ? WHERE id = ?",
            *(time.time(), json.dumps(stored, default=str), key),
        )

    def _oldest(self) -> float:
        return time.time() - self._limits.retention_seconds


def _nothing_happened(tool: Tool, outcome: Outcome) -> bool:
    """An HTTP call that got no response and changed nothing: a retry with its key should run."""
    result = outcome.result
    if result is None or tool.source != "http":
        return False
    return result.is_error and result.metadata is None and not result.outcome_unknown


def _digest(*facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()
