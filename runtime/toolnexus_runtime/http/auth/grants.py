"""The OAuth grants that need no person, each made from the variables that ask for it."""

import asyncio
from collections.abc import Hashable
from dataclasses import replace
from functools import partial

from ...errors import ConfigurationError
from ...storage.sealing import row_id
from ...tools.variables import Variables
from ..client import CallLimits
from ..endpoint import is_absolute, parse_address
from .assertions import SigningKey, assertion_lifetime, json_object
from .issuer import Client
from .passwords import with_lockout_pause
from .schemes import OAuth2, Scheme
from .stored import rotating_source
from .token_requests import URN, request_tokens
from .tokens import Refused, Source, Tokens, TokenSource, cached

_NO_SUCH_GRANT = "unsupported_grant_type"


def grant_source(scheme: Scheme, grant: str, base_url: str, variables: Variables) -> Source:
    env, client = scheme.env, Client.of(scheme, base_url, variables, grant)
    if grant == "refresh_token":
        return rotating_source(client, variables.secret(f"{env}_REFRESH_TOKEN"))
    scope = scopes_of(scheme, variables, grant)
    if grant == "jwt-bearer":
        return _jwt_bearer_source(client, scope, variables)
    form = {"grant_type": grant, "scope": scope}
    if grant == "client_credentials":
        return TokenSource((client, scope), partial(request_tokens, client, form, check=""))
    user, password = variables.identifier(f"{env}_USERNAME"), variables.secret(f"{env}_PASSWORD")
    form |= {"username": user, "password": password}
    fetch = partial(request_tokens, client, form, check=f"{env}_USERNAME and {env}_PASSWORD")
    account = client, user, password
    return TokenSource((account, scope), with_lockout_pause(account, fetch))


def exchanged(scheme: Scheme, subject_token: str, variables: Variables) -> Source:
    """Exchange a caller's token by RFC 8693, or else by Microsoft Entra's on-behalf-of flow.

    `variables` are the operator's, who alone names the issuer.
    """
    url = exchange_url(scheme.env, variables)
    client = Client.of(OAuth2(scheme.env), url, variables, "token-exchange")
    client = replace(client, token_url=url, refresh_url="", discovery_url="")
    scope = scopes_of(scheme, variables, "token-exchange")
    form = {
        "grant_type": f"{URN}grant-type:token-exchange",
        "subject_token": subject_token,
        "subject_token_type": f"{URN}token-type:access_token",
        "scope": scope,
    }
    on_behalf_of = {
        "grant_type": f"{URN}grant-type:jwt-bearer",
        "assertion": subject_token,
        "requested_token_use": "on_behalf_of",
        "scope": scope,
    }
    check = f"{scheme.env}_EXCHANGE_URL, {scheme.env}_AUDIENCE and {scheme.env}_SCOPES"

    async def ask(limits: CallLimits) -> Tokens:
        learnt: dict[str, bool] = cached(("exchange", url), dict)
        if learnt.get("is_entra"):
            return await request_tokens(client, on_behalf_of, limits, check)
        try:
            return await request_tokens(client, form, limits, check)
        except Refused as error:
            if error.code != _NO_SUCH_GRANT and "AADSTS" not in str(error):
                raise
            first = error
        try:
            tokens = await request_tokens(client, on_behalf_of, limits, check)
        except Refused as error:
            raise first if error.code == _NO_SUCH_GRANT else error from None
        learnt["is_entra"] = True
        return tokens

    async def fetch(limits: CallLimits) -> Tokens:
        tokens = await ask(limits)
        if tokens.access == subject_token:
            raise ConfigurationError(
                "The issuer gave the caller's own token back, which is never sent to the API. "
                f"Check {scheme.env}_AUDIENCE."
            )
        return replace(tokens, refresh="")

    return TokenSource((client, scope, row_id(subject_token)), fetch)


def exchange_url(env: str, variables: Variables) -> str:
    url = variables.setting(f"{env}_EXCHANGE_URL").strip()
    if url and not is_absolute(url):
        raise ConfigurationError(f"{env}_EXCHANGE_URL must be an http:// or https:// URL.")
    return url and parse_address(url).url()


def scopes_of(scheme: Scheme, variables: Variables, grant: str) -> str:
    if variables.has_setting(f"{scheme.env}_SCOPES"):
        return variables.setting(f"{scheme.env}_SCOPES").strip()
    if not isinstance(scheme, OAuth2):
        return ""
    if grant in ("authorization_code", "device_code"):
        return " ".join(scheme.login_scopes or scheme.scopes)
    if scheme.needs is not None:
        return " ".join(scheme.needs)
    # What a person may grant is not for a client that acts for itself.
    is_for_itself = grant == "client_credentials"
    return " ".join(scheme.scopes or (() if is_for_itself else scheme.login_scopes))


def _jwt_bearer_source(client: Client, scope: str, variables: Variables) -> Source:
    """The JWT bearer grant, with an assertion that is given or that we sign."""
    env, form = client.env, {"grant_type": f"{URN}grant-type:jwt-bearer", "scope": scope}
    if given := variables.secret(f"{env}_ASSERTION"):
        form["assertion"] = given
        fetch = partial(request_tokens, client, form, check=f"{env}_ASSERTION")
        return TokenSource((client, scope, given), fetch)
    key, claims = client.key, {"iss": client.id, "sub": variables.identifier(f"{env}_SUBJECT")}
    check = f"{env}_SUBJECT, {env}_CLAIMS and {env}_PRIVATE_KEY"
    # The key signs the grant, so it is not the client's login as well.
    client = replace(client, key=None)
    if text := variables.secret(name := f"{env}_SERVICE_ACCOUNT"):
        account = json_object(name, text, "client_email", "private_key", "token_uri")
        pem, key_id = variables.conceal(account["private_key"]), account.get("private_key_id", "")
        key = SigningKey(name, pem, str(key_id), "", "", assertion_lifetime(env, variables))
        check = name
        claims["iss"] = account["client_email"]
        if not variables.setting(f"{env}_TOKEN_URL"):
            if not is_absolute(account["token_uri"]):
                raise ConfigurationError(f"The token_uri in {name} must be an https:// URL.")
            client = replace(client, token_url=parse_address(account["token_uri"]).url())
    further = variables.setting(f"{env}_CLAIMS")
    # Google and DocuSign read the scopes from the assertion, and others from the form.
    signed = {name: value for name, value in (claims | {"scope": scope}).items() if value}
    signed |= json_object(f"{env}_CLAIMS", further)

    async def signing(limits: CallLimits) -> Tokens:
        assert key is not None
        found = await client.discovered(limits, "token_url")
        assertion = await asyncio.to_thread(key.sign, signed, found.url("token_url"))
        return await request_tokens(found, form | {"assertion": assertion}, limits, check)

    identity: Hashable = client, scope, key, tuple(claims.values()), further
    return TokenSource(identity, signing)
