"""The OAuth flows in which a person signs in: authorization code with PKCE, and device."""

import asyncio
import base64
import hashlib
import secrets
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, urlencode

from ...errors import CallError
from ...text import clipped
from ...tools.variables import Variables
from ..client import TransportError
from ..endpoint import is_absolute, parse_address
from ..network import TlsFiles
from .grants import scopes_of
from .issuer import Client, json_answer, parse_fields, target_fields
from .schemes import Scheme
from .token_requests import URN, failure, post, request_tokens
from .tokens import Refused, Tokens, fetch_limits

_DEVICE_SECONDS = 900
_DEVICE_INTERVAL = 5


class Attempt(NamedTuple):
    """One visit to the issuer. Only the `url` and the `state` may leave this program."""

    url: str
    state: str
    verifier: str
    redirect_url: str


def scope_for(client: Client, scheme: Scheme, variables: Variables) -> str:
    scope = scopes_of(scheme, variables, "authorization_code")
    # Without it most OpenID providers give no refresh token. Alone, it would replace the default.
    is_ours = scope and not variables.setting(f"{scheme.env}_SCOPES")
    if is_ours and client.offers_offline_access and "offline_access" not in scope.split():
        return f"{scope} offline_access"
    return scope


def begin(client: Client, scope: str, redirect_url: str, variables: Variables) -> Attempt:
    state, verifier = secrets.token_urlsafe(32), secrets.token_urlsafe(48)
    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest())
    query = {
        "response_type": "code",
        "client_id": client.id,
        "redirect_uri": redirect_url,
        "scope": scope,
        "state": state,
        "code_challenge": challenge.decode().rstrip("="),
        "code_challenge_method": "S256",
    }
    name = f"{client.env}_AUTHORIZATION_FIELDS"
    further = (*target_fields(client.env, variables), *parse_fields(name, variables.setting(name)))
    pairs = [*((key, value) for key, value in query.items() if value), *further]
    url = parse_address(client.url("authorization_url")).url(urlencode(pairs, quote_via=quote))
    return Attempt(url, state, verifier, redirect_url)


async def finish(
    client: Client, attempt: Attempt, answer: Mapping[str, str], tls: TlsFiles
) -> Tokens:
    """`answer` is the query with which the browser came back. The caller has checked its state."""
    if "error" in answer or not answer.get("code"):
        reason = f"{answer.get('error', 'no code')} {answer.get('error_description', '')}".strip()
        scopes = f" Check {client.env}_SCOPES." if answer.get("error") == "invalid_scope" else ""
        raise Refused(f"The issuer did not sign you in: {clipped(reason, 500)}.{scopes}")
    # RFC 9207. Microsoft's shared endpoints name a pattern, and not one issuer.
    expected = "" if "{" in client.issuer else client.issuer.rstrip("/")
    if expected and answer.get("iss", expected).rstrip("/") != expected:
        raise Refused("The answer came from another issuer than the one that was asked.")
    form = {
        "grant_type": "authorization_code",
        "code": answer["code"],
        "redirect_uri": attempt.redirect_url,
        "code_verifier": attempt.verifier,
    }
    return await request_tokens(client, form, fetch_limits(tls), "")


async def by_device(
    client: Client,
    scope: str,
    variables: Variables,
    tls: TlsFiles,
    show: Callable[[str, str], None],
) -> Tokens:
    """RFC 8628. `show` is given the address to visit and the code to enter there."""
    hidden: list[str] = []
    further = target_fields(client.env, variables)
    url = client.url("device_url")
    response = await post(client, url, {"scope": scope}, further, fetch_limits(tls), hidden)
    answer = json_answer(response)
    # Google has `_url`.
    keys = ("verification_uri_complete", "verification_uri", "verification_url")
    address = next((str(answer[key]) for key in keys if answer.get(key)), "")
    if not (answer.get("device_code") and answer.get("user_code") and is_absolute(address)):
        advice = f"Check {client.env}_CLIENT_ID, and that the client may use that flow."
        summary = f"The device flow did not start. {advice} The issuer answered HTTP"
        raise failure(f"{summary} {response.status}.", response, hidden)
    show(address, str(answer["user_code"]))
    interval = _number(answer.get("interval"), _DEVICE_INTERVAL)
    give_up = time.monotonic() + _number(answer.get("expires_in"), _DEVICE_SECONDS)
    form = {"grant_type": f"{URN}grant-type:device_code", "device_code": str(answer["device_code"])}
    while time.monotonic() < give_up:
        await asyncio.sleep(interval)
        try:
            return await request_tokens(client, form, fetch_limits(tls), "")
        except Refused as error:
            if error.code == "expired_token":
                break
            if error.code == "access_denied":
                raise Refused("The issuer did not sign you in: access_denied.") from None
            if error.code not in ("authorization_pending", "slow_down"):
                raise
            interval += _DEVICE_INTERVAL if error.code == "slow_down" else 0
        except TransportError as error:
            if not error.retryable:
                raise
            interval = interval * 2 or _DEVICE_INTERVAL
    raise Refused("The code expired before anyone signed in with it.")


async def revoke(client: Client, tokens: Tokens, tls: TlsFiles) -> bool:
    """Whether the issuer has ended the login too (RFC 7009). Not all have a way to."""
    with suppress(CallError):
        client = await client.discovered(fetch_limits(tls), "revocation_url")
        if client.revocation_url:
            hint = "refresh_token" if tokens.refresh else "access_token"
            form = {"token": tokens.refresh or tokens.access, "token_type_hint": hint}
            response = await post(client, client.revocation_url, form, (), fetch_limits(tls), [])
            return response.status < 300
    return False


def _number(value: object, default: float) -> float:
    return float(str(value)) if str(value).replace(".", "", 1).isdecimal() else default
