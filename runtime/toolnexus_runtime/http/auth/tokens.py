"""Keep tokens until they expire, and fetch only one at a time."""

import asyncio
import math
import threading
import time
from collections.abc import Callable, Coroutine, Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from ...tools.variables import Variables
from ..client import CallLimits, Transport, TransportError, TransportTimeout
from ..endpoint import NO_TLS_FILES, TlsFiles

T = TypeVar("T")

LOGIN_REQUIRED = "login-required"

_MAX_CACHED = 10_000
_RENEW_EARLY_SECONDS = 30
_FETCH_SECONDS = 30
_LARGEST_ANSWER = 1024 * 1024


class LoginRequired(TransportError):
    """A person must sign in before the call can be made."""

    kind = LOGIN_REQUIRED


class Refused(TransportError):
    """The issuer understood the request and said no. `code` is its OAuth error, if it gave one."""

    code = ""


@dataclass(frozen=True, slots=True)
class Tokens:
    access: str = field(default="", repr=False)
    refresh: str = field(default="", repr=False)
    renew_at: float = math.inf

    @property
    def is_fresh(self) -> bool:
        return bool(self.access) and time.time() < self.renew_at

    def use(self, variables: Variables) -> str:
        variables.conceal(self.refresh)
        return variables.conceal(self.access)


def renewal_time(access: str, expires_in: Any) -> float:
    """Return when to renew a token: shortly before `expires_in`, or else its JWT's `exp`."""
    if expires_in is None and access.startswith("eyJ"):
        import jwt

        with suppress(jwt.PyJWTError, KeyError, TypeError):
            claims = jwt.decode(access, options={"verify_signature": False})
            expires_in = claims["exp"] - claims.get("iat", time.time())
    try:
        lifetime = float(expires_in)
    except (TypeError, ValueError, OverflowError):
        return math.inf
    if not math.isfinite(lifetime):
        return math.inf
    return time.time() + lifetime - min(_RENEW_EARLY_SECONDS, lifetime / 10)


class Source(Protocol):
    """Where a call gets its token."""

    async def token(self, variables: Variables, limits: CallLimits) -> str: ...

    async def reject(self, token: str) -> None:
        """Forget a token that the API refused, unless another call has replaced it already."""


Fetch = Callable[[CallLimits], Coroutine[Any, Any, Tokens]]


class CachedTokens:
    """The tokens that this process holds for one grant. It never holds the grant's secrets."""

    def __init__(self) -> None:
        self.tokens = Tokens()
        self.refused = ""
        self._tasks: dict[asyncio.AbstractEventLoop, asyncio.Task[Tokens]] = {}

    async def join(self, fetch: Fetch, limits: CallLimits) -> Tokens:
        """Run one fetch at a time, and give its outcome to every call that waits for it."""
        loop = asyncio.get_running_loop()

        def finished(task: asyncio.Task[Tokens]) -> None:
            del self._tasks[loop]
            if not task.cancelled():
                task.exception()

        if loop not in self._tasks:
            self._tasks[loop] = loop.create_task(fetch(fetch_limits(limits.tls, limits.transport)))
            self._tasks[loop].add_done_callback(finished)
        try:
            async with asyncio.timeout(limits.seconds_left()):
                # The fetch outlives a caller that gives up, or a new refresh token could be lost.
                return await asyncio.shield(self._tasks[loop])
        except TimeoutError:
            message = f"No access token could be fetched within {limits.seconds:g} s."
            raise TransportTimeout(message, sent=False) from None
        except TransportError as error:
            # A copy, because every waiting call receives this error and may amend it.
            raise type(error)(str(error), sent=False, retryable=error.retryable) from None


def fetch_limits(tls: TlsFiles = NO_TLS_FILES, transport: Transport | None = None) -> CallLimits:
    return CallLimits(_FETCH_SECONDS, _LARGEST_ANSWER, tls, transport)


class TokenSource:
    """Fetches tokens and caches them in memory. All sources with one `key` share them."""

    def __init__(self, key: Hashable, fetch: Fetch) -> None:
        self.cache = cached(key, CachedTokens)
        self._fetch = fetch

    async def token(self, variables: Variables, limits: CallLimits) -> str:
        tokens = self.cache.tokens
        if not tokens.is_fresh:
            tokens = await self.cache.join(self._renew, limits)
        return tokens.use(variables)

    async def reject(self, token: str) -> None:
        cache = self.cache
        if token == cache.tokens.access:
            cache.tokens, cache.refused = Tokens(refresh=cache.tokens.refresh), token

    async def _renew(self, limits: CallLimits) -> Tokens:
        tokens = self.cache.tokens = await self._fetch(limits)
        return tokens


# The process's cache of tokens and of facts about issuers, least recently used first.
CACHE: dict[Hashable, Any] = {}
_cache_lock = threading.Lock()


def cached(key: Hashable, make: Callable[[], T]) -> T:
    """Return the value that is cached under `key`, and make it first if there is none."""
    with _cache_lock:
        value: T = CACHE.pop(key) if key in CACHE else make()
        if len(CACHE) >= _MAX_CACHED:
            del CACHE[next(iter(CACHE))]
        CACHE[key] = value
    return value


def is_cached(key: Hashable) -> bool:
    return key in CACHE
