"""Send one request over a pooled connection, and read its response within limits.

The client is aiohttp, because it costs a fifth of httpx's CPU time and can send a URL byte for
byte.
"""

import asyncio
import io
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

import aiohttp
from msgspec import Struct, field, structs
from yarl import URL

from ..capacity.memory import COPIES, RESERVATION, SMALL_BYTES
from ..capacity.timers import Deadline
from ..errors import CallError
from .endpoint import NO_TLS_FILES, TlsFiles
from .network import proxy_for, tls_context
from .parameters import JSON_SEQUENCES, essence
from .redirects import redirected, same_origin, with_other_slash
from .request import Request
from .response import Response
from .template import SAFE_METHODS

_MOST_REDIRECTS = 10
_LONGEST_HEADER = 128 * 1024
_LARGEST_WRITE = 512 * 1024
# Under the five seconds after which common servers close an idle connection, so that a write
# does not race with the close.
_KEEP_ALIVE_SECONDS = 4
_NO_TIMEOUT = aiohttp.ClientTimeout(total=None)
_STREAM_TYPES = ("event-stream", "stream+json", *JSON_SEQUENCES)


class TransportError(CallError):
    """No usable response arrived. A `retryable` fault may well pass."""

    def __init__(self, message: str, *, sent: bool = True, retryable: bool = False) -> None:
        super().__init__(message)
        self.sent = sent
        self.retryable = retryable


class TransportTimeout(TransportError):
    kind = "tool-timeout"


class CallLimits(Struct):
    """What one whole call may use, across token fetches, redirects and retries.

    transport: what sends each request, if that is not to be the network.
    has_connected: some request of the call has had a connection, and so may have been sent.
    """

    seconds: float
    max_bytes: int
    tls: TlsFiles = NO_TLS_FILES
    transport: "Transport | None" = None
    has_connected: bool = False
    started: float = field(default_factory=time.monotonic)

    def seconds_left(self) -> float:
        return self.started + self.seconds - time.monotonic()


class _Connector(aiohttp.TCPConnector):
    """Notes when a request has its connection. Until then, nothing can have been sent."""

    async def connect(self, req: Any, traces: Any, timeout: Any) -> aiohttp.connector.Connection:
        # Let the other calls of this turn of the loop catch up, so that their writes come in a
        # row. That saves a busy server more than the wait costs.
        await asyncio.sleep(0)
        connection = await aiohttp.TCPConnector.connect(self, req, traces, timeout)
        _attempt.get().is_connected = True
        return connection


class _Pool:
    """One event loop's connections."""

    def __init__(self) -> None:
        self.session = aiohttp.ClientSession(
            # No shared limit, so that a stuck API cannot hold the connections that another needs.
            connector=_Connector(limit=0, keepalive_timeout=_KEEP_ALIVE_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": "toolnexus-gen"},
            timeout=_NO_TIMEOUT,
            max_line_size=_LONGEST_HEADER,
            max_field_size=_LONGEST_HEADER,
            requote_redirect_url=False,
        )
        self.proxy_for = lru_cache(maxsize=256)(proxy_for)
        self.lifetime = self._live()

    async def _live(self) -> AsyncGenerator[None]:
        # A loop closes its async generators as it shuts down, which is the only hook it offers.
        loop = asyncio.get_running_loop()
        try:
            yield
        finally:
            _pools.pop(loop, None)
            await self.session.close()


_pools: dict[asyncio.AbstractEventLoop, _Pool] = {}
_attempt: ContextVar["_Attempt"] = ContextVar("toolnexus.attempt")


async def _pool() -> _Pool:
    loop = asyncio.get_running_loop()
    if (pool := _pools.get(loop)) is None:
        pool = _pools[loop] = _Pool()
        await anext(pool.lifetime)
    return pool


Transport = Callable[[Request, CallLimits], Awaitable[Response]]


async def send(request: Request, limits: CallLimits) -> Response:
    """Send the request and follow the redirects that carry out no write twice."""
    transport = limits.transport or send_over_network
    elsewhere = is_redirected = is_resent = False
    for _ in range(_MOST_REDIRECTS + 1):
        try:
            response = await transport(request, limits)
        except CallError as error:
            error.sent = error.sent or is_redirected
            raise
        status, headers = response.status, response.headers
        if status < 300 and not is_redirected:
            return response
        if not is_resent and (again := with_other_slash(request, status, headers)):
            # The API has turned the write away undone, so this is still its first real attempt.
            request, is_resent = again, True
            continue
        following = redirected(request, status, headers)
        if following is None:
            response.redirected, response.elsewhere = is_redirected, elsewhere
            return response
        if not same_origin(following.url, request.url):
            elsewhere = True
            limits = structs.replace(limits, tls=(limits.tls[0], "", ""))
        request, is_redirected = following, True
    raise TransportError(f"The API redirected more than {_MOST_REDIRECTS} times.")


async def send_over_network(request: Request, limits: CallLimits) -> Response:
    loop = asyncio.get_running_loop()
    pool = _pools.get(loop) or await _pool()
    host = request.url.split("/", 3)[2]
    attempt = _Attempt()
    outer = _attempt.set(attempt)
    try:
        url = URL(request.url, encoded=True)
        options = _options(request, limits, pool.proxy_for(url.scheme, host))
        with Deadline(loop, limits.seconds_left()):
            attempt.reply = reply = await pool.session.request(request.method, url, **options)
            return await attempt.read(reply, limits.max_bytes)
    except TimeoutError:
        if stream := attempt.stream_so_far(f"the timeout of {limits.seconds:g} s"):
            return stream
        message = f"The call to {host} timed out after {limits.seconds:g} s."
        if not attempt.is_connected:
            message += " No connection was made, so nothing was sent."
        elif attempt.reply is not None and attempt.waits_for_room:
            message += (
                f" The API answered HTTP {attempt.reply.status}, but the server had no room for "
                "the response (max_bytes_in_flight)."
            )
        raise TransportTimeout(message, sent=attempt.is_connected) from None
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise _explained(error, host) from None
    finally:
        # A reply that was read to its end has given its connection back, unless the body is unsent.
        if attempt.reply is not None and attempt.reply.connection is not None:
            attempt.reply.close()
        limits.has_connected |= attempt.is_connected
        _attempt.reset(outer)


def _options(request: Request, limits: CallLimits, proxy: str | None) -> dict[str, Any]:
    """The keywords for aiohttp. Each costs time, so a plain read has only two."""
    options: dict[str, Any] = {"headers": request.headers, "allow_redirects": False}
    if (body := request.body) is not None or request.method not in SAFE_METHODS:
        # aiohttp writes a file in pieces, so that a large body does not hold up the event loop.
        options["data"] = io.BytesIO(body) if body and len(body) > _LARGEST_WRITE else body
        # It would make up a type for a body or a write.
        options["skip_auto_headers"] = ("Content-Type",)
    if not request.is_safe_to_resend:
        options["middlewares"] = (_never_resend,)
    if proxy:
        options["proxy"] = proxy
    if limits.tls != NO_TLS_FILES:
        options["ssl"] = tls_context(limits.tls)
    return options


def _explained(error: Exception, host: str) -> TransportError:
    match error:
        case aiohttp.ClientSSLError():
            return TransportError(f"TLS with {host} failed: {error.__cause__ or error}", sent=False)
        case aiohttp.ClientProxyConnectionError():
            message = f"Could not connect to the proxy {error.host}:{error.port}: {error.os_error}"
            return TransportError(message, sent=False, retryable=True)
        case aiohttp.ClientConnectorError():
            message = f"Could not connect to {host}: {_text_of(error.os_error)}"
            return TransportError(message, sent=False, retryable=True)
        case aiohttp.ClientHttpProxyError():
            message = f"The proxy refused to connect to {host}: HTTP {error.status}."
            return TransportError(message, sent=False)
        case aiohttp.ClientResponseError():
            return TransportError(f"{host} did not answer in HTTP: {error.message}")
        case ValueError() if not isinstance(error, OSError):
            return TransportError(f"The request cannot be sent: {_text_of(error)}", sent=False)
    return TransportError(f"The exchange with {host} broke off: {_text_of(error)}", retryable=True)


def _text_of(error: Exception) -> str:
    return str(error) or type(error).__name__


class _Attempt(Struct):
    """A response in the reading, so that a stream that is cut short still has its beginning."""

    reply: aiohttp.ClientResponse | None = None
    chunks: list[bytes] = field(default_factory=list)
    is_connected: bool = False
    waits_for_room: bool = False

    async def read(self, reply: aiohttp.ClientResponse, max_bytes: int) -> Response:
        """Read a response within `max_bytes`.

        Raises `Refusal` if the server has no room for it, and the call may be made again.
        """
        room, counted, content = max_bytes, SMALL_BYTES, reply.content
        while not content.at_eof() and (chunk := await content.readany()):
            self.chunks.append(chunk[:room])
            room -= len(chunk)
            if room < 0:
                limit = f"the limit of {max_bytes:,} bytes (max_response_bytes)"
                if _is_declared_stream(reply) and (stream := self.stream_so_far(limit)):
                    return stream
                raise TransportError(f"The response (HTTP {reply.status}) is larger than {limit}.")
            if (size := max_bytes - room) > counted:
                # All that is announced, so that none is refused when it has nearly arrived.
                size = min(max(size, reply.content_length or 0), max_bytes)
                self.waits_for_room = True
                await RESERVATION.get().make_room((size - counted) * COPIES)
                self.waits_for_room, counted = False, size
        return Response(
            reply.status, reply.headers, b"".join(self.chunks), reason=reply.reason or ""
        )

    def stream_so_far(self, stopped_by: str) -> Response | None:
        reply = self.reply
        if reply is None or not self.chunks:
            return None
        body = b"".join(self.chunks)
        # A body of a stated length is only slow, and blanks only keep a connection open.
        is_open_ended = "Content-Length" not in reply.headers and not body.isspace()
        if not is_open_ended and not _is_declared_stream(reply):
            return None
        return Response(reply.status, reply.headers, body, stopped_by, reason=reply.reason or "")


def _is_declared_stream(reply: aiohttp.ClientResponse) -> bool:
    media_type = reply.headers.get("Content-Type", "")
    return essence(media_type).endswith(_STREAM_TYPES) or "stream=" in media_type


async def _never_resend(
    request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Keep aiohttp from repeating a write.

    aiohttp sends a GET, PUT or DELETE again when it sees one of these errors, so hide their type.
    """
    try:
        return await handler(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise aiohttp.ClientConnectionError(str(error)) from error
