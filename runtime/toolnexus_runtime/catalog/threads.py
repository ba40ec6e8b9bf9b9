"""Where search and descriptions are worked out, so that the event loop goes on meanwhile."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

T = TypeVar("T")

# Not the loop's own pool, where a queue of searches would hold up every look-up of a host's name.
# More threads would only give the loop more rivals for the GIL.
_POOL = ThreadPoolExecutor(2, "toolnexus-catalog")


async def in_thread(work: Callable[[], T]) -> T:
    return await asyncio.wrap_future(_POOL.submit(work))


class Once(Generic[T]):
    """A value that is made when first needed, by whichever thread needs it first.

    `cached_property` will not do: in Python 3.11 all instances wait on one lock.
    """

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._claim = threading.Lock()
        self._value: Future[T] = Future()
        # So that a caller who gives up waiting cannot cancel it for the others.
        self._value.set_running_or_notify_cancel()

    @property
    def is_made(self) -> bool:
        return self._value.done()

    def get(self) -> T:
        if self._claim.acquire(blocking=False):
            self._run()
        return self._value.result()

    def start(self) -> None:
        """Begin to make it, in a thread of its own."""
        if self._claim.acquire(blocking=False):
            threading.Thread(target=self._run, name="toolnexus-catalog-once").start()

    async def wait(self) -> T:
        """Like `get`, but neither the event loop nor a thread of the pool waits."""
        self.start()
        return self._value.result() if self.is_made else await asyncio.wrap_future(self._value)

    def _run(self) -> None:
        try:
            self._value.set_result(self._make())
        except BaseException as error:  # noqa: BLE001
            self._value.set_exception(error)
