"""Changes in the store, each for its caller, for a while and within a quota."""

import asyncio
import math
import re
import time
from collections.abc import Sequence
from dataclasses import fields
from functools import partial
from typing import Any

from ..capacity.memory import RESERVATION
from ..capacity.offload import in_thread, offload, work_on
from ..errors import Refusal
from ..gateway.limits import Limits
from ..storage.sealing import Keyring, own_keys
from ..storage.store import Store, StoreUnavailable, Transaction
from ..storage.sweeping import sweep
from ..tools.result import ToolResult
from .change import Change, Details, Summary

ID = re.compile(r"chg_[0-9a-f]{24}")

# A write that needs no approval must not wait long for a store that hangs.
_TIMEOUT_SECONDS = 2
_MOST_TERMS = 20
_ROWS_PER_STEP = 1000
_SELECT = """SELECT c.id, c.caller, c.tool, c.outcome, c.created_at, c.batch, c.undoes, u.id,
    c.summary, {} FROM toolnexus_changes c LEFT JOIN toolnexus_changes u ON u.claim = c.id
    WHERE c.deadline > ? AND (c.created_at, c.id) < (?, ?) AND {}
    ORDER BY c.created_at DESC, c.id DESC LIMIT ?"""
_COLUMNS = ("id", "caller", "tool", "outcome", "created_at", "batch", "undoes", "undone_by")
_NO_KEY = "It was sealed with a key that this process does not have."
_ALL = 1_000_000


class ChangeStore:
    def __init__(self, store: Store, limits: Limits) -> None:
        self._store = store
        self._limits = limits

    async def begin(self, change: Change) -> bool:
        """Note a write before it is sent. False if it undoes what another write has claimed.

        Raises `StoreUnavailable`. Only an undo waits for the disk, since it must not be repeated.
        """
        sealed = await _sealed(change)

        def insert(transaction: Transaction) -> bool:
            reply = transaction.execute(
                """INSERT INTO toolnexus_changes (id, caller, tool, outcome, created_at, deadline,
                    batch, undoes, claim, summary, details)
                VALUES (?, ?, ?, 'unknown', ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING""",
                *(change.id, change.caller, change.tool, change.created_at),
                change.created_at + self._limits.change_seconds,
                *(change.batch, change.undoes, change.undoes, *sealed),
            )
            return reply.changed == 1

        try:
            async with asyncio.timeout(None if change.undoes else _TIMEOUT_SECONDS):
                return await self._store.transact(
                    insert, undo=lambda t: _delete(t, change), durable=bool(change.undoes)
                )
        except TimeoutError:
            raise StoreUnavailable("The store does not answer.") from None

    async def finish(self, change: Change, *, did_nothing: bool) -> None:
        """Write its outcome, now or once the store is back. Its caller's oldest make room."""
        sealed = await _sealed(change)

        def update(transaction: Transaction) -> None:
            latest = "SELECT max(upto) FROM toolnexus_changes WHERE caller = ?"
            upto = transaction.execute(latest, change.caller).rows[0][0] or 0
            upto += sum(map(len, sealed))
            transaction.execute(
                """UPDATE toolnexus_changes SET outcome = ?, claim = ?, upto = ?, summary = ?,
                    details = ? WHERE id = ?""",
                *(change.outcome, None if did_nothing else change.undoes, upto, *sealed, change.id),
            )
            if (start := upto - self._limits.change_quota_bytes) > 0:
                sql = "DELETE FROM toolnexus_changes WHERE caller = ? AND upto <= ?"
                transaction.execute(sql, change.caller, start)

        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                await self._store.transact(update, lock=f"changes {change.caller}", durable=False)
        except (StoreUnavailable, TimeoutError):
            self._store.write_first(update)

    async def settle(self, result: ToolResult) -> None:
        """Give an accepted write the outcome of its operation, whose final result this is."""
        if result.change_id and not result.is_accepted:
            sql = "UPDATE toolnexus_changes SET outcome = ? WHERE id = ? AND outcome = 'accepted'"
            values = "failed" if result.is_error else "succeeded", result.change_id
            await self._store.write_eventually(lambda within: within.execute(sql, *values))

    async def forget(self, change: Change) -> None:
        """Delete the record of a write that was not sent after all."""
        await self._store.write_eventually(lambda transaction: _delete(transaction, change))

    async def get(self, change_id: str, owner: str | None) -> list[Change]:
        """The change with this id, or those of the batch with it, newest first and in full."""
        found = []
        if ID.fullmatch(change_id):
            found = await self._select("(c.id = ? OR c.batch = ?)", [change_id] * 2, owner, True)
        if not found:
            raise Refusal(
                "change-not-found",
                "No change has that id. One is kept for a while (change_seconds), or until newer "
                "ones fill its caller's quota.",
            )
        return found

    async def find(
        self,
        owner: str | None,
        *,
        words: str = "",
        batch: str | None = None,
        before: str | None = None,
        limit: int = _ALL,
    ) -> list[Change]:
        """Summaries, newest first. `before` is the id of the last change of an earlier page."""
        where, values = ["1 = 1"], []
        if any(one is not None and not ID.fullmatch(one) for one in (batch, before)):
            raise Refusal("bad-request", "A change's id is 'chg_' and 24 hexadecimal digits.")
        if batch:
            where.append("c.batch = ?")
            values.append(batch)
        if before:
            last = "SELECT created_at, id FROM toolnexus_changes WHERE id = ?"
            where.append(f"(c.created_at, c.id) < ({last})")
            values.append(before)
        terms = words.casefold().split()[:_MOST_TERMS]
        return await self._select(" AND ".join(where), values, owner, False, limit, terms)

    async def sweep(self) -> None:
        await sweep(self._store, "toolnexus_changes", time.time())

    async def _select(
        self,
        where: str,
        values: list[str],
        owner: str | None,
        in_full: bool,
        limit: int = _ALL,
        terms: Sequence[str] = (),
    ) -> list[Change]:
        """Read changes. A search decrypts summaries in steps, as any stored word could be a secret."""
        if owner is not None:
            # As an expression, or SQLite would take the quota's index and sort all the caller's rows.
            where, values = f"{where} AND c.caller || '' = ?", [*values, owner]
        sql = _SELECT.format("c.details" if in_full else "NULL", where)
        step, keys = _ROWS_PER_STEP if terms else limit, own_keys()

        def matching(rows: list[Any]) -> list[Any]:
            return [row for row in rows if _opened(row, keys).has_words(terms, owner is None)]

        found: list[Any] = []
        last = math.inf, ""
        while len(found) < limit:
            rows = (await self._store.execute(sql, time.time(), *last, *values, step)).rows
            found += await in_thread(matching, rows) if terms else rows
            if len(rows) < step:
                break
            last = rows[-1][_COLUMNS.index("created_at")], rows[-1][0]
        size = sum(len(row[-2]) + len(row[-1] or b"") for row in found[:limit])
        RESERVATION.get().take_payload(size)
        return await offload(size, lambda: [_opened(row, keys) for row in found[:limit]])


def _delete(transaction: Transaction, change: Change) -> None:
    transaction.execute("DELETE FROM toolnexus_changes WHERE id = ?", change.id)


async def _sealed(change: Change) -> tuple[bytes, bytes]:
    seal = partial(own_keys().seal_json, change.id)
    summary, details = (
        {field.name: getattr(part, field.name) for field in fields(part)}
        for part in (change.summary, change.details)
    )
    return seal(summary), await offload(work_on(details), seal, details)


def _opened(row: Sequence[Any], keys: Keyring) -> Change:
    change = Change(**dict(zip(_COLUMNS, row, strict=False)))
    summary, details = (part and keys.open_json(change.id, part) for part in row[-2:])
    change.summary = Summary(undo_note=_NO_KEY) if summary is None else Summary(**summary)
    if details:
        change.details = Details(**details)
    return change
