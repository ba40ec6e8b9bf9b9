"""Tokens that outlive the process, since their refresh token may work only once."""

import logging
import math
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

from ...errors import ConfigurationError
from ...storage import open_store
from ...storage.claims import Claims
from ...storage.sealing import Keyring, row_id
from ...storage.store import StoreUnavailable
from ...storage.vault import Data, Entry, Vault
from ...tools.variables import Variables
from ..client import CallLimits, TransportError
from . import login_keys
from .issuer import Client
from .token_requests import request_tokens
from .tokens import CachedTokens, LoginRequired, Refused, Tokens, TokenSource, cached

STORE_VARIABLE = "TOOLNEXUS_TOKEN_STORE"

_LEASE_SECONDS = 15
# These end neither the login nor the grant, so signing in again would not help.
_ERRORS_THAT_KEEP_THE_LOGIN = (
    "invalid_client",
    "temporarily_unavailable",
    "server_error",
    "slow_down",
)

logger = logging.getLogger("toolnexus.auth")
_store_at = cache(open_store)


def own_vault(secret: str) -> tuple[Vault, str]:
    """Open the token store with `secret` as its key. Return it, and the id of its entry."""
    location = os.environ.get(STORE_VARIABLE) or f"{login_keys.folder()}/tokens.sqlite3"
    try:
        store = _store_at(location)
    except ValueError as error:
        raise ConfigurationError(f"{STORE_VARIABLE}: {error}") from None
    return Vault(store, Keyring([secret]), Claims(_LEASE_SECONDS), math.inf), row_id(secret)


def data_of(tokens: Tokens, **more: Any) -> Data:
    return {**more, "tokens": asdict(tokens)}


def tokens_in(entry: Entry) -> Tokens:
    return Tokens(**entry.data["tokens"])


def refresh_form(tokens: Tokens) -> dict[str, str]:
    return {"grant_type": "refresh_token", "refresh_token": tokens.refresh}


def rotating_source(client: Client, first: str) -> TokenSource:
    """Build a source that follows the refresh tokens after `first`, across workers and restarts."""
    check = f"{client.env}_REFRESH_TOKEN"
    # Two APIs may share the refresh token, but not an access token.
    purpose = row_id(client.env, client.fields)

    async def fetch(limits: CallLimits) -> Tokens:
        latest = Tokens(refresh=source.cache.tokens.refresh or first)
        fetched: list[Tokens] = []

        async def refreshed(tokens: Tokens) -> Tokens:
            fetched.append(await request_tokens(client, refresh_form(tokens), limits, check))
            return fetched[-1]

        async def work() -> Data:
            assert entry is not None
            return data_of(await refreshed(tokens_in(entry)), purpose=purpose)

        vault, row = own_vault(f"{first} {client.token_url or client.discovery_url}")
        unstored: list[bool] = cached(("unstored", row), list)
        try:
            if not unstored:
                await vault.put(row, data_of(latest, purpose=purpose), replace=False)
                entry = await vault.get(row)
                while entry is not None:
                    tokens = tokens_in(entry)
                    is_usable = tokens.is_fresh and tokens.access != source.cache.refused
                    if entry.data["purpose"] == purpose and (fetched or is_usable):
                        return tokens
                    entry = await vault.renew(entry, work)
        except StoreUnavailable as error:
            if os.environ.get(STORE_VARIABLE):
                raise _unavailable() from None
            # A read-only file system must not stop one worker, for which memory is enough.
            unstored.append(True)
            logger.warning(
                "A new %s will be lost at a restart. Set %s. %s", check, STORE_VARIABLE, error.cause
            )
        return fetched[-1] if fetched else await refreshed(latest)

    # A refresh token may work only once, so all tools share it, whatever their scopes.
    source = TokenSource((client, first), fetch)
    return source


@dataclass(eq=False, repr=False)
class StoredLogin:
    """A person's login. Each call reads it, so that every worker notices at once when it ends."""

    vault: Vault
    row: str
    client_of: Callable[[Data], Client]
    advice: str

    async def token(self, variables: Variables, limits: CallLimits) -> str:
        try:
            entry = await self.vault.get(self.row)
            if entry is None:
                raise self._ended("")
            if not (tokens := tokens_in(entry)).is_fresh:
                cache = cached(("login", self.row, entry.revision), CachedTokens)
                tokens = await cache.join(lambda own: self._renewed(entry, own), limits)
        except StoreUnavailable:
            raise _unavailable() from None
        return tokens.use(variables)

    async def reject(self, token: str) -> None:
        async def without_access_token() -> Data:
            assert entry is not None
            return entry.data | data_of(Tokens(refresh=tokens_in(entry).refresh))

        try:
            entry = await self.vault.get(self.row)
            if entry is not None and tokens_in(entry).access == token:
                await self.vault.renew(entry, without_access_token)
        except StoreUnavailable:
            logger.warning("A refused token could not be marked as such.")

    async def _renewed(self, entry: Entry | None, limits: CallLimits) -> Tokens:
        reasons = [""]

        async def work() -> Data | None:
            assert entry is not None
            if not (tokens := tokens_in(entry)).refresh:
                return None
            client = self.client_of(entry.data)
            try:
                new = await request_tokens(client, refresh_form(tokens), limits, "")
            except Refused as error:
                if error.code in _ERRORS_THAT_KEEP_THE_LOGIN:
                    raise
                reasons.append(f" (the issuer says {error.code or 'no'})")
                if error.code == "invalid_grant":
                    return None
                # Issuers use the other codes for a wrong client secret too, which may be mended.
                raise self._ended(reasons[-1]) from None
            return entry.data | data_of(new)

        while entry is not None:
            entry = await self.vault.renew(entry, work)
            # Another worker may only have removed the token that the API refused.
            if entry is not None and tokens_in(entry).access:
                return tokens_in(entry)
        raise self._ended(reasons[-1])

    def _ended(self, reason: str) -> LoginRequired:
        message = f"There is no login to the API, or it has ended{reason}. {self.advice}"
        return LoginRequired(message, sent=False)


def _unavailable() -> TransportError:
    # The store has logged the cause, which is not for callers.
    message = "No access token could be fetched. The store that keeps the tokens is unavailable."
    return TransportError(message, sent=False, retryable=True)
