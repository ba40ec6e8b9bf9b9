"""Sign in at an API's own login endpoint, which answers with a token or with cookies."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ...errors import ArgumentError, ConfigurationError
from ...tools.select import search
from ...tools.variables import REFERENCE, Variables
from ..bodies import encode_body
from ..client import CallLimits, TransportError, send
from ..endpoint import is_absolute, parse_address
from ..paging import HEADER
from ..parameters import FORM, JSON, Body
from ..request import Request
from ..response import Response
from .passwords import with_lockout_pause
from .refusals import error_for
from .schemes import Session, basic_authorization, user_and_password
from .tokens import Source, Tokens, TokenSource, renewal_time


def session_source(scheme: Session, base_url: str, variables: Variables) -> Source:
    request = _login_request(scheme, base_url, variables)
    secrets = list(variables.secrets)

    async def fetch(limits: CallLimits) -> Tokens:
        try:
            response = await send(request, limits)
        except TransportError as error:
            message = f"Signing in failed. {error}"
            raise type(error)(message, sent=False, retryable=error.retryable) from None
        if response.status < 400 and (tokens := _tokens_in(response, scheme)):
            return tokens
        wanted = f"token at `{scheme.token}`" if scheme.token else f"cookie {scheme.cookie or ''}"
        summary = f"The login endpoint answered HTTP {response.status} with no {wanted.strip()}."
        raise error_for(f"Signing in failed. Check {scheme.advice()}. {summary}", response, secrets)

    account = request.url, request.body, *request.headers.items()
    return TokenSource((account, scheme.token, scheme.cookie), with_lockout_pause(account, fetch))


def cookies_in(session: str) -> dict[str, str]:
    return {name: value for name, _, value in (p.partition("=") for p in session.split("; "))}


def _login_request(scheme: Session, base_url: str, variables: Variables) -> Request:
    url = scheme.url if "://" in scheme.url else f"{base_url}/{scheme.url.lstrip('/')}"
    if not is_absolute(url):
        raise ConfigurationError("A session's url must be a path, or an http:// or https:// URL.")
    request = Request(scheme.method, parse_address(url).url(), {"Accept": JSON})
    # A form's login often answers with a redirect, and that is the reply with the cookies.
    request.follows_redirects = False
    if scheme.fields:
        body = Body(FORM if scheme.form else JSON)
        request.body = encode_body(_with_variables(scheme.fields, "", variables), body).data
        request.set_header("Content-Type", body.media_type)
    if scheme.basic:
        login = user_and_password(scheme.env, variables)
        request.set_header("Authorization", basic_authorization(login, variables))
    for name, template in scheme.headers.items():
        request.set_header(name, variables.expand_secrets(template, name))
    return request


def _with_variables(value: Any, name: str, variables: Variables) -> Any:
    if isinstance(value, Mapping):
        return {key: _with_variables(item, key, variables) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_variables(item, name, variables) for item in value]
    is_template = isinstance(value, str) and REFERENCE.search(value)
    return variables.expand_secrets(value, name) if is_template else value


def _tokens_in(response: Response, scheme: Session) -> Tokens | None:
    expires_in = _value_at(scheme.expires_in, response)
    if scheme.token:
        token = _value_at(scheme.token, response)
        if not isinstance(token, str) or not token:
            return None
        token = token.removeprefix(scheme.prefix or "Bearer ")
        return Tokens(token, renew_at=renewal_time(token, expires_in))
    cookies, lifetimes = {}, []
    for header, text in response.headers.items():
        if header.lower() == "set-cookie":
            pair, *attributes = (part.strip() for part in text.split(";"))
            name, _, value = pair.partition("=")
            ages = [one[8:] for one in attributes if one.lower().startswith("max-age=")]
            age = float(ages[0]) if ages and ages[0].removeprefix("-").isdecimal() else math.inf
            if value and age > 0:
                cookies[name] = value
                lifetimes += [age] if scheme.cookie in (None, name) else []
    if not lifetimes:
        return None
    session = "; ".join(f"{name}={value}" for name, value in cookies.items())
    return Tokens(session, renew_at=renewal_time("", expires_in or min(lifetimes)))


def _value_at(place: str | None, response: Response) -> Any:
    if place and place.startswith(HEADER):
        return response.headers.get(place.removeprefix(HEADER))
    with suppress(ValueError, TypeError, RecursionError, ArgumentError):
        return search(place, json.loads(response.body)) if place else None
    # Some answer with the bare token.
    is_text = response.media_type == "text/plain"
    return response.body.decode(errors="replace").strip() if place == "@" and is_text else None
