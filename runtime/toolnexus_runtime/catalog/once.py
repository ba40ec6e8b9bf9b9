"""A value that takes long to make, so that the event loop must go on meanwhile.

The generator imports the catalog too, so asyncio and its kin load only when they are used.
"""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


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
