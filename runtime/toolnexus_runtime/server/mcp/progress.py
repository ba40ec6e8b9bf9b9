"""Progress notifications, for a client that sends a `progressToken` with its call."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from itertools import count
from typing import Any

from starlette.types import Message, Send

from ...gateway.progress import LISTENER
from ..wire import to_json

# The scope's key for the `EventStream` of a request that asks for progress.
STREAM = "toolnexus.progress"
# A call that ends sooner sends nothing, and no two notifications are closer together.
_QUIET_SECONDS = 0.5
# Hosts restart their timeout at each notification, so the last message is repeated.
_REPEAT_SECONDS = 5
_HEADERS = [
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-cache"),
    (b"x-accel-buffering", b"no"),
]

Notify = Callable[[int, str], Awaitable[None]]


def progress_token(data: Any) -> int | str | None:
    params = data.get("params") if isinstance(data, dict) else None
    meta = params.get("_meta") if isinstance(params, dict) else None
    token = meta.get("progressToken") if isinstance(meta, dict) else None
    return token if isinstance(token, (int, str)) and data.get("method") == "tools/call" else None


@asynccontextmanager
async def reporting(notify: Notify) -> AsyncIterator[None]:
    """Pass what the calls in this block report on to `notify`, with a number that grows."""
    latest, is_new, is_over = "", asyncio.Event(), False
    sending: list[asyncio.Task[None]] = []

    async def keep_sending() -> None:
        for number in count(1):
            await asyncio.sleep(_QUIET_SECONDS)
            is_new.clear()
            await notify(number, latest)
            repeat = asyncio.get_running_loop().call_later(_REPEAT_SECONDS, is_new.set)
            await is_new.wait()
            repeat.cancel()

    def listen(message: str) -> None:
        nonlocal latest
        if message != latest and not is_over:
            latest = message
            is_new.set()
            if not sending:
                sending.append(asyncio.create_task(keep_sending()))

    token = LISTENER.set(listen)
    try:
        yield
    finally:
        is_over = True
        LISTENER.reset(token)
        for task in sending:
            task.cancel()
        await asyncio.gather(*sending, return_exceptions=True)


class EventStream:
    """A JSON response that turns into server-sent events if a notification comes before it."""

    def __init__(self, send: Send, token: int | str) -> None:
        self._send, self._token = send, token
        self._is_open = self._has_answer = False

    async def notify(self, progress: int, message: str) -> None:
        if self._has_answer:
            return
        if not self._is_open:
            self._is_open = True
            await self._send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
        params = {"progressToken": self._token, "progress": progress, "message": message}
        note = {"jsonrpc": "2.0", "method": "notifications/progress", "params": params}
        await self._write(b"event: message\ndata: " + to_json(note) + b"\n\n")

    async def send(self, message: Message) -> None:
        self._has_answer = True
        if not self._is_open:
            await self._send(message)
        elif message["type"] == "http.response.start":
            await self._write(b"event: message\ndata: ")
        else:
            await self._write(message.get("body", b""))
            if not message.get("more_body"):
                await self._send({"type": "http.response.body", "body": b"\n\n"})

    async def _write(self, data: bytes) -> None:
        await self._send({"type": "http.response.body", "body": data, "more_body": True})
