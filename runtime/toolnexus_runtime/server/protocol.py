"""The limits on HTTP connections, and a workaround for Java's client.

`HttpProtocol` stands between the socket and uvicorn's own protocol. It talks to that only through
asyncio's interfaces and ASGI, and follows the requests with a parser of its own.
"""

import asyncio
import copy
import heapq
import math
import re
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import Any, ClassVar, cast
from weakref import WeakKeyDictionary

import httptools
import uvicorn
from starlette.types import Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from ..capacity.log import stderr_log
from ..gateway.limits import Limits
from .problems import problem

_UPGRADE_OFFER = re.compile(rb"\A((?:[^\r\n]+\r\n)+?)upgrade: *h2c\r\n", re.IGNORECASE)
_FINAL_STATUSES = tuple(b"HTTP/1.1 %d" % digit for digit in (2, 3, 4, 5))
_MAX_HEAD_BYTES = 128 * 1024
# A client that moves less than this within `client_seconds` is taken to have stalled.
_MIN_PROGRESS_BYTES = 32 * 1024
# Beyond this, the socket must see the data, so that a slow reader holds up the writer.
_MAX_HELD_BYTES = 128 * 1024
_CHECKS_PER_TIMEOUT = 4
# Closed together, so that a flood does not cost a search of all connections for each of its own.
_SHARE_TO_CLOSE = 1 / 32
# The rest of a refused body must be read, or its sender would never see the refusal.
_DISCARDED_BYTES_A_SECOND = 500 * 1024 * 1024
_DEFAULT_LIMITS = Limits()


class _Connections(set["HttpProtocol"]):
    """The open connections of one server, and the responses that they hold back.

    A response is held until the event loop's turn ends. Head and body then go in one write, after
    the call's audit line. The writes of all connections also come in a row, since one between two
    calls would empty the processor's caches.
    """

    def __init__(self) -> None:
        self._held: dict[asyncio.Transport, bytes] = {}

    def write(self, socket: asyncio.Transport, data: bytes) -> None:
        held = self._held
        if socket in held:
            held[socket] += data
            if len(held[socket]) > _MAX_HELD_BYTES:
                self.flush()
        elif data.startswith(_FINAL_STATUSES):
            if not held:
                asyncio.get_running_loop().call_soon(self.flush)
            held[socket] = data
        else:
            socket.write(data)

    def flush(self) -> None:
        held, self._held = self._held, {}
        stderr_log().write_gathered()
        for socket, data in held.items():
            if not socket.is_closing():
                socket.write(data)


class _Transport:
    """The transport that uvicorn writes to, which passes the data to `_Connections`."""

    def __init__(
        self, socket: asyncio.Transport, connections: _Connections, on_upgrade: Callable[[], None]
    ) -> None:
        self._socket, self._connections, self._on_upgrade = socket, connections, on_upgrade
        self.is_closing = socket.is_closing
        self.written = 0

    def __getattr__(self, name: str) -> Any:
        return getattr(self._socket, name)

    def write(self, data: bytes) -> None:
        self.written += len(data)
        self._connections.write(self._socket, data)

    def close(self) -> None:
        self._connections.flush()
        self._socket.close()

    def set_protocol(self, protocol: asyncio.BaseProtocol) -> None:
        self._on_upgrade()
        self._socket.set_protocol(protocol)


class _Requests:
    """Where a connection is in its requests. The `on_` methods are httptools' callbacks."""

    is_in_head = is_in_body = False
    count = unanswered = 0

    def on_message_begin(self) -> None:
        self.is_in_head = True

    def on_headers_complete(self) -> None:
        self.is_in_head, self.is_in_body = False, True
        self.count += 1
        self.unanswered += 1

    def on_message_complete(self) -> None:
        self.is_in_body = False


class HttpProtocol(asyncio.Protocol):
    """For uvicorn's `http=`. It closes stalled connections, and the idlest of too many."""

    # By the state of each server in this process.
    _open: ClassVar["WeakKeyDictionary[object, _Connections]"] = WeakKeyDictionary()
    _next_discard: ClassVar[float] = 0
    _received = _head_bytes = 0
    # What the last check saw.
    _moved = _request_count = 0

    def __init__(
        self,
        config: uvicorn.Config,
        server_state: Any,
        app_state: dict[str, Any],
        _loop: asyncio.AbstractEventLoop | None = None,
    ) -> None:
        self._app, self._keep_alive_seconds = config.loaded_app, config.timeout_keep_alive
        self._limits = _limits_of(self._app)
        self._connections = self._open.setdefault(server_state, _Connections())
        self._requests = _Requests()
        self._parser = httptools.HttpRequestParser(self._requests)
        config = copy.copy(config)
        config.loaded_app = self._run_app
        self._uvicorn = HttpToolsProtocol(config, server_state, app_state)

    @classmethod
    def abort_all(cls) -> None:
        """Drop every connection, at the end of a shutdown, whether or not its answer was read."""
        for connection in set().union(*cls._open.values()):
            connection._socket.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._socket = cast(asyncio.Transport, transport)
        self._transport = _Transport(self._socket, self._connections, self._stop_watching)
        self._uvicorn.connection_made(cast(asyncio.Transport, self._transport))
        self._since, self._last_timeout = time.monotonic(), self._limits.client_seconds
        self._connections.add(self)
        self._check_later()
        if len(self._connections) > self._limits.connections:
            self._close_idlest()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_watching()
        self._uvicorn.connection_lost(exc)
        # It refers back to this object, and a cycle would keep the last request's body in memory.
        del self._uvicorn

    def pause_writing(self) -> None:
        self._uvicorn.pause_writing()

    def resume_writing(self) -> None:
        self._uvicorn.resume_writing()

    def data_received(self, data: bytes) -> None:
        requests = self._requests
        was_in_head, count = requests.is_in_head, requests.count
        # Java's HTTP client offers h2c with each request, and the parser would drop the body.
        if not (was_in_head or requests.is_in_body) and data.count(b"h2c"):
            data = _UPGRADE_OFFER.sub(rb"\1", data)
        try:  # noqa: SIM105 - `suppress` costs three calls
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            pass  # uvicorn's parser meets the same errors, and answers them.
        self._uvicorn.data_received(data)
        if not (requests.is_in_head or requests.is_in_body):
            return
        self._received += len(data)
        # The parser would gather headers without end.
        is_same_head = was_in_head and requests.count == count
        self._head_bytes = self._head_bytes + len(data) if is_same_head else 0
        if self._head_bytes > _MAX_HEAD_BYTES:
            self._refuse("bad-request", f"The request's head is over {_MAX_HEAD_BYTES:,} bytes.")
        elif requests.is_in_body and not requests.unanswered:
            self._throttle_discarding(len(data))

    async def _run_app(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._app(scope, receive, send)
        finally:
            self._requests.unanswered -= 1

    def _stop_watching(self) -> None:
        self._timer.cancel()
        self._connections.discard(self)

    def _throttle_discarding(self, size: int) -> None:
        """All connections share one rate, so that many refused uploads leave time for calls."""
        now = time.monotonic()
        due = max(now, HttpProtocol._next_discard) + size / _DISCARDED_BYTES_A_SECOND
        HttpProtocol._next_discard = due
        self._socket.pause_reading()
        asyncio.get_running_loop().call_later(due - now, self._resume_reading)

    def _resume_reading(self) -> None:
        if not self._socket.is_closing():
            self._socket.resume_reading()

    def _timeout(self) -> float:
        """How long the connection may stay in its present state."""
        requests = self._requests
        is_sending = (requests.is_in_head or requests.is_in_body) and self._socket.is_reading()
        if is_sending or not requests.count or self._socket.get_write_buffer_size():
            return self._limits.client_seconds
        return math.inf if requests.unanswered else self._keep_alive_seconds

    def _check_later(self) -> None:
        seconds = min(self._limits.client_seconds, self._keep_alive_seconds or math.inf)
        loop = asyncio.get_running_loop()
        self._timer = loop.call_later(seconds / _CHECKS_PER_TIMEOUT, self._check)

    def _check(self) -> None:
        now, timeout = time.monotonic(), self._timeout()
        moved = self._received + self._transport.written - self._socket.get_write_buffer_size()
        has_moved = self._has_new_request() or moved - self._moved >= _MIN_PROGRESS_BYTES
        if has_moved or timeout != self._last_timeout:
            self._since, self._moved, self._last_timeout = now, moved, timeout
            self._request_count = self._requests.count
        if now - self._since > timeout:
            self._socket.abort()
        else:
            self._check_later()

    def _has_new_request(self) -> bool:
        return self._requests.count != self._request_count

    def _is_idle(self) -> bool:
        """Whether closing it would cost no call its answer."""
        return not (self._requests.unanswered or self._socket.get_write_buffer_size())

    def _close_idlest(self) -> None:
        """Make room for this new connection, or close it if all the others are in use."""
        others = self._connections - {self}
        idlest = heapq.nsmallest(
            1 + int(len(others) * _SHARE_TO_CLOSE),
            filter(HttpProtocol._is_idle, others),
            key=lambda one: (one._has_new_request(), one._since),
        )
        message = f"The server has {len(others):,} connections (max_connections)."
        for connection in idlest or [self]:
            connection._refuse("overloaded", f"{message} Try again shortly.")

    def _refuse(self, kind: str, detail: str) -> None:
        """Close the connection. A client that has had no answer yet is told why."""
        self._connections.discard(self)
        if not self._requests.count and not self._socket.is_closing():
            response = problem(kind, detail, Connection="close")
            status = HTTPStatus(response.status_code)
            lines = [f"HTTP/1.1 {status.value} {status.phrase}".encode()]
            lines += [*map(b": ".join, response.raw_headers), b"", bytes(response.body)]
            self._transport.write(b"\r\n".join(lines))
        self._transport.close()


def _limits_of(app: Any) -> Limits:
    """Find our app's limits beneath any middleware. Mounted in another app, it has the defaults."""
    while not hasattr(app, "service") and hasattr(app, "app"):
        app = app.app
    limits = getattr(getattr(app, "service", None), "limits", None)
    return limits if isinstance(limits, Limits) else _DEFAULT_LIMITS
