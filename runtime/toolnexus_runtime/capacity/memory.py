"""One budget for the bytes of requests, replies and unread answers that a worker has in memory.

Each request has a `MemoryReservation`, found through `RESERVATION`, which it frees when it ends.
"""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Self

from ..errors import Refusal

# The kinds of refusal that are for want of room.
BUSY_KINDS = ("too-many-calls", "overloaded")
# A payload of up to this size is not counted: the limits on calls and connections bound those.
SMALL_BYTES = 128 * 1024
# A payload exists about this many times over: as it came, as text, and as it is sent on or stored.
COPIES = 4

_WAIT_SECONDS = 0.05


def parsed_size(text: bytes) -> int:
    """About how much memory the lists, objects and values of this JSON take, beside its text."""
    return 56 * text.count(b",") + 64 * text.count(b"[") + 160 * text.count(b"{")


class ByteBudget:
    def __init__(self, most: int) -> None:
        self.most = most
        self.total = 0
        self.by_caller: Counter[str | None] = Counter()
        # The one request that may go beyond the limits, so that those which wait cannot all be stuck.
        self.overdrawn: MemoryReservation | None = None
        # A plain function may call an API from an event loop in its own thread.
        self.lock = threading.RLock()

    def check(self, caller: str | None, more: int, own: int) -> None:
        """Raise `Refusal` if `more` bytes would pass a limit.

        `own` is what the asking call holds. By itself it may go beyond the limits.
        """
        callers = self.by_caller[caller]
        if callers > own and callers + more > self.most / 2:
            message = "Your calls in flight hold too much data (half of max_bytes_in_flight)."
            raise Refusal("too-many-calls", f"{message} Try again shortly.")
        if self.total > own and self.total + more > self.most:
            message = "The server's calls in flight hold too much data (max_bytes_in_flight)."
            raise Refusal("overloaded", f"{message} Try again shortly.")


@dataclass(slots=True, eq=False, repr=False)
class MemoryReservation:
    """The bytes that one request has in memory, counted while it is entered.

    Work that outlives its request enters it too.

    waits_for_memory: its call cannot simply be made again, so a reply waits for room.
    may_have_written: a tool that does not only read has been started for it.
    """

    _budget: ByteBudget | None
    caller: str | None
    _outer: "MemoryReservation | None" = None
    _users: int = 0
    size: int = 0
    waits_for_memory: bool = False
    may_have_written: bool = False

    def __enter__(self) -> Self:
        self._users += 1
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._users -= 1
        budget = self._budget
        if not self._users and budget and (self.size or budget.overdrawn is self):
            self.add(0)

    def inner(self) -> "MemoryReservation":
        """Return a reservation for an inner call, which is freed as soon as that call ends."""
        return MemoryReservation(self._budget, self.caller, self)

    def note_write(self) -> None:
        self._root().may_have_written = True

    def take(self, size: int) -> None:
        """Reserve `size` bytes. Raises `Refusal` if there is no room."""
        if self._budget is not None and self._users:
            if self._budget.overdrawn is not self._root():
                self._budget.check(self.caller, size, self._with_outer())
            self.add(size)

    def take_payload(self, size: int) -> None:
        """Like `take`, for a payload of `size` bytes and its copies, unless it is small."""
        if size > SMALL_BYTES:
            self.take(size * COPIES)

    async def make_room(self, size: int) -> None:
        """Like `take`, but waits for room if `waits_for_memory` is set."""
        import asyncio

        while self._budget is not None:
            try:
                return self.take(size)
            except Refusal:
                if not self.waits_for_memory:
                    raise
            if self._budget.overdrawn is None and self._root()._users:
                self._budget.overdrawn = self._root()
            else:
                await asyncio.sleep(_WAIT_SECONDS)

    def add(self, size: int) -> None:
        """Count what is in memory already, and can no longer be refused."""
        if (budget := self._budget) is None:
            return
        with budget.lock:
            self._change(budget, size)
            # Afterwards, since the reservation may be left while another thread is here.
            if not self._users:
                self._change(budget, -self.size)
                if budget.overdrawn is self:
                    budget.overdrawn = None

    @contextmanager
    def counting(self, size: int) -> Iterator[None]:
        """Count an inner call's result while it is worked on."""
        self.add(counted := size * COPIES if size > SMALL_BYTES else 0)
        try:
            yield
        finally:
            self.add(-counted)

    def _root(self) -> "MemoryReservation":
        return self._outer._root() if self._outer else self

    def _change(self, budget: ByteBudget, size: int) -> None:
        self.size += size
        budget.total += size
        budget.by_caller[self.caller] += size
        if not budget.by_caller[self.caller]:
            del budget.by_caller[self.caller]

    def _with_outer(self) -> int:
        return self.size + (self._outer._with_outer() if self._outer else 0)


# Outside a server's request nothing is counted.
_UNCOUNTED = MemoryReservation(None, None)
RESERVATION: ContextVar[MemoryReservation] = ContextVar("toolnexus.reservation", default=_UNCOUNTED)
