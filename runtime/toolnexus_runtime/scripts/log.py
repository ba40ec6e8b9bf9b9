"""The log of a script's calls, from which it is replayed."""

import json
import time
from collections.abc import Container
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from ..capacity import slices
from ..gateway.limits import Limits
from ..results.at_rest import opened, sealed
from ..storage.store import Store, Transaction

_INSERT = "INSERT INTO toolnexus_script_calls VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id)"
# A server that stood still for longer than its lease must not go on when it wakes.
_BEGIN = """INSERT INTO toolnexus_script_calls SELECT ?, ?, ?, ?, ?, ?
    FROM toolnexus_script_runs WHERE id = ? AND owner = ? ON CONFLICT (id) DO NOTHING"""
# How the ending of a call begins that a reviewer denied.
DENIED = "A reviewer denied"
_SUCCESSES = ("ok", "withheld", "unfollowed")
# How each kind of ending is told, if the write took effect or may have.
EFFECTS = {
    **dict.fromkeys(("ok", "withheld"), "done"),
    **dict.fromkeys(("accepted", "unfollowed"), "accepted"),
    "half-done": "failed after it had written",
    "unknown": "outcome unknown",
}


class LoggedCall(NamedTuple):
    """A call that a script made.

    `digest` stands for all that the script passed. `summary` names the call for a person.
    """

    digest: str
    summary: str
    is_write: bool


@dataclass(slots=True)
class CallEnding:
    """How a call ended.

    kind: "ok", "refused", "failed" or "unknown". "withheld" succeeded but gives the script no
        value, and "half-done" is a custom tool that failed after it had written. The text of
        "accepted" is the id of the operation that the script waits for. "unfollowed" gives the
        script the reply of an API that accepted the work, whose end is not known.
    was_sent: false if the call certainly did nothing.
    shortfall: why the list that the script was given is not whole.
    has_more: it is a single page, and the API says that another follows.
    """

    kind: str
    text: str
    was_sent: bool = False
    notes: list[str] = field(default_factory=list)
    shortfall: str | None = None
    has_more: bool = False
    is_sensitive: bool = False


@dataclass(slots=True)
class Entry:
    """A call and how it ended. Without an ending, the call was about to be sent."""

    request: LoggedCall
    reply: CallEnding | None = None


class ScriptLog:
    """Writes are stored as they are made. The rest stays in memory until the script first pauses."""

    def __init__(
        self, store: Store, script_id: str, limits: Limits, holder: tuple[str, ...] = ()
    ) -> None:
        """`holder` is the id and the owner of the claim under which a paused script goes on."""
        self._store = store
        self._script_id = script_id
        self._lifetime = (
            2 * limits.approval_seconds + limits.max_wait_seconds + limits.retention_seconds
        )
        self._is_stored = False
        self._holder = holder
        self.entries: dict[int, Entry] = {}

    async def load(self) -> None:
        def read(transaction: Transaction) -> dict[int, Entry]:
            sql = "SELECT number, request, reply FROM toolnexus_script_calls WHERE script = ?"
            return {
                number: Entry(
                    LoggedCall(*json.loads(request)),
                    reply and CallEnding(**slices.loads(opened(self._script_id, reply))),
                )
                for number, request, reply in transaction.execute(sql, self._script_id).rows
            }

        self.entries, self._is_stored = await self._store.read(read), True

    async def begin(self, number: int, request: LoggedCall) -> bool:
        """Note a write before it is sent. False if another process has taken the script on."""
        mark = self._row(number, Entry(request))
        reply = await self._store.execute(
            _BEGIN if self._holder else f"{_INSERT} DO NOTHING",
            *(*mark, *self._holder),
            undo=lambda transaction: transaction.execute(
                "DELETE FROM toolnexus_script_calls WHERE id = ? AND deadline = ?", mark[0], mark[3]
            ),
        )
        if reply.changed:
            self.entries[number] = Entry(request)
        return bool(reply.changed)

    async def end(self, number: int, request: LoggedCall, reply: CallEnding) -> None:
        entry = Entry(request, reply)
        is_begun, self.entries[number] = number in self.entries, entry
        if not self._is_stored:
            # Nobody can replay it yet, so only how the write ended is of use.
            entry = Entry(request, CallEnding(reply.kind, "", reply.was_sent))
        if self._is_stored or is_begun:
            await self._store.write_eventually(
                lambda transaction: self._write({number: entry}, transaction)
            )

    async def forget(self, number: int) -> None:
        """The write was not sent after all."""
        if self.entries.pop(number, None):
            sql, row_id = "DELETE FROM toolnexus_script_calls WHERE id = ?", self._id(number)
            await self._store.write_eventually(lambda transaction: transaction.execute(sql, row_id))

    async def save(self) -> None:
        """Make sure that all of it outlives the approval that is about to be asked for."""

        def write(transaction: Transaction) -> None:
            sql = "UPDATE toolnexus_script_calls SET deadline = ? WHERE script = ?"
            transaction.execute(sql, time.time() + self._lifetime, self._script_id)
            self._write({} if self._is_stored else self.entries, transaction)

        await self._store.transact(write)

    def writes(self) -> list[str]:
        """Each write that took effect or may have, with which of the two."""
        return [
            f"{entry.request.summary}: {EFFECTS[entry.reply.kind if entry.reply else 'unknown']}"
            for _, entry in sorted(self.entries.items())
            if entry.request.is_write and (entry.reply is None or entry.reply.kind in EFFECTS)
        ]

    def has_unfollowed_write(self) -> bool:
        return any(one.reply and one.reply.kind == "unfollowed" for one in self.entries.values())

    def failed_writes(self) -> int:
        """How many writes failed in a way that does not rule out an effect, as with a 500."""
        replies = (entry.reply for entry in self.entries.values() if entry.request.is_write)
        return sum(bool(reply and reply.kind == "failed" and reply.was_sent) for reply in replies)

    def unsuccessful_writes(self, ignored: Container[int]) -> int:
        """Count the writes that failed or were refused, apart from those with these numbers."""
        return sum(
            entry.request.is_write and not (entry.reply and entry.reply.kind in _SUCCESSES)
            for number, entry in self.entries.items()
            if number not in ignored
        )

    def shortfalls(self) -> list[str]:
        """Each list of which the script was given only a part."""
        found, latest = [], {}
        for _, entry in sorted(self.entries.items()):
            if entry.reply and entry.reply.kind == "ok":
                latest[entry.request.summary.partition(" ")[0]] = entry.reply.has_more
                if entry.reply.shortfall:
                    found.append(f"{entry.request.summary}: {entry.reply.shortfall}")
        return found + [
            f"{tool}: This is not all: more pages follow the last one that the script read."
            for tool, has_more in latest.items()
            if has_more
        ]

    def _write(self, entries: dict[int, Entry], transaction: Transaction) -> None:
        for number, entry in entries.items():
            row = self._row(number, entry)
            transaction.execute(f"{_INSERT} DO UPDATE SET reply = excluded.reply", *row)

    def _id(self, number: int) -> str:
        return f"{self._script_id}/{number}"

    def _row(self, number: int, entry: Entry) -> tuple[object, ...]:
        reply = entry.reply and slices.dumps(asdict(entry.reply))
        if reply and entry.reply and entry.reply.is_sensitive:
            reply = sealed(self._script_id, reply)
        deadline = time.time() + self._lifetime
        return self._id(number), self._script_id, number, deadline, json.dumps(entry.request), reply
