"""Timers that are set only once a call has lasted a while, so that a quick call pays for none."""

import asyncio
from contextvars import Context
from typing import Any, ClassVar, Protocol, cast

# Most calls end sooner.
_QUICK_SECONDS = 0.1
_FAR_SECONDS = 5 * _QUICK_SECONDS


class Startable(Protocol):
    def start(self) -> None: ...


def started_if_slow(loop: asyncio.AbstractEventLoop) -> set[Startable]:
    """Return a set to join. Whatever is still in it after 0.1 to 0.2 s is started."""
    batch = _Batch.open
    if batch is None or batch.loop is not loop:
        batch = _Batch.open = _Batch(loop)
    return batch.members


class _Batch:
    """The calls that begin at about the same time, and so share one timer."""

    open: ClassVar["_Batch | None"] = None

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.members: set[Startable] = set()
        loop.call_later(_QUICK_SECONDS, self._close, context=Context())

    def _close(self) -> None:
        if _Batch.open is self:
            _Batch.open = None
        self.loop.call_later(_QUICK_SECONDS, self._start_all)

    def _start_all(self) -> None:
        for member in list(self.members):
            member.start()


class Deadline:
    """Like `asyncio.timeout`, whose timer costs a twentieth of a whole call."""

    _due: set[Startable] | None = None
    _timer: asyncio.Handle | None = None
    _has_passed = False

    def __init__(self, loop: asyncio.AbstractEventLoop, seconds: float) -> None:
        self._loop, self._seconds = loop, seconds

    def __enter__(self) -> None:
        loop, seconds = self._loop, self._seconds
        self._when = loop.time() + seconds
        self._task = cast("asyncio.Task[Any]", asyncio.current_task(loop))
        self._cancellations = self._task.cancelling()
        if seconds > _FAR_SECONDS:
            self._due = started_if_slow(loop)
            self._due.add(self)
        elif seconds > 0:
            self.start()
        else:
            self._timer = loop.call_soon(self.expire)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._due is not None:
            self._due.remove(self)
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None
        is_ours_alone = self._has_passed and self._task.uncancel() <= self._cancellations
        if is_ours_alone and kind is asyncio.CancelledError:
            raise TimeoutError from error

    def start(self) -> None:
        self._timer = self._loop.call_at(self._when, self.expire)

    def expire(self) -> None:
        self._has_passed = True
        self._task.cancel()
