"""Encrypted logins, each of which only one worker at a time may renew.

A renewed login is stored before it is used. A worker that dies between the issuer's answer and that
write can still cost the caller a new sign-in.
"""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple

from ..errors import CallError
from .claims import Claims
from .lease import Lease
from .sealing import Keyring
from .store import Store, StoreUnavailable, Transaction
from .sweeping import sweep

Data = dict[str, Any]

_POLL_SECONDS = 0.05
_DAY = 86_400
_RESEALED_AT_ONCE = 100
_IF_UNCHANGED = "WHERE id = ? AND revision = ?"
_INSERT = "INSERT INTO toolnexus_logins VALUES (?, ?, ?, 0, ?) ON CONFLICT (id)"


class Entry(NamedTuple):
    """A stored login.

    `revision` changes with `data`, so that nobody writes over what they have not seen.
    """

    id: str
    revision: str
    data: Data


class Vault:
    """An entry that nobody reads for `idle_seconds` is swept."""

    def __init__(self, store: Store, keys: Keyring, claims: Claims, idle_seconds: float) -> None:
        self.store = store
        self.keys = keys
        self.claims = claims
        self._idle_seconds = idle_seconds

    async def get(self, row: str) -> Entry | None:
        reply = await self.store.execute(
            "SELECT revision, sealed, deadline FROM toolnexus_logins WHERE id = ?", row
        )
        if not reply.rows:
            return None
        revision, sealed, deadline = reply.rows[0]
        if (data := self.keys.open(row, sealed)) is None:
            return None
        if deadline < self._deadline() - _DAY:
            sql = "UPDATE toolnexus_logins SET deadline = ? WHERE id = ?"
            await self.store.execute(sql, self._deadline(), row)
        return Entry(row, revision, data)

    async def put(self, row: str, data: Data, *, replace: bool = True) -> None:
        update = "UPDATE SET revision = excluded.revision, sealed = excluded.sealed, lease = 0"
        await self.store.execute(
            f"{_INSERT} DO {update if replace else 'NOTHING'}",
            *(row, _new_revision(), self.keys.seal(row, data), self._deadline()),
        )

    async def delete(self, row: str) -> None:
        await self.store.execute("DELETE FROM toolnexus_logins WHERE id = ?", row)

    async def renew(self, entry: Entry, work: Callable[[], Awaitable[Data | None]]) -> Entry | None:
        """Return the renewed entry, from `work` or from a worker that renewed it first.

        `work` gives None to delete it. What it gives is stored before anybody gets it.
        """

        async def attempt() -> _Renewed:
            try:
                return _Renewed(await work())
            except CallError as error:
                return _Renewed(None, error)

        while True:
            claim = _Renewal(self, entry)
            if renewed := await self.claims.once(claim, attempt, nullcontext()):
                if renewed.error:
                    raise renewed.error
                if not claim.is_stored:
                    raise StoreUnavailable("A renewed login could not be stored.")
            current = await self.get(entry.id)
            if current is None or current.revision != entry.revision:
                return current
            await asyncio.sleep(_POLL_SECONDS)

    async def sweep(self) -> None:
        """Delete idle entries, and encrypt those under an older key with the current one."""
        await sweep(self.store, "toolnexus_logins", time.time())
        after: str | None = ""
        while after is not None:
            after = await self.store.transact(partial(self._reseal, after))

    def _reseal(self, after: str, transaction: Transaction) -> str | None:
        rows = transaction.execute(
            """SELECT id, sealed FROM toolnexus_logins
            WHERE id > ? AND sealed NOT LIKE ? ORDER BY id LIMIT ?""",
            *(after, f"{self.keys.mark}.%", _RESEALED_AT_ONCE),
        ).rows
        for row, sealed in rows:
            if (data := self.keys.open(row, sealed)) is not None:
                sql = "UPDATE toolnexus_logins SET sealed = ? WHERE id = ? AND sealed = ?"
                transaction.execute(sql, self.keys.seal(row, data), row, sealed)
        return rows[-1][0] if rows else None

    def _deadline(self) -> float:
        return time.time() + self._idle_seconds


class _Renewed(NamedTuple):
    data: Data | None
    error: CallError | None = None


class _Renewal(Lease[_Renewed]):
    """The claim on renewing one revision of an entry."""

    holder_column = "revision"

    def __init__(self, vault: Vault, entry: Entry) -> None:
        super().__init__(vault.store, "toolnexus_logins", entry.id, entry.revision)
        self._keys = vault.keys
        self.is_stored = False

    async def take(self, lease_until: float) -> bool:
        reply = await self.store.execute(
            f"UPDATE toolnexus_logins SET lease = ? {_IF_UNCHANGED} AND lease <= ?",
            *(lease_until, self.row, self.owner, time.time()),
            undo=lambda transaction: transaction.execute(
                f"UPDATE toolnexus_logins SET lease = 0 {_IF_UNCHANGED} AND lease = ?",
                *(self.row, self.owner, lease_until),
            ),
        )
        return reply.changed == 1

    async def renew(self, lease_until: float) -> None:
        await self.store.transact(partial(self.set, lease=lease_until))

    async def finish(self, value: _Renewed) -> None:
        if value.error:
            await self.release()
        elif value.data is None:
            await self.store.execute(
                f"DELETE FROM toolnexus_logins {_IF_UNCHANGED}", self.row, self.owner
            )
        else:
            sealed = self._keys.seal(self.row, value.data)
            await self.store.transact(
                partial(self.set, revision=_new_revision(), sealed=sealed, lease=0)
            )
        self.is_stored = True

    async def release(self) -> None:
        await self.renew(0)


def _new_revision() -> str:
    return os.urandom(8).hex()
