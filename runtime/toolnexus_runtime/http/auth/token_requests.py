"""Ask an issuer for tokens as a client, and say why it refused."""

import asyncio
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote_plus, urlencode

from ...text import clipped
from ...tools.redaction import redact
from ...tools.variables import Variables
from ..client import CallLimits, Response, TransportError, send
from ..parameters import FORM, JSON
from ..request import Request
from .issuer import Client, Fields, json_answer
from .schemes import basic_authorization
from .tokens import Refused, Tokens, kept, renewal_time

URN = "urn:ietf:params:oauth:"

_NO_SECRETS = ("grant_type", "scope", "redirect_uri", "subject_token_type", "token_type_hint")
# After one of these the client's login was not the fault, so no other place for it is tried.
_NOT_THE_CLIENT = (
    *("invalid_scope", "invalid_grant", "invalid_target", "unsupported_grant_type"),
    *("authorization_pending", "slow_down", "expired_token"),
)
_LONGEST_REASON = 500


async def request_tokens(
    client: Client, form: Mapping[str, str], limits: CallLimits, check: str
) -> Tokens:
    """`check` names the variables that hold the grant, for when the issuer refuses it."""
    client = await client.discovered(limits, "token_url")
    is_refresh = form["grant_type"] == "refresh_token"
    url = (is_refresh and client.refresh_url) or client.url("token_url")
    secrets: list[str] = []
    try:
        response = await post(client, url, form, client.fields, limits, secrets)
    except TransportError as error:
        message = redact(f"No access token could be fetched. {error}", secrets)
        raise type(error)(message, sent=False, retryable=error.retryable) from None
    answer = json_answer(response)
    if response.status < 300 and answer.get("access_token"):
        access = str(answer["access_token"])
        refresh = str(answer.get("refresh_token") or form.get("refresh_token", ""))
        return Tokens(access, refresh, renewal_time(access, answer.get("expires_in")))
    advice = _advice(client, response, check)
    summary = f"The token URL answered HTTP {response.status} with no access token."
    raise failure(f"No access token could be fetched. {advice}{summary}", response, secrets)


async def post(
    client: Client,
    url: str,
    form: Mapping[str, str],
    further: Fields,
    limits: CallLimits,
    secrets: list[str],
) -> Response:
    """Send a form with the client's login. `secrets` gets what an error must not show."""
    variables = Variables({})
    variables.secrets = secrets
    for name, value in form.items():
        variables.conceal("" if name in _NO_SECRETS else value)
    variables.conceal(client.secret)
    replaced = {name for name, _ in further}
    pairs = [*((n, v) for n, v in form.items() if v and n not in replaced), *further]
    identity = [("client_id", client.id)] if client.id else []

    async def attempt(place: str) -> Response:
        headers, own = {"Content-Type": FORM, "Accept": JSON}, identity
        if place == "basic":
            login = f"{quote_plus(client.id)}:{quote_plus(client.secret)}"
            headers["Authorization"], own = basic_authorization(login, variables), []
        elif place == "post":
            own = [*identity, ("client_secret", client.secret)]
        return await send(Request("POST", url, headers, urlencode(pairs + own).encode()), limits)

    if assertion := variables.conceal(await _assertion_of(client)):
        identity += [("client_assertion_type", f"{URN}client-assertion-type:jwt-bearer")]
        identity += [("client_assertion", assertion)]
    if assertion or not client.secret:
        return await attempt("")
    # Issuers must take the secret in a header, but many take it only in the form.
    learnt: dict[str, str] = kept(("secret in", client.token_url, client.id), dict)
    known = client.secret_in or learnt.get("place")
    response = await attempt(place := known or "basic")
    if not known and _may_be_the_client(response, form):
        second = await attempt("post")
        if not _may_be_the_client(second, form):
            response, place = second, "post"
    if response.status < 300 and not _code_of(response):
        learnt["place"] = place
    return response


def failure(summary: str, response: Response, secrets: Iterable[str]) -> TransportError:
    """An error that ends with the reason in a reply. Its other fields might be tokens."""
    answer = json_answer(response)
    keys = ("error", "error_description") if _code_of(response) else ("detail", "message", "error")
    given = (_text_in(answer.get(key)) for key in keys)
    reason = clipped(redact(" ".join(filter(None, given)), secrets), _LONGEST_REASON)
    message = f"{summary} {reason}".strip()
    if response.status >= 500 or response.status in (408, 429):
        return TransportError(message, sent=False, retryable=True)
    if response.status in (404, 405):
        return TransportError(message, sent=False)
    error = Refused(message, sent=False)
    error.code = _code_of(response)
    return error


def _text_in(value: Any) -> str:
    if isinstance(value, list) and value:
        return _text_in(value[0])
    if isinstance(value, dict):
        return _text_in(value.get("message") or value.get("msg"))
    return value if isinstance(value, str) else ""


async def _assertion_of(client: Client) -> str:
    if client.assertion or client.key is None:
        return client.assertion
    claims = {"iss": client.id, "sub": client.id}
    return await asyncio.to_thread(client.key.sign, claims, client.token_url)


def _code_of(response: Response) -> str:
    code = json_answer(response).get("error")
    return code if isinstance(code, str) else ""


def _may_be_the_client(response: Response, form: Mapping[str, str]) -> bool:
    code = _code_of(response)
    if "password" in form:
        # A second attempt might count as a second wrong password.
        return code == "invalid_client"
    is_refusal = response.status in (400, 401, 403) or (response.status == 200 and bool(code))
    return is_refusal and code not in _NOT_THE_CLIENT


def _advice(client: Client, response: Response, check: str) -> str:
    env, code = client.env, _code_of(response)
    proof = "CLIENT_ASSERTION" if client.assertion else "PRIVATE_KEY" if client.key else ""
    own = f"{env}_CLIENT_ID and {env}_{proof or 'CLIENT_SECRET'}"
    if response.status >= 500 or response.status == 429:
        return ""
    if code == "invalid_scope":
        return f"Set {env}_SCOPES to scopes that the client may have. "
    if code == "unsupported_grant_type":
        return (
            f"The issuer does not offer the grant that {check or own} stand for. For a password, "
            f"set {env}_USERNAME and {env}_PASSWORD. For a browser, run `toolnexus-gen login`. "
        )
    description = str(json_answer(response).get("error_description")).lower()
    if code == "invalid_target" or "audience" in description:
        return f"Check {env}_AUDIENCE and {env}_RESOURCE. "
    if not code and response.status not in (400, 401, 403, 422):
        return f"Check {env}_TOKEN_URL. "
    return f"Check {own if code == 'invalid_client' else check or own}. "
