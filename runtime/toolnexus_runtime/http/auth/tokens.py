"""Fetch OAuth2 access tokens, keep them until they expire, and fetch only one at a time."""

import asyncio
import json
import math
import time
from typing import Any, NamedTuple
from urllib.parse import quote_plus, urlencode, urljoin

from ...errors import ConfigurationError
from ...tools.redaction import redact
from ...tools.variables import Variables
from ..client import CallLimits, Response, TransportError, TransportTimeout, send
from ..endpoint import is_absolute, parse_address
from ..parameters import FORM, JSON
from ..request import Request
from .schemes import OAuth2, basic_authorization

_MOST_GRANTS = 10_000
_RENEW_EARLY_SECONDS = 30
_FETCH_SECONDS = 30
_LARGEST_ANSWER = 1024 * 1024


class _Grant(NamedTuple):
    url: str
    client_id: str
    client_secret: str
    refresh_token: str
    scopes: str
    given_token: str


class TokenSource:
    """The current token for one grant."""

    def __init__(self, grant: _Grant) -> None:
        self._grant = grant
        self._token = grant.given_token
        self._refresh_token = grant.refresh_token
        self._expires = math.inf
        # Servers must take the client's secret in a header, but many take it only in the form.
        self._secret_in_header = True
        self._fetches: dict[asyncio.AbstractEventLoop, asyncio.Task[str]] = {}

    async def token(self, variables: Variables, limits: CallLimits) -> str:
        if self._token and time.monotonic() < self._expires:
            return variables.conceal(self._token)
        try:
            async with asyncio.timeout_at(limits.deadline):
                # The fetch outlives a caller that gives up, or a new refresh token could be lost.
                return variables.conceal(await asyncio.shield(self._shared_fetch(limits)))
        except TimeoutError:
            message = f"No access token could be fetched within {limits.seconds:g} s."
            raise TransportTimeout(message, sent=False) from None
        except TransportError as error:
            # A copy, because every waiting call receives this error and may amend it.
            raise type(error)(str(error), sent=False, retryable=error.retryable) from None

    def reject(self, token: str) -> None:
        """Forget a token that the API refused, unless another call has replaced it already."""
        if token == self._token:
            self._token = ""

    def _shared_fetch(self, limits: CallLimits) -> asyncio.Task[str]:
        loop = asyncio.get_running_loop()

        def finished(task: asyncio.Task[str]) -> None:
            del self._fetches[loop]
            if not task.cancelled():
                task.exception()

        if loop not in self._fetches:
            own = CallLimits(
                _FETCH_SECONDS, loop.time() + _FETCH_SECONDS, _LARGEST_ANSWER, limits.tls
            )
            self._fetches[loop] = loop.create_task(self._fetch(own))
            self._fetches[loop].add_done_callback(finished)
        return self._fetches[loop]

    async def _fetch(self, limits: CallLimits) -> str:
        variables = Variables({})
        variables.secrets += [self._refresh_token, self._grant.client_secret]
        try:
            answer = _answer_of(await self._ask(variables, limits))
        except TransportError as error:
            message = redact(f"No access token could be fetched. {error}", variables.secrets)
            raise type(error)(message, sent=False, retryable=error.retryable) from None
        self._token = str(answer["access_token"])
        if self._refresh_token:
            self._refresh_token = str(answer.get("refresh_token") or self._refresh_token)
        try:
            lifetime = float(answer["expires_in"])
            self._expires = time.monotonic() + lifetime - min(_RENEW_EARLY_SECONDS, lifetime / 10)
        except (KeyError, TypeError, ValueError, OverflowError):
            self._expires = math.inf
        return self._token

    async def _ask(self, variables: Variables, limits: CallLimits) -> Response:
        in_header = self._secret_in_header
        response = await send(self._request(variables, secret_in_header=in_header), limits)
        if response.status in (400, 401, 403) and self._grant.client_secret:
            response = await send(self._request(variables, secret_in_header=not in_header), limits)
            if response.status < 300:
                self._secret_in_header = not in_header
        return response

    def _request(self, variables: Variables, *, secret_in_header: bool) -> Request:
        grant = self._grant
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
    if url and "//" not in url:
        url = urljoin(f"{base_url}/", url)
    if not url or not is_absolute(url):
        raise ConfigurationError(f"Set {scheme.env}_TOKEN_URL to the URL that issues tokens.")
    scopes = variables.setting(f"{scheme.env}_SCOPES") or " ".join(scheme.scopes)
    grant = _Grant(
        parse_address(url).url(),
        variables.identifier(f"{scheme.env}_CLIENT_ID"),
        variables.secret(f"{scheme.env}_CLIENT_SECRET"),
        refresh_token,
        # A refresh token may work only once, so all tools share it, whatever their scopes.
        "" if refresh_token else scopes,
        variables.secret(scheme.env),
    )
    source = _sources.pop(grant, None) or TokenSource(grant)
    if len(_sources) >= _MOST_GRANTS:
        del _sources[next(iter(_sources))]
    _sources[grant] = source
    return source


def _answer_of(response: Response) -> dict[str, Any]:
    try:
        answer = json.loads(response.body)
    except (ValueError, RecursionError):
        answer = None
    if not isinstance(answer, dict):
        answer = {}
    if response.status < 300 and answer.get("access_token"):
        return answer
    # Only the standard error fields are shown, since anything else might be a token.
    reason = " ".join(str(answer[key]) for key in ("error", "error_description") if key in answer)
    message = f"The token URL answered HTTP {response.status} with no access token. {reason}"
    raise TransportError(message.strip(), sent=False, retryable=response.status >= 500)
