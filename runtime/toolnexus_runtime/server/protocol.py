"""uvicorn's quickest HTTP protocol, with limits on connections and a mend for Java's client."""

import asyncio
import heapq
import math
import re
import time
from typing import Any, ClassVar, cast
from weakref import WeakSet

from starlette.responses import Response
from starlette.types import Send
from uvicorn.protocols.http.httptools_impl import (
    STATUS_LINE,
    HttpToolsProtocol,
    RequestResponseCycle,
)

from ..gateway.limits import Limits
from .problems import problem
from .wire import SEND_AT_ONCE

_UPGRADE_OFFER = re.compile(rb"\A((?:[^\r\n]+\r\n)+?)upgrade: *h2c\r\n", re.IGNORECASE)
_LONGEST_HEAD = 128 * 1024
# A client that moves less than this within `client_seconds` is taken to have stalled.
_LEAST_PROGRESS = 32 * 1024
_CHECKS_WITHIN_THE_LIMIT = 4
# Closed together, so that a flood does not cost a search of all connections for each of its own.
_SHARE_TO_CLOSE = 1 / 32
# The rest of a refused body must be read, or its sender would never see the refusal.
_DISCARDED_BYTES_A_SECOND = 500 * 1024 * 1024
_DEFAULT_LIMITS = Limits()


class _JoiningTransport:
    """Holds a response's head back for its body. Each write costs a twentieth of a whole call."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._call_soon = asyncio.get_running_loop().call_soon
        self._head = b""
        self.is_closing = transport.is_closing
        self.written = 0

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if not self._head and data.startswith(b"HTTP/1.1 200"):
            self._head = data
            self._call_soon(self._flush)
        else:
            self.write_now(data)

    def write_now(self, data: bytes) -> None:
        data, self._head = self._head + data, b""
        self.written += len(data)
        self._transport.write(data)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        if self._head and not self._transport.is_closing():
            self.write(b"")


class HttpProtocol(HttpToolsProtocol):
    """Each connection looks at itself now and then, so that a request pays for no timer."""

    _open: ClassVar["WeakSet[HttpProtocol]"] = WeakSet()
    _next_discard: ClassVar[float] = 0
    _is_between_requests = True
    _received = _head_bytes = _moved = 0
    # Stands for the last request that a check saw, without keeping its body alive.
    _seen: object = None

    @classmethod
    def drop_all(cls) -> None:
        """At the very end, for clients that have not read their answers."""
        for connection in list(cls._open):
            connection.transport.abort()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._joining = _JoiningTransport(transport)
        self.transport = cast(asyncio.Transport, self._joining)
        self._limits = _limits_of(self.app)
        self._since, self._last_patience = time.monotonic(), self._limits.client_seconds
        self._open.add(self)
        self._check_later()
        if len(self.connections) > self._limits.connections:
            self._close_idlest()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        self._open.discard(self)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        # Java's HTTP client offers h2c with each request, and the parser would drop the body.
        if self._is_between_requests and b"h2c" in data:
            data = _UPGRADE_OFFER.sub(rb"\1", data)
        was_in_head = not self._is_between_requests and self._is_in_head
        super().data_received(data)
        if self._is_between_requests:
            return
        self._received += len(data)
        # The parser would gather headers without end.
        self._head_bytes = self._head_bytes + len(data) if was_in_head and self._is_in_head else 0
        if self._head_bytes > _LONGEST_HEAD:
            self._refuse("bad-request", f"The request's head is over {_LONGEST_HEAD:,} bytes.")
        elif not self._is_in_head and self.cycle.response_complete:
            self._pause_discarding(len(data))

    def on_message_begin(self) -> None:
        self._is_between_requests = False
        super().on_message_begin()
        self.scope[SEND_AT_ONCE] = _send_at_once  # type: ignore[literal-required]

    def on_message_complete(self) -> None:
        self._is_between_requests = True
        super().on_message_complete()

    def on_response_complete(self) -> None:
        if self.pipeline or self.transport.is_closing():
            return super().on_response_complete()
        # The same but for uvicorn's timer, in place of which `_check` closes an idle connection.
        self.server_state.total_requests += 1
        self.flow.resume_reading()

    @property
    def _is_in_head(self) -> bool:
        return self.cycle is None or self.cycle.scope is not self.scope

    @property
    def _is_unused(self) -> bool:
        """Whether closing it would cost no call its answer."""
        is_answered = self.cycle is None or self.cycle.response_complete
        return is_answered and not self.transport.get_write_buffer_size()

    def _pause_discarding(self, size: int) -> None:
        """All connections share one rate, so that many refused uploads leave time for calls."""
        now = time.monotonic()
        due = max(now, HttpProtocol._next_discard) + size / _DISCARDED_BYTES_A_SECOND
        HttpProtocol._next_discard = due
        self.flow.pause_reading()
        self.loop.call_later(due - now, self._read_on)

    def _read_on(self) -> None:
        if not self.transport.is_closing():
            self.flow.resume_reading()

    def _patience(self) -> float:
        """How long it may stay as it is now."""
        is_sending = not self._is_between_requests and not self.flow.read_paused
        if is_sending or self.cycle is None or self.transport.get_write_buffer_size():
            return self._limits.client_seconds
        return self.timeout_keep_alive if self.cycle.response_complete else math.inf

    def _check_later(self) -> None:
        seconds = min(self._limits.client_seconds, self.timeout_keep_alive or math.inf)
        self._timer = self.loop.call_later(seconds / _CHECKS_WITHIN_THE_LIMIT, self._check)

    def _check(self) -> None:
        now, patience = time.monotonic(), self._patience()
        moved = self._received + self._joining.written - self.transport.get_write_buffer_size()
        has_moved = self._has_new_request() or moved - self._moved >= _LEAST_PROGRESS
        if has_moved or patience != self._last_patience:
            self._since, self._moved, self._last_patience = now, moved, patience
            self._seen = self.cycle and self.cycle.message_event
        if now - self._since > patience:
            self.transport.abort()
        else:
            self._check_later()

    def _has_new_request(self) -> bool:
        return self.cycle is not None and self.cycle.message_event is not self._seen

    def _close_idlest(self) -> None:
        """This new one is the last to go, and goes only if all others are in use."""
        others = [c for c in self.connections if isinstance(c, HttpProtocol) and c is not self]
        idlest = heapq.nsmallest(
            1 + int(len(others) * _SHARE_TO_CLOSE),
            (one for one in others if one._is_unused),
            key=lambda one: (one._has_new_request(), one._since),
        )
        message = f"The server has {len(others):,} connections (max_connections)."
        for connection in idlest or [self]:
            connection._refuse("overloaded", f"{message} Try again shortly.")

    def _refuse(self, kind: str, detail: str) -> None:
        """Close it. A client that has had no answer yet is told why."""
        self.connections.discard(self)
        if self.cycle is None and not self.transport.is_closing():
            self.transport.write(_whole(problem(kind, detail, Connection="close"), []))
        self.transport.close()


def _send_at_once(send: Send, response: Response) -> bool:
    """Spare a POST's answer uvicorn's checks. False if middleware, or any care, is in the way."""
    cycle = getattr(send, "__self__", None)
    if (
        type(cycle) is not RequestResponseCycle
        or cycle.scope["method"] != "POST"
        or not cycle.keep_alive
        # An older uvicorn looks for this only as it sends.
        or (b"connection", b"close") in cycle.scope["headers"]
        or cycle.disconnected
        or cycle.flow.write_paused
        or cycle.access_log
    ):
        return False
    cycle.response_started = cycle.response_complete = True
    cycle.transport.write_now(_whole(response, cycle.default_headers))  # type: ignore[attr-defined]
    cycle.message_event.set()
    cycle.on_response()
    return True


def _whole(response: Response, more_headers: list[tuple[bytes, bytes]]) -> bytes:
    headers = b"\r\n".join(map(b": ".join, more_headers + response.raw_headers))
    return b"".join((STATUS_LINE[response.status_code], headers, b"\r\n\r\n", response.body))


def _limits_of(app: Any) -> Limits:
    """Those of our app, beneath any middleware. One that is mounted in another gets the defaults."""
    while not hasattr(app, "service") and hasattr(app, "app"):
        app = app.app
    limits = getattr(getattr(app, "service", None), "limits", None)
    return limits if isinstance(limits, Limits) else _DEFAULT_LIMITS
