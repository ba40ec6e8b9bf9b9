"""The records that wait for an operation or in a script, in the approvals' table."""

import json
import time
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ..capacity.offload import offload
from ..gateway.principal import Principal
from ..results.serialise import result_to_json
from ..storage.store import Store, Transaction
from ..tools.result import ToolResult
from .record import Approval, Wait, outcome_of_run
from .rows import STATUS, details_column, wait_of
from .store import move_on


class Alarm(NamedTuple):
    """What a worker needs in order to move a waiting record on, without its arguments."""

    id: str
    status: str
    wake_at: float
    caller: Principal
    wait: Wait
    surface: str
    ids: tuple[str, str, str | None]


class WaitStore:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def begin(self, waiting: Approval, wake_at: float) -> bool:
        """Have a record that is running wait. Return False if its run has lost the claim."""

        def work(transaction: Transaction) -> bool:
            result = waiting.result and result_to_json(waiting.result)
            columns = {"details": details_column(waiting), "result": result, "wake_at": wake_at}
            return move_on(transaction, waiting, "running", **columns)

        return await self._store.transact(work)

    async def alarm(self, approval_id: str) -> Alarm | None:
        reply = await self._store.execute(
            f"""SELECT {STATUS}, wake_at, details FROM toolnexus_approvals a
            WHERE id = ? AND wake_at IS NOT NULL""",
            *(time.time(), approval_id),
        )
        if not reply.rows:
            return None
        status, wake_at, details = reply.rows[0]
        facts = json.loads(details)
        ids = facts["run_id"], facts["call_id"], facts["thread_id"]
        caller, wait = Principal(**facts["caller"]), wait_of(facts["wait"])
        return Alarm(approval_id, status, wake_at, caller, wait, facts["surface"], ids)

    async def due(self, before: float) -> list[str]:
        sql = "SELECT id FROM toolnexus_approvals WHERE wake_at <= ? ORDER BY wake_at"
        return [row[0] for row in (await self._store.execute(sql, before)).rows]

    async def move(self, alarm: Alarm, wake_at: float | None) -> Alarm | None:
        """Set the next time, or none. Return None if another worker has changed it first."""
        sql = "UPDATE toolnexus_approvals SET wake_at = ? WHERE id = ? AND wake_at = ?"
        reply = await self._store.execute(sql, wake_at, alarm.id, alarm.wake_at)
        return alarm._replace(wake_at=wake_at or 0) if reply.changed else None

    async def end(self, approval: Approval, result: ToolResult) -> None:
        """Store how an operation has ended."""
        outcome = outcome_of_run("done", result)
        ended = replace(approval, status="done", deadline=time.time(), outcome=outcome)
        data = await offload(result.size, result_to_json, result)
        work = partial(move_on, after=ended, was="accepted", result=data, wake_at=None)
        await self._store.transact(work)
