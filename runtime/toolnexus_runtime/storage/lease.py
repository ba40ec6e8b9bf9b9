"""The lease on a row, which lets one worker of many do a job."""

import asyncio
import os
import time
from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from .store import RETRY_SECONDS, Store, Transaction

T = TypeVar("T")

# A lease also ends while the store is down. Its holder gets this long to store how its job ended.
GRACE_SECONDS = 2 * RETRY_SECONDS


class Lease(ABC, Generic[T]):
    """A row is held by its `owner` until its `deadline`, which the holder keeps moving on.

    Each statement is conditional, so that of several workers one wins. A subclass adds `finish`,
    and may take the row on other terms.
    """

    # The column that tells who holds the row.
    holder_column = "owner"
    # The condition under which a row's job has not ended, whether or not its lease has.
    is_unfinished = "outcome IS NULL AND deadline > 0"

    def __init__(self, store: Store, table: str, row: str, owner: str | None = None) -> None:
        self.store = store
        self.row = row
        self.owner = owner or os.urandom(12).hex()
        self._table = table

    async def take(self, lease_until: float) -> bool:
        return await self.take_if(lease_until, "held.deadline <= ?", time.time())

    async def take_if(
        self, lease_until: float, is_free: str, *values: object, **columns: object
    ) -> bool:
        """Add the row with `columns`, or take it over if `is_free`, which calls it `held`."""
        columns |= {"owner": self.owner, "deadline": lease_until}
        changes = ", ".join(f"{name} = excluded.{name}" for name in columns)
        reply = await self.store.execute(
            f"""INSERT INTO {self._table} AS held (id, {", ".join(columns)})
            VALUES (?{", ?" * len(columns)}) ON CONFLICT (id) DO UPDATE SET {changes} WHERE {is_free}""",
            *(self.row, *columns.values(), *values),
            undo=self._free,
        )
        return reply.changed == 1

    async def renew(self, lease_until: float) -> None:
        await self.store.transact(lambda transaction: self.set(transaction, deadline=lease_until))

    @abstractmethod
    async def finish(self, value: T) -> None: ...

    async def release(self) -> None:
        """Give the row back, since the work was refused before it began."""
        await self.store.transact(self._free)

    async def end(self, outcome: str) -> None:
        """Give the row up with the outcome of its job, as of now."""
        await self.store.transact(
            lambda transaction: self.set(
                transaction, owner="", deadline=time.time(), outcome=outcome
            )
        )

    async def wait_if_lapsed(self) -> bool:
        """If the row's lease ended before its job, give its holder time, and return True."""
        sql = f"SELECT 1 FROM {self._table} WHERE id = ? AND {self.is_unfinished} AND deadline <= ?"
        if has_lapsed := bool((await self.store.execute(sql, self.row, time.time())).rows):
            await asyncio.sleep(GRACE_SECONDS)
        return has_lapsed

    async def abandon(self, column: str, mark: str) -> bool:
        """Like `wait_if_lapsed`, and then mark the row if nothing has changed.

        A subclass does not release a marked row, since its caller is told that it never runs again.
        """
        if has_lapsed := await self.wait_if_lapsed():
            await self.store.execute(
                f"""UPDATE {self._table} SET {column} = ?
                WHERE id = ? AND {self.is_unfinished} AND deadline <= ?""",
                *(mark, self.row, time.time()),
            )
        return has_lapsed

    def set(self, transaction: Transaction, **columns: object) -> bool:
        """Change the row, if this lease still holds it."""
        changes = ", ".join(f"{name} = ?" for name in columns)
        sql = f"UPDATE {self._table} SET {changes} WHERE id = ? AND {self.holder_column} = ?"
        return transaction.execute(sql, *columns.values(), self.row, self.owner).changed == 1

    def _free(self, transaction: Transaction) -> None:
        self.set(transaction, owner="", deadline=0)
