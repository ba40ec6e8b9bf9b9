"""Send one request over a pooled connection, and read its response within limits."""

import asyncio
import ssl
import urllib.request
from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import quote, urljoin

import aiohttp
from yarl import URL

from ..errors import CallError, ConfigurationError
from .endpoint import URL_SAFE, is_absolute, parse_address
from .layout import essence
from .request import Request

TlsFiles = tuple[str, str, str]
NO_TLS_FILES: TlsFiles = ("", "", "")
SAFE_METHODS = ("GET", "HEAD")

_MOST_REDIRECTS = 10
_LONGEST_HEADER = 128 * 1024
# Under the five seconds after which common servers close an idle connection, so that a write
# does not race with the close.
_KEEP_ALIVE_SECONDS = 4
_NO_TIMEOUT = aiohttp.ClientTimeout(total=None)
_STREAM_TYPES = ("event-stream", "ndjson", "jsonl", "jsonlines", "json-seq", "stream+json")


class TransportError(CallError):
    """No usable response arrived. `sent` is false when the API cannot have seen the request."""

    def __init__(self, message: str, *, sent: bool = True, passing: bool = False) -> None:
        super().__init__(message)
        self.sent = sent
        self.passing = passing


class TransportTimeout(TransportError):
    kind = "tool-timeout"


@dataclass(slots=True)
class Response:
    status: int
    headers: Mapping[str, str]
    body: bytes
    stopped_by: str | None = None


@dataclass(slots=True)
class Budget:
    """What one whole call may use, across token fetches, redirects and retries."""

    seconds: float
    deadline: float
    max_bytes: int
    tls: TlsFiles = NO_TLS_FILES


class _Pool:
    """One event loop's connections."""

    def __init__(self) -> None:
        self.session = aiohttp.ClientSession(
            # No shared limit, so that a stuck API cannot hold the connections that another needs.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEP_ALIVE_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": "toolnexus-gen"},
            skip_auto_headers=("Content-Type",),
            timeout=_NO_TIMEOUT,
            max_line_size=_LONGEST_HEADER,
            max_field_size=_LONGEST_HEADER,
            requote_redirect_url=False,
        )
        self.proxy_for = lru_cache(maxsize=256)(_proxy_for)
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


async def _pool() -> _Pool:
    loop = asyncio.get_running_loop()
    if (pool := _pools.get(loop)) is None:
        pool = _pools[loop] = _Pool()
        await anext(pool.lifetime)
    return pool


async def send(request: Request, budget: Budget) -> Response:
    """Send the request and follow the redirects that repeat no write."""
    for hops in range(_MOST_REDIRECTS + 1):
        try:
            response = await _send_once(request, budget)
        except TransportError as error:
            error.sent = error.sent or hops > 0
            raise
        following = _redirected(request, response)
        if following is None:
            return response
        if _origin(following.url) != _origin(request.url):
            ca_bundle = budget.tls[0]
            budget = Budget(budget.seconds, budget.deadline, budget.max_bytes, (ca_bundle, "", ""))
        request = following
    raise TransportError(f"The API redirected more than {_MOST_REDIRECTS} times.")


def _redirected(request: Request, response: Response) -> Request | None:
    safe = request.method in SAFE_METHODS
    if response.status not in ((301, 302, 303, 307, 308) if safe else (303,)):
        return None
    location = quote(response.headers.get("Location", ""), URL_SAFE + "#[]", errors="replace")
    try:
        url = urljoin(request.url, location)
    except ValueError:
        return None
    if not location or not is_absolute(url):
        return None
    target = parse_address(url)
    url = target.origin + (target.path or "/") + (f"?{target.query}" if target.query else "")
    same_origin = _origin(url) == _origin(request.url)
    body = request.body if same_origin and response.status in (307, 308) else None
    headers = {
        name: value
        for name, value in request.headers.items()
        if (same_origin or name.lower() == "accept") and (body or name.lower() != "content-type")
    }
    return Request(request.method if safe else "GET", url, headers, body)


def _origin(url: str) -> tuple[str, str | None, int | None]:
    parsed = URL(url, encoded=True)
    return parsed.scheme, parsed.raw_host, parsed.port


async def _send_once(request: Request, budget: Budget) -> Response:
    pool = await _pool()
    url = URL(request.url, encoded=True)
    host = url.host_port_subcomponent
    attempt = _Attempt()
    try:
        async with (
            asyncio.timeout_at(budget.deadline),
            pool.session.request(
                request.method,
                url,
                headers=request.headers,
                data=request.body,
                allow_redirects=False,
                proxy=pool.proxy_for(url.scheme, host),
                ssl=True if budget.tls == NO_TLS_FILES else _tls_context(budget.tls),
                middlewares=None if request.method in SAFE_METHODS else (_never_resend,),
            ) as reply,
        ):
            return await attempt.read(reply, budget.max_bytes)
    except TimeoutError:
        if stream := attempt.stream_so_far(f"the time-out of {budget.seconds:g} s"):
            return stream
        message = f"The call to {host} timed out after {budget.seconds:g} s."
        raise TransportTimeout(message) from None
    except aiohttp.ClientSSLError as error:
        reason = error.__cause__ or error
        raise TransportError(f"TLS with {host} failed: {reason}", sent=False) from None
    except aiohttp.ClientConnectorError as error:
        message = f"Could not connect to {host}: {error.os_error}"
        raise TransportError(message, sent=False, passing=True) from None
    except aiohttp.ClientHttpProxyError as error:
        message = f"The proxy refused to connect to {host}: HTTP {error.status}."
        raise TransportError(message, sent=False) from None
    except aiohttp.ClientResponseError as error:
        raise TransportError(f"{host} did not answer in HTTP: {error.message}") from None
    except (aiohttp.ClientError, OSError) as error:
        message = f"The exchange with {host} broke off: {str(error) or type(error).__name__}"
        raise TransportError(message, passing=True) from None
    except ValueError as error:
        raise TransportError(f"The request cannot be sent: {error}", sent=False) from None


class _Attempt:
    """A response in the reading, so that a stream that is cut short still has its beginning."""

    __slots__ = ("chunks", "reply")

    def __init__(self) -> None:
        self.reply: aiohttp.ClientResponse | None = None
        self.chunks: list[bytes] = []

    async def read(self, reply: aiohttp.ClientResponse, max_bytes: int) -> Response:
        self.reply = reply
        room = max_bytes
        while chunk := await reply.content.readany():
            self.chunks.append(chunk[:room])
            room -= len(chunk)
            if room < 0:
                limit = f"the limit of {max_bytes:,} bytes (max_response_bytes)"
                if stream := self.stream_so_far(limit):
                    return stream
                raise TransportError(f"The response (HTTP {reply.status}) is larger than {limit}.")
        return Response(reply.status, reply.headers, b"".join(self.chunks))

    def stream_so_far(self, stopped_by: str) -> Response | None:
        reply = self.reply
        if reply is None or not self.chunks:
            return None
        media_type = reply.headers.get("Content-Type", "")
        if not essence(media_type).endswith(_STREAM_TYPES) and "stream=" not in media_type:
            return None
        return Response(reply.status, reply.headers, b"".join(self.chunks), stopped_by)


async def _never_resend(
    request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """aiohttp sends a PUT or DELETE again when it sees one of these errors, so hide their type."""
    try:
        return await handler(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise aiohttp.ClientConnectionError(str(error)) from error


def _proxy_for(scheme: str, host: str) -> str | None:
    # aiohttp's trust_env would look this up on every call, and send .netrc credentials too.
    proxies = urllib.request.getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    if not proxy or urllib.request.proxy_bypass(host):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


@lru_cache(maxsize=64)
def _tls_context(files: TlsFiles) -> ssl.SSLContext:
    ca_bundle, certificate, key = files
    context = ssl.create_default_context()
    try:
        if ca_bundle:
            context.load_verify_locations(ca_bundle)
        if certificate:
            context.load_cert_chain(certificate, key or None, password="")
    except OSError as error:
        names = ", ".join(filter(None, files))
        raise ConfigurationError(f"The TLS files cannot be loaded ({names}): {error}") from None
    return context
