"""Run work that one worker has claimed in the store, to its end even if its request is cancelled.

While it runs, its row's `deadline` is a lease that keeps being renewed. A row whose lease has ended
therefore belongs to a process that died, or that has lost the store.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractContextManager, suppress
from typing import Any, TypeVar

from ..capacity.memory import RESERVATION
from ..errors import Refusal
from .lease import Lease
from .store import RETRY_SECONDS, StoreUnavailable

T = TypeVar("T")

logger = logging.getLogger("toolnexus.store")


class Claims:
    def __init__(self, lease_seconds: float) -> None:
        self._lease_seconds = lease_seconds
        self._tasks: set[asyncio.Task[Any]] = set()
        self._draining = False

    async def once(
        self, claim: Lease[T], work: Callable[[], Awaitable[T]], slot: AbstractContextManager[None]
    ) -> T | None:
        """The value of `work`, or None if another has the claim. `slot` is held until it ends."""
        return await asyncio.shield(self.start(self._claimed(claim, work, slot)))

    async def record(self, write: Callable[[], Awaitable[object]]) -> None:
        """Write an outcome, or retry in the background, so that the caller still gets its result."""
        try:
            await write()
        except StoreUnavailable:
            self.start(self._keep_trying(write))

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Run `work` as a task that `drain` waits for."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._forget)
        return task

    async def drain(self) -> None:
        self._draining = True
        try:
            while self._tasks:
                await asyncio.wait(self._tasks)
        finally:
            self._draining = False

    async def _claimed(
        self, claim: Lease[T], work: Callable[[], Awaitable[T]], slot: AbstractContextManager[None]
    ) -> T | None:
        with slot, RESERVATION.get():
            if not await claim.take(time.time() + self._lease_seconds):
                return None
            heartbeat = asyncio.create_task(self._beat(claim))
            try:
                value = await work()
            except Refusal:
                heartbeat.cancel()
                await self.record(claim.release)
                raise
            finally:
                heartbeat.cancel()
            await self.record(lambda: claim.finish(value))
            return value

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        # Its caller may have left, and a refusal that nobody reads is no fault to log.
        error = None if task.cancelled() else task.exception()
        if error is not None and not isinstance(error, Refusal):
            logger.error("Claimed work failed.", exc_info=error)

    async def _beat(self, claim: Lease[Any]) -> None:
        while True:
            await asyncio.sleep(self._lease_seconds / 3)
            with suppress(StoreUnavailable):
                await claim.renew(time.time() + self._lease_seconds)

    async def _keep_trying(self, write: Callable[[], Awaitable[object]]) -> None:
        while True:
            await asyncio.sleep(RETRY_SECONDS)
            with suppress(StoreUnavailable):
                await write()
                return
            if self._draining:
                logger.warning(
                    "The outcome of a call could not be stored. It will read as unknown."
                )
                return
