"""Work that has been claimed in the store runs to its end, whatever becomes of its request."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from .store import StoreUnavailable

T = TypeVar("T")
Write = Callable[[], Awaitable[object]]

_RETRY_SECONDS = 1

_log = logging.getLogger("toolnexus.store")


class DurableWork:
    def __init__(self, lease_seconds: float) -> None:
        self._lease_seconds = lease_seconds
        self._tasks: set[asyncio.Task[Any]] = set()
        self._draining = False

    async def complete(self, work: Coroutine[Any, Any, T]) -> T:
        """Await `work`. If the one who waits is cancelled, the work goes on."""
        return await asyncio.shield(self._start(work))

    @asynccontextmanager
    async def leased(self, renew: Write) -> AsyncIterator[None]:
        """Keep showing the store that this process lives, so that a crash can be told apart."""
        heartbeat = asyncio.create_task(self._beat(renew))
        try:
            yield
        finally:
            heartbeat.cancel()

    async def record(self, write: Write) -> None:
        """Write an outcome. A store that is down must not cost the caller a result that we hold."""
        try:
            await write()
        except StoreUnavailable:
            self._start(self._keep_trying(write))

    async def drain(self) -> None:
        self._draining = True
        while self._tasks:
            await asyncio.wait(self._tasks)
        self._draining = False

    def _start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _beat(self, renew: Write) -> None:
        while True:
            await asyncio.sleep(self._lease_seconds / 3)
            with suppress(StoreUnavailable):
                await renew()

    async def _keep_trying(self, write: Write) -> None:
        while True:
            await asyncio.sleep(_RETRY_SECONDS)
            with suppress(StoreUnavailable):
                await write()
                return
            if self._draining:
                _log.warning("The outcome of a call could not be stored. It will read as unknown.")
                return
