"""Where search and descriptions are worked out, so that the event loop goes on meanwhile.

The generator imports the catalog too, so asyncio and its kin load only when they are used.
"""

import threading
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Executor

T = TypeVar("T")

# More would only give the event loop more rivals for the GIL.
_THREADS = 2


@cache
def _pool() -> "Executor":
    """Not the loop's own, where a queue of searches would hold up the look-up of a host's name."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(_THREADS, "toolnexus-catalog")


async def in_thread(work: Callable[[], T]) -> T:
    import asyncio

    return await asyncio.wrap_future(_pool().submit(work))


class Once(Generic[T]):
    """A value that is made when first needed, by whichever thread needs it first.

    `cached_property` will not do: in Python 3.11 all instances wait on one lock.
    """

    def __init__(self, make: Callable[[], T]) -> None:
        from concurrent.futures import Future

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
        import asyncio

        self.start()
        return self._value.result() if self.is_made else await asyncio.wrap_future(self._value)

    def _run(self) -> None:
        try:
            self._value.set_result(self._make())
        except BaseException as error:  # noqa: BLE001
            self._value.set_exception(error)
