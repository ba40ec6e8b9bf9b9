"""Whole results in the store, each for its caller, for a while and within a quota.

They are compressed with isal, which writes zlib's format at a fraction of zlib's cost.
"""

import asyncio
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import NamedTuple

from isal import isal_zlib

from ..capacity.memory import RESERVATION
from ..capacity.offload import offload
from ..errors import Refusal
from ..storage.sealing import own_keys
from ..storage.store import Store, StoreUnavailable, Transaction
from ..storage.sweeping import sweep
from .at_rest import opened_bytes

# The model is waiting, and the cut result is worth more to it than the id.
_PATIENCE_SECONDS = 2
# A commit costs about as much as a call, so a batch stays open while results come this often.
_GATHER_SECONDS = 0.002
# Packing or unpacking is this much quicker than parsing.
_BYTES_PER_WORK = 8
# An old SQLite takes only 999 values in a statement.
_ROWS_AT_ONCE = 64
_IDS_AT_ONCE = 500
# No zlib stream starts like this.
_SEALED = b"\0"


class _Entry(NamedTuple):
    caller: str
    size: int
    packed: bytes


class StoredResults:
    """Values of one `kind` share a quota. Those of any kind but cut results reach the disk."""

    def __init__(self, store: Store, seconds: float, quota_bytes: int, kind: str = "") -> None:
        self._is_durable = bool(kind)
        self._account = f"\x1f{kind}" if kind else ""
        self._store = store
        self._seconds = seconds
        self._quota_bytes = quota_bytes
        self._batch: dict[str, _Entry] = {}
        self._writing: asyncio.Task[bool] | None = None

    async def keep(self, result_id: str, caller: str, text: str, *, seals: bool = False) -> bool:
        """Whether it is now stored. The caller's oldest results make room for it."""
        body = text.encode(errors="backslashreplace")
        if (size := len(body)) > self._quota_bytes:
            return False
        # Compressing costs far less than writing the pages that it saves.
        body = await offload(size // _BYTES_PER_WORK, isal_zlib.compress, body, 1)
        if seals:
            body = _SEALED + own_keys().seal_bytes(result_id, body)
        return await self._add({result_id: _Entry(caller + self._account, size, body)})

    async def keep_all(self, caller: str, bodies: Mapping[str, bytes]) -> bool:
        """Like `keep`, for bytes that are stored as they are, by their ids."""
        account = caller + self._account
        return await self._add({id: _Entry(account, len(one), one) for id, one in bodies.items()})

    async def read_all(
        self, ids: Collection[str], caller: str | None
    ) -> dict[str, tuple[str, bytes]]:
        """The caller and the body of those that exist. With no `caller`, they may be anyone's."""
        found, wanted = {}, list(ids)
        for at in range(0, len(wanted), _IDS_AT_ONCE):
            some = wanted[at : at + _IDS_AT_ONCE]
            reply = await self._store.execute(
                "SELECT id, caller, body FROM toolnexus_results "
                f"WHERE id IN ({', '.join('?' * len(some))}) AND deadline > ?",
                *(*some, time.time()),
            )
            for id, account, body in reply.rows:
                if caller is None or account == caller + self._account:
                    found[id] = account.removesuffix(self._account), body
        return found

    async def take_all(self, caller: str) -> list[bytes]:
        """Remove the caller's values and return them. Of several workers, one gets each."""
        sql = "SELECT id, body FROM toolnexus_results WHERE caller = ? ORDER BY upto"
        rows = (await self._store.execute(sql, caller + self._account)).rows
        delete = partial(self._store.execute, "DELETE FROM toolnexus_results WHERE id = ?")
        return [body for id, body in rows if (await delete(id)).changed]

    async def _add(self, entries: dict[str, _Entry]) -> bool:
        # Results that come while one batch is written share the next commit.
        if not self._batch or self._writing is None or self._writing.done():
            self._batch = {}
            self._writing = asyncio.create_task(self._write(self._batch, self._writing))
        self._batch |= entries
        return await asyncio.shield(self._writing)

    async def read(self, result_id: str, caller: str) -> str:
        sql = (
            "SELECT size, body FROM toolnexus_results WHERE id = ? AND caller = ? AND deadline > ?"
        )
        result_id = result_id if result_id.isascii() and result_id.isprintable() else ""
        reply = await self._store.execute(sql, result_id, caller, time.time())
        if not reply.rows:
            raise Refusal(
                "result-not-found",
                f"You have no result with that id. One is kept for {self._seconds:g} s, or until "
                "newer ones fill your quota. Call a read again, but do not repeat a write for this.",
            )
        size, body = reply.rows[0]
        RESERVATION.get().take_payload(size)
        if body.startswith(_SEALED):
            body = opened_bytes(result_id, body[len(_SEALED) :])
        return await offload(
            size // _BYTES_PER_WORK, lambda: str(isal_zlib.decompress(body), "utf-8")
        )

    async def sweep(self) -> None:
        await sweep(self._store, "toolnexus_results", time.time())

    async def _write(self, batch: dict[str, _Entry], earlier: asyncio.Task[bool] | None) -> bool:
        with suppress(TimeoutError, StoreUnavailable):
            async with asyncio.timeout(None if self._is_durable else _PATIENCE_SECONDS) as limit:
                if earlier is not None and not earlier.done():
                    was_stored = await asyncio.shield(earlier)
                    if was_stored and not self._is_durable:
                        # The store is only busy, so this batch gets as long as that one had.
                        limit.reschedule(asyncio.get_running_loop().time() + _PATIENCE_SECONDS)
                if not self._is_durable:
                    await _while_growing(batch)
                self._batch = {}
                insert = partial(self._insert, batch)
                await self._store.transact(insert, lock="results", durable=self._is_durable)
                return True
        return False

    def _insert(self, batch: dict[str, _Entry], transaction: Transaction) -> None:
        totals: dict[str, int] = {}
        deadline, rows = time.time() + self._seconds, []
        for result_id, (caller, size, packed) in batch.items():
            if caller not in totals:
                latest = "SELECT max(upto) FROM toolnexus_results WHERE caller = ?"
                totals[caller] = transaction.execute(latest, caller).rows[0][0] or 0
            totals[caller] += size
            rows.append((result_id, caller, totals[caller], size, deadline, packed))
        # Few statements, since each takes the GIL from the event loop several times.
        for at in range(0, len(rows), _ROWS_AT_ONCE):
            some = rows[at : at + _ROWS_AT_ONCE]
            places = ", ".join(["(?, ?, ?, ?, ?, ?)"] * len(some))
            # A replayed result has the id that it had before.
            transaction.execute(
                f"""INSERT INTO toolnexus_results VALUES {places}
                ON CONFLICT (id) DO UPDATE SET upto = excluded.upto, deadline = excluded.deadline,
                    size = excluded.size, body = excluded.body""",
                *chain.from_iterable(some),
            )
        for caller, total in totals.items():
            if (start := total - self._quota_bytes) > 0:
                transaction.execute(
                    """DELETE FROM toolnexus_results WHERE caller = ? AND upto <=
                    (SELECT min(upto) FROM toolnexus_results WHERE caller = ? AND upto >= ?)
                    AND upto - size < ?""",
                    *(caller, caller, start, start),
                )


async def _while_growing(batch: Collection[str]) -> None:
    seen = 0
    while seen < len(batch) < _ROWS_AT_ONCE:
        seen = len(batch)
        await asyncio.sleep(_GATHER_SECONDS)
