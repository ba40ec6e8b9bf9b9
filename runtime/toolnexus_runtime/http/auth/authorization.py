"""The OAuth flows in which a person signs in: authorization code with PKCE, and device."""

import asyncio
import base64
import hashlib
import re
import secrets
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple
from urllib.parse import quote, urlencode

from ...errors import CallError
from ...text import clipped
from ...tools.variables import Variables
from ..client import TransportError
from ..endpoint import TlsFiles, is_absolute, parse_address
from .grants import scopes_of
from .issuer import Client, json_answer, parse_fields, target_fields
from .refusals import advice_on, code_of, error_for, reason_of
from .schemes import Scheme
from .token_requests import URN, post, request_tokens
from .tokens import Refused, Tokens, fetch_limits

_OFFLINE = "offline_access"
_DEVICE_SECONDS = 900
_DEVICE_INTERVAL = 5


class Attempt(NamedTuple):
    """One visit to the issuer. Only the `url` and the `state` may leave this program.

    scopes: what this visit asks for, and then what to ask for if `offline_access` is refused.
    """

    url: str
    state: str
    verifier: str
    redirect_url: str
    scopes: Sequence[str] = ()


class OfflineAccessRefused(Refused):
    """The sign-in should be repeated with the next of its scopes."""


def scopes_to_try(client: Client, scheme: Scheme, variables: Variables) -> list[str]:
    """Return the scope to ask for, and after it the same without `offline_access`.

    Most OpenID providers give no refresh token without that, but Keycloak refuses it to some users.
    """
    scope = scopes_of(scheme, variables, "authorization_code")
    others = [one for one in scope.split() if one != _OFFLINE]
    # Alone, it would replace the issuer's default scopes.
    if client.has_given_scopes or not others:
        return [scope]
    if _OFFLINE in scope.split():
        return [scope, " ".join(others)]
    return [f"{scope} {_OFFLINE}", scope] if client.offers_offline_access else [scope]


def begin(
    client: Client, scopes: Sequence[str], redirect_url: str, variables: Variables
) -> Attempt:
    """Start the authorization code flow for the first of `scopes`."""
    state, (verifier, challenge) = secrets.token_urlsafe(32), _new_pkce()
    query = {
        "response_type": "code",
        "client_id": client.id,
        "redirect_uri": redirect_url,
        "scope": scopes[0],
        "state": state,
        **challenge,
    }
    name = f"{client.env}_AUTHORIZATION_FIELDS"
    further = (*target_fields(client.env, variables), *parse_fields(name, variables.setting(name)))
    pairs = [*((key, value) for key, value in query.items() if value), *further]
    url = parse_address(client.url("authorization_url")).url(urlencode(pairs, quote_via=quote))
    return Attempt(url, state, verifier, redirect_url, scopes)


async def finish(
    client: Client, attempt: Attempt, answer: Mapping[str, str], tls: TlsFiles
) -> Tokens:
    """Exchange the code in `answer`, the query that the browser came back with, for tokens.

    The caller has checked its `state`.
    """
    _check_issuer(client, answer.get("iss"))
    with _noticing_offline_refusal(attempt.scopes):
        if "error" in answer or not answer.get("code"):
            code = answer.get("error", "no code")
            reason = clipped(f"{code} {answer.get('error_description', '')}".strip(), 500)
            advice = f" Check {client.env}_SCOPES." if code == "invalid_scope" else ""
            error = Refused(f"The issuer did not sign you in: {reason}.{advice}")
            error.code = code
            raise error
        form = {
            "grant_type": "authorization_code",
            "code": answer["code"],
            "redirect_uri": attempt.redirect_url,
            "code_verifier": attempt.verifier,
        }
        return await request_tokens(client, form, fetch_limits(tls), "")


def _check_issuer(client: Client, named: str | None) -> None:
    """Refuse an answer that may have come from another issuer (RFC 9207)."""
    if named is None and client.sends_iss:
        raise Refused(
            "The answer does not name its issuer (`iss`), as the issuer's metadata promises."
        )
    # Microsoft's shared endpoints name a pattern, with `{tenantid}` for each issuer's own id.
    literals = re.split(r"\{[^}]*\}", client.issuer.rstrip("/"))
    expected = "[^/]+".join(map(re.escape, literals))
    if named is not None and expected and not re.fullmatch(expected, named.rstrip("/")):
        raise Refused("The answer came from another issuer than the one that was asked.")


@contextmanager
def _noticing_offline_refusal(scopes: Sequence[str]) -> Iterator[None]:
    try:
        yield
    except Refused as error:
        if scopes[1:] and (error.code == "invalid_scope" or "offline" in str(error).lower()):
            raise OfflineAccessRefused(str(error)) from None
        raise


def _new_pkce() -> tuple[str, dict[str, str]]:
    """Return a verifier, and the fields that send its challenge (RFC 7636)."""
    verifier = secrets.token_urlsafe(48)
    digest = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest())
    return verifier, {
        "code_challenge": digest.decode().rstrip("="),
        "code_challenge_method": "S256",
    }


async def by_device(
    client: Client,
    scopes: Sequence[str],
    variables: Variables,
    tls: TlsFiles,
    show: Callable[[str, str], None],
) -> tuple[Tokens, str]:
    """Run the device flow (RFC 8628), and return the tokens with the scope that they are for.

    `show` is given the address to visit and the code to enter there.
    """
    with suppress(OfflineAccessRefused), _noticing_offline_refusal(scopes):
        return await _device_flow(client, scopes[0], variables, tls, show), scopes[0]
    return await by_device(client, scopes[1:], variables, tls, show)


async def _device_flow(
    client: Client,
    scope: str,
    variables: Variables,
    tls: TlsFiles,
    show: Callable[[str, str], None],
) -> Tokens:
    hidden: list[str] = []
    url, further = client.url("device_url"), target_fields(client.env, variables)
    # RFC 8628 has no PKCE. But Keycloak may demand it, and an issuer must ignore unknown fields.
    verifier, challenge = _new_pkce()
    form = {"scope": scope}
    response = await post(client, url, form | challenge, further, fetch_limits(tls), hidden)
    if response.status == 400 and "challenge" in reason_of(response):
        verifier = ""
        response = await post(client, url, form, further, fetch_limits(tls), hidden)
    answer = json_answer(response)
    # Google writes `verification_url`.
    keys = ("verification_uri_complete", "verification_uri", "verification_url")
    address = next((str(answer[key]) for key in keys if answer.get(key)), "")
    if not (answer.get("device_code") and answer.get("user_code") and is_absolute(address)):
        advice = advice_on(response, client, {"grant_type": "device_code"}, "")
        if code_of(response) == "unauthorized_client":
            advice = "Check that the client may use that flow. "
        advice = advice.replace("_TOKEN_URL", "_DEVICE_URL")
        summary = f"The device flow did not start. {advice}The issuer answered HTTP"
        raise error_for(f"{summary} {response.status}.", response, hidden)
    show(address, str(answer["user_code"]))
    interval = _number(answer.get("interval"), _DEVICE_INTERVAL)
    deadline = time.monotonic() + _number(answer.get("expires_in"), _DEVICE_SECONDS)
    form = {"grant_type": f"{URN}grant-type:device_code", "device_code": str(answer["device_code"])}
    form["code_verifier"] = verifier
    while time.monotonic() < deadline:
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
    """Ask the issuer to revoke a login (RFC 7009), and return whether it did."""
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
