"""Send a request with the credentials that have to be fetched, and explain a refusal of them."""

from collections.abc import Awaitable
from dataclasses import replace

from msgspec import structs

from ...tools.variables import REFERENCE, SHARED_VARIABLE, STAND_IN, Variables
from .. import styles
from ..client import CallLimits, send
from ..request import Request
from ..response import Response
from ..template import RequestTemplate
from .expiry import Expiry
from .schemes import AwsSigV4, OAuth2, Scheme, Session, advice_for
from .tokens import cached, is_cached


def send_authorised(
    request: Request, variables: Variables, limits: CallLimits
) -> Awaitable[Response]:
    for scheme in request.schemes:
        if variables.awaited or isinstance(scheme, OAuth2):
            return _send_with_tokens(request, variables, limits)
    return send(request, limits)


async def _send_with_tokens(request: Request, variables: Variables, limits: CallLimits) -> Response:
    response, can_renew = await _attempt(request, variables, limits)
    # A refused write is not repeated, but the next call gets a new token.
    if can_renew and request.is_safe_to_resend:
        response, _ = await _attempt(request, variables, limits)
    return response


async def _attempt(
    request: Request, variables: Variables, limits: CallLimits
) -> tuple[Response, bool]:
    """Send once. Return the response, and whether it refused a token that can be renewed."""
    awaited = [scheme for scheme in request.schemes if _must_fetch(scheme, variables)]
    expiries = [
        (scheme, Expiry.of(scheme, variables))
        for scheme in request.schemes
        if isinstance(scheme, OAuth2) or (scheme in awaited and not isinstance(scheme, AwsSigV4))
    ]
    ready, fetched = request, {}
    if awaited:
        # Most packages never fetch a token, and need not load the means.
        from .aws import signed
        from .sources import source_of

        ready = replace(request, headers=dict(request.headers))
        for scheme in awaited:
            if not isinstance(scheme, AwsSigV4):
                source = source_of(scheme, request.base_url, variables)
                token = await source.token(variables, limits)
                fetched[scheme.env] = source, token
                _insert_token(ready, scheme, token, variables)
        # Last, since a signature covers all the rest.
        for scheme in awaited:
            if isinstance(scheme, AwsSigV4):
                ready = await signed(ready, scheme, variables, limits)
    response, can_renew = await send(ready, limits), False
    for scheme, expiry in expiries:
        if not expiry.is_shown_by(response):
            continue
        response = structs.replace(response, refuses_token=True)
        if scheme.env in fetched:
            source, token = fetched[scheme.env]
            await source.reject(token)
            can_renew = True
        elif scheme.can_fetch(variables):
            can_renew = cached(("refused", variables.secret(scheme.env)), lambda: True)
    return response, can_renew


def _must_fetch(scheme: Scheme, variables: Variables) -> bool:
    """Whether the credential must be fetched. A given token is used until the API refuses it."""
    if scheme.env in variables.awaited:
        return True
    is_refused = isinstance(scheme, OAuth2) and is_cached(("refused", variables.secret(scheme.env)))
    return is_refused and scheme.can_fetch(variables)


def _insert_token(request: Request, scheme: Scheme, token: str, variables: Variables) -> None:
    """Put a fetched token where its stand-in is."""
    location, name = scheme.place()
    if location == "header":
        return request.set_header(name, scheme.format_token(token))
    escape = styles.escape if location == "query" else styles.escape_cookie
    old, new = (f"{escape(name)}={escape(scheme.format_token(text))}" for text in (STAND_IN, token))
    if isinstance(scheme, Session) and not scheme.token:
        from .sessions import cookies_in

        new, cookies = token, cookies_in(token)
        for value in cookies.values():
            variables.conceal(value)
        if scheme.csrf_header and scheme.csrf_cookie in cookies:
            request.set_header(scheme.csrf_header, cookies[scheme.csrf_cookie])
    if location == "query":
        address, _, query = request.url.partition("?")
        request.url = f"{address}?{_swapped(query, '&', old, new)}"
    else:
        request.set_header("Cookie", _swapped(request.headers["Cookie"], "; ", old, new))


def _swapped(pairs: str, separator: str, old: str, new: str) -> str:
    return separator.join(new if pair == old else pair for pair in pairs.split(separator))


def credential_advice(
    declared: RequestTemplate, request: Request, response: Response, variables: Variables
) -> str:
    if response.elsewhere:
        return "\n\nThis answer is from another origin, to which credentials do not follow."
    in_headers = [name for value in declared.headers.values() for name in REFERENCE.findall(value)]
    given = (name for name in in_headers if name not in variables.awaited)
    share = f" Callers get the server's only if {SHARED_VARIABLE} names it." * variables.has_logins
    if unset := " and ".join(name for name in given if not variables.has_secret(name)):
        return f"\n\nA header was sent without its credential. Set {unset}.{share}"
    if declared.auth and not request.schemes and not in_headers:
        return f"\n\nNo credential was sent. Set {advice_for(declared.auth)}.{share}"
    for scheme in (scheme for scheme in request.schemes if _must_fetch(scheme, variables)):
        if isinstance(scheme, AwsSigV4):
            settings = f"{scheme.env}_REGION and {scheme.env}_SERVICE"
            return (
                f"\n\nSet {scheme.advice()}, or give keys as for the AWS CLI. If you have, check "
                f"their rights, {settings}."
            )
        if not response.refuses_token:
            continue
        if not request.is_safe_to_resend:
            return "\n\nThe access token was refused. The next call will fetch a new one."
        if not isinstance(scheme, Session):
            settings = f"{scheme.env}_AUDIENCE and {scheme.env}_SCOPES"
            return f"\n\nThe API refused a token that had just been issued. Check {settings}."
    if not request.schemes or (response.status != 401 and not response.refuses_token):
        return ""
    return f"\n\nThe credential in {advice_for((request.schemes,))} was refused."
