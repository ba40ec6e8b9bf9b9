"""Time a request out at an event, so that a slow machine cannot time it out too early."""

import asyncio
from contextlib import contextmanager

from toolnexus_runtime.capacity.timers import Deadline
from toolnexus_runtime.http import client

# Enough turns of the event loop for the client to read what is already in its socket.
_TURNS_TO_READ = 100


def time_out_when(monkeypatch, condition):
    """Each request's deadline passes once `condition()` holds, whatever its timeout is."""

    async def expire(deadline):
        while not condition():
            await asyncio.sleep(0.005)
        for _ in range(_TURNS_TO_READ):
            await asyncio.sleep(0)
        deadline.expire()

    @contextmanager
    def deadline_at_the_event(loop, seconds):
        with (deadline := Deadline(loop, 3600)):
            watcher = asyncio.create_task(expire(deadline))
            try:
                yield
            finally:
                watcher.cancel()

    monkeypatch.setattr(client, "Deadline", deadline_at_the_event)
