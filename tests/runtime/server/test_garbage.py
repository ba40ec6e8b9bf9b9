"""A server collects cycles seldom, so a call that leaves one makes its memory creep."""

import asyncio
import gc
import weakref

import pytest

from toolnexus_runtime.server.wire import LOOP, DisconnectWatch


@pytest.fixture
def no_collections():
    gc.disable()
    yield
    gc.enable()


@pytest.mark.anyio
async def test_a_call_whose_connection_was_watched_is_freed_at_once(no_collections):
    is_watched = asyncio.Event()

    async def receive():
        is_watched.set()
        await asyncio.Future()

    request, others = weakref.ref(receive), asyncio.all_tasks()
    with DisconnectWatch({LOOP: asyncio.get_running_loop()}, receive):
        await is_watched.wait()
    del receive
    await asyncio.wait(asyncio.all_tasks() - others)
    await asyncio.sleep(0)
    assert request() is None
