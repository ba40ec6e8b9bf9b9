"""List, search and count approvals by their summaries, in short steps that hold up nothing."""

import hashlib
import json
import logging
import time
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeVar

from ..gateway.call import Charge
from ..storage.store import Transaction
from .record import STATUSES, Approval
from .rows import STATUS, WITH_SUMMARIES, marks, read_approval
from .store import ApprovalStore
from .summaries import Summary, search_terms, summary_row, write_summary

T = TypeVar("T")

ORDERS = ("created", "updated")

_ROWS_PER_STEP = 500
_SECONDS_PER_STEP = 0.03
# Longer words are read one record at a time.
_SHORT_WORDS = 4096

logger = logging.getLogger("toolnexus.store")


class Place(NamedTuple):
    """Where a record stands in a list. Its id orders records of the same time."""

    time: float
    id: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Query:
    """An empty filter lets everything through. Every word of `text` must occur."""

    statuses: Sequence[str] = ()
    outcomes: Sequence[str] = ()
    callers: Sequence[str] = ()
    tools: Sequence[str] = ()
    ids: Sequence[str] = ()
    text: str = ""
    order: str = "created"
    after: Place | None = None

    def place_of(self, summary: Summary) -> Place:
        is_by_update = self.order == "updated"
        return Place(summary.updated_at if is_by_update else summary.created_at, summary.id)


class Totals(NamedTuple):
    """`revision` changes whenever a record comes, goes or changes its status."""

    counts: dict[str, int]
    revision: str


class _Row(NamedTuple):
    """From `changed_at` on it is the summary's, and None for a record that has none."""

    place: float
    id: str
    status: str
    caller: str
    created_at: float
    deadline: float
    changed_at: float | None
    outcome: str | None
    progress: str | None
    facts: str | None
    words: bytes | None


class Inbox:
    """`owner` is the one caller whose records may be seen, or None for a reviewer."""

    def __init__(self, records: ApprovalStore, owner: str | None = None) -> None:
        self._records = records
        self._store = records.store
        self._owner = owner

    async def find(self, query: Query, limit: int) -> list[Summary]:
        """The latest first."""
        found: list[Summary] = []
        is_sifted = query.text or query.tools or query.outcomes
        async for rows, now in self._steps(query, _ROWS_PER_STEP if is_sifted else limit):
            summaries = (_summary(row, now) for row in await self._matching(rows, query.text))
            found += [
                one
                for one in summaries
                if (not query.tools or one.tool in query.tools)
                and (not query.outcomes or one.outcome in query.outcomes)
            ]
            if len(found) >= limit:
                break
        return found[:limit]

    async def record(self, summary: Summary) -> Approval | None:
        """All of a listed approval but its result."""
        return await self._records.get(summary.id, with_result=False)

    async def totals(self) -> Totals:
        conditions, values = self._conditions(Query(), 0)
        reply = await self._store.execute(
            f"""SELECT {STATUS}, count(*), min(deadline), max(deadline)
            FROM toolnexus_approvals a WHERE {conditions} GROUP BY 1 ORDER BY 1""",
            *(time.time(), *values),
        )
        counts = dict.fromkeys(STATUSES, 0) | {status: count for status, count, *_ in reply.rows}
        return Totals(counts, hashlib.sha256(repr(reply.rows).encode()).hexdigest())

    async def catch_up(self) -> None:
        """Summarise what an earlier version stored, so that the first search need not."""
        reply = await self._store.execute(
            """SELECT (SELECT count(*) FROM toolnexus_approvals)
                - (SELECT count(*) FROM toolnexus_summaries)"""
        )
        if reply.rows[0][0] > 0:
            async for _ in self._steps(Query(), _ROWS_PER_STEP):
                pass

    async def _steps(self, query: Query, size: int) -> AsyncIterator[tuple[list[_Row], float]]:
        """The rows that pass the filters which need no summary, each with its summary."""
        now = time.time()
        while rows := await self._store.read(partial(self._select, query, size, now)):
            if lacking := [row.id for row in rows if row.facts is None]:
                async for summaries in self._for_each(lacking, _summarised):
                    await self._store.transact(partial(_write_all, summaries))
                rows = await self._store.read(partial(self._select, query, size, now))
            yield [row for row in rows if row.facts is not None], now
            if len(rows) < size:
                return
            query = replace(query, after=Place(rows[-1].place, rows[-1].id))

    def _select(self, query: Query, size: int, now: float, transaction: Transaction) -> list[_Row]:
        conditions, values = self._conditions(query, now)
        words = f"CASE WHEN s.size <= {_SHORT_WORDS} THEN s.words END" if query.text else "NULL"

        def by(place: str, condition: str = "1 = 1", *more: object) -> list[_Row]:
            if query.after:
                condition += f" AND {place} <= ? AND ({place} < ? OR a.id < ?)"
                more = (*more, query.after.time, *query.after)
            reply = transaction.execute(
                f"""SELECT {place}, a.id, {STATUS}, a.caller, a.created_at, a.deadline,
                    s.changed_at, s.outcome, s.progress, s.facts, {words}
                FROM {WITH_SUMMARIES} WHERE {conditions} AND {condition}
                ORDER BY 1 DESC, 2 DESC LIMIT ?""",
                *(now, *values, *more, size),
            )
            return [_Row(*row) for row in reply.rows]

        if query.order == "created":
            return by("a.created_at")
        # A deadline that has passed is the latest event, so an index orders all but the open ones.
        closed = by("a.deadline", "a.deadline <= ?", now)
        still_open = by("coalesce(s.changed_at, a.created_at)", "a.deadline > ?", now)
        return sorted(closed + still_open, key=lambda row: row[:2], reverse=True)[:size]

    def _conditions(self, query: Query, now: float) -> tuple[str, list[object]]:
        conditions: list[str] = ["a.deadline > ?"]
        values: list[object] = [self._records.oldest]
        if query.statuses:
            conditions.append(f"{STATUS} IN ({marks(query.statuses)})")
            values += [now, *query.statuses]
        own = [] if self._owner is None else [self._owner]
        for column, allowed in (("caller", own), ("caller", query.callers), ("id", query.ids)):
            if allowed:
                conditions.append(f"a.{column} IN ({marks(allowed)})")
                values += allowed
        return " AND ".join(conditions), values

    async def _matching(self, rows: list[_Row], text: str) -> list[_Row]:
        if not (terms := search_terms(text)):
            return rows

        def has_terms(words: bytes) -> bool:
            return all(term in words for term in terms)

        def if_found(transaction: Transaction, approval_id: str) -> str | None:
            sql = "SELECT words FROM toolnexus_summaries WHERE id = ?"
            stored = transaction.execute(sql, approval_id).rows
            return approval_id if stored and has_terms(stored[0][0]) else None

        found = {row.id for row in rows if row.words is not None and has_terms(row.words)}
        async for ids in self._for_each([row.id for row in rows if row.words is None], if_found):
            found.update(ids)
        return [row for row in rows if row.id in found]

    async def _for_each(
        self, ids: list[str], work: Callable[[Transaction, str], T | None]
    ) -> AsyncIterator[list[T]]:
        """What `work` gives for each id. Records differ in size, so a step is measured in time."""
        waiting = ids[::-1]

        def step(transaction: Transaction) -> list[T]:
            values, stop_at = [], time.monotonic() + _SECONDS_PER_STEP
            while waiting and time.monotonic() < stop_at:
                values.append(work(transaction, waiting.pop()))
            return [value for value in values if value is not None]

        while waiting:
            yield await self._store.read(step)


def _summarised(transaction: Transaction, approval_id: str) -> tuple[object, ...] | None:
    try:
        # As it was written, before any deadline had passed.
        approval = read_approval(transaction, approval_id, now=0, oldest=0, with_result=True)
    except (ValueError, KeyError, TypeError):
        logger.warning("The stored approval %s cannot be read, so it is not listed.", approval_id)
        return None
    return summary_row(approval) if approval else None


def _write_all(summaries: list[tuple[object, ...]], transaction: Transaction) -> None:
    for summary in summaries:
        write_summary(transaction, summary)


def _summary(row: _Row, now: float) -> Summary:
    assert row.facts and row.progress and row.changed_at is not None
    facts = json.loads(row.facts)
    facts["charges"] = [Charge(*charge) for charge in facts["charges"]]
    return Summary(
        id=row.id,
        status=row.status,
        caller=row.caller,
        created_at=row.created_at,
        deadline=row.deadline,
        updated_at=row.deadline if row.deadline <= now else row.changed_at,
        outcome="unknown" if row.status == "unknown" else row.outcome,
        **facts,
        **json.loads(row.progress),
    )
