"""Fetch OAuth2 access tokens, keep them until they expire, and fetch only one at a time."""

import asyncio
import json
import math
import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import quote_plus, urlencode, urljoin
from weakref import WeakKeyDictionary

from ..errors import ConfigurationError
from ..variables import Variables
from .auth import OAuth2, basic_authorization
from .client import Budget, Response, TransportError, TransportTimeout, send
from .endpoint import is_absolute
from .layout import FORM, JSON
from .request import Request

_MOST_GRANTS = 10_000
_RENEW_EARLY_SECONDS = 30


class _Grant(NamedTuple):
    url: str
    client_id: str
    client_secret: str
    refresh_token: str
    scopes: str
    given_token: str


@dataclass
class TokenSource:
    """The current token for one grant."""

    grant: _Grant = field(repr=False)
    _token: str = field(repr=False)
    _refresh_token: str = field(repr=False)
    _expires: float = math.inf
    _locks: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = field(
        default_factory=WeakKeyDictionary
    )

    async def token(self, variables: Variables, budget: Budget) -> str:
        if not self._is_fresh():
            lock = self._locks.setdefault(asyncio.get_running_loop(), asyncio.Lock())
            try:
                async with asyncio.timeout_at(budget.deadline):
                    await lock.acquire()
            except TimeoutError:
                raise TransportTimeout("Timed out waiting for a token.", sent=False) from None
            try:
                if not self._is_fresh():
                    await self._fetch(variables, budget)
            finally:
                lock.release()
        return variables.conceal(self._token)

    def reject(self, token: str) -> None:
        """Forget a token that the API refused, unless another call has replaced it already."""
        if token == self._token:
            self._token = ""

    def _is_fresh(self) -> bool:
        return bool(self._token) and time.monotonic() < self._expires

    async def _fetch(self, variables: Variables, budget: Budget) -> None:
        variables.conceal(self._refresh_token)
        try:
            # Servers must take the client's secret in a header, but many take it only in the form.
            response = await send(self._request(variables, secret_in_header=True), budget)
            if response.status in (400, 401, 403) and self.grant.client_secret:
                response = await send(self._request(variables, secret_in_header=False), budget)
        except TransportError as error:
            message = f"No access token could be fetched. {error}"
            raise type(error)(message, sent=False, passing=error.passing) from None
        answer = _answer_of(response)
        self._token = answer["access_token"]
        if self._refresh_token:
            self._refresh_token = str(answer.get("refresh_token") or self._refresh_token)
        try:
            lifetime = float(answer["expires_in"])
            self._expires = time.monotonic() + lifetime - min(_RENEW_EARLY_SECONDS, lifetime / 10)
        except (KeyError, TypeError, ValueError):
            self._expires = math.inf

    def _request(self, variables: Variables, *, secret_in_header: bool) -> Request:
        grant = self.grant
        headers = {"Content-Type": FORM, "Accept": JSON}
        if self._refresh_token:
            form = {"grant_type": "refresh_token", "refresh_token": self._refresh_token}
        else:
            form = {"grant_type": "client_credentials", "scope": grant.scopes}
        if secret_in_header and grant.client_secret:
            login = f"{quote_plus(grant.client_id)}:{quote_plus(grant.client_secret)}"
            headers["Authorization"] = basic_authorization(login, variables)
        else:
            form |= {"client_id": grant.client_id, "client_secret": grant.client_secret}
        body = urlencode({name: value for name, value in form.items() if value})
        return Request("POST", grant.url, headers, body.encode())


_sources: dict[_Grant, TokenSource] = {}


def token_source(scheme: OAuth2, base_url: str, variables: Variables) -> TokenSource:
    refresh_token = variables.secret(f"{scheme.env}_REFRESH_TOKEN")
    declared = (scheme.refresh_url if refresh_token else None) or scheme.token_url
    url = variables.setting(f"{scheme.env}_TOKEN_URL") or declared
    if not url or not is_absolute(url := urljoin(f"{base_url}/", url)):
        raise ConfigurationError(f"Set {scheme.env}_TOKEN_URL to the URL that issues tokens.")
    grant = _Grant(
        url,
        variables.secret(f"{scheme.env}_CLIENT_ID"),
        variables.secret(f"{scheme.env}_CLIENT_SECRET"),
        refresh_token,
        variables.setting(f"{scheme.env}_SCOPES") or " ".join(scheme.scopes),
        variables.secret(scheme.env),
    )
    source = _sources.pop(grant, None) or TokenSource(grant, grant.given_token, refresh_token)
    if len(_sources) >= _MOST_GRANTS:
        del _sources[next(iter(_sources))]
    _sources[grant] = source
    return source


def _answer_of(response: Response) -> dict[str, Any]:
    try:
        answer = json.loads(response.body)
    except ValueError:
        answer = None
    if not isinstance(answer, dict):
        answer = {}
    if response.status < 300 and answer.get("access_token"):
        return answer | {"access_token": str(answer["access_token"])}
    # Only the standard error fields are shown, since anything else might be a token.
    reason = " ".join(str(answer[key]) for key in ("error", "error_description") if key in answer)
    message = f"The token URL answered HTTP {response.status} with no access token. {reason}"
    raise TransportError(message.strip(), sent=False, passing=response.status >= 500)
