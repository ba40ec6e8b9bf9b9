"""Sign a caller in through the browser: from its link, via the issuer, to a stored login.

A link can be forwarded, so whoever signs in must also prove to be the caller. Either the browser
first signs in where the caller's own token comes from, or it is shown a code at the end, which
only that caller can hand in.
"""

import logging
import re
import secrets
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import urlsplit

from ..errors import CallError, Refusal
from ..gateway.principal import Principal
from ..http.auth import authorization
from ..http.auth.issuer import Client
from ..http.auth.schemes import OAuth2, Scheme
from ..http.auth.stored import data_of
from ..http.auth.tokens import Refused, fetch_limits
from ..http.endpoint import NO_TLS_FILES, TlsFiles
from ..tools.variables import Variables
from .accounts import Accounts, Api
from .steps import Facts, Steps

PATH = "/login"
IDENTITY = "TOOLNEXUS_LOGIN"
# In place of an API's name, in the redirect URL of the server's own issuer. No API has a hyphen.
IDENTITY_NAME = "this-server"

_CODE_LETTERS = "23456789ABCDEFGHJKMNPQRSTVWXYZ"
_CODE_LENGTH = 10
_GONE = (
    "This link has been used or has expired. If your account is not connected yet, ask your "
    "assistant for a new one."
)

logger = logging.getLogger("toolnexus.auth")


class IdentityCheck(NamedTuple):
    """The scheme with which a browser signs in to this server, and how to identify its token."""

    scheme: OAuth2
    identify: Callable[[str], Awaitable[Principal | None]]


class Invitation(NamedTuple):
    """What the person who opens a link is asked to agree to."""

    caller: str
    api_host: str


class Redirect(NamedTuple):
    url: str


class Finished(NamedTuple):
    """A finished sign-in. With a `code`, the login counts once its caller has submitted that."""

    caller: str
    code: str | None


class SignInFlow:
    """The steps of a sign-in. A `Refusal` has a `login_url` if it is worth trying again."""

    def __init__(self, accounts: Accounts, public_url: Callable[[], str | None]) -> None:
        self._accounts = accounts
        self._public_url = public_url
        self.steps = Steps(accounts.vault.store, accounts.vault.keys)
        self.identity: IdentityCheck | None = None

    def redirect_url(self, name: str) -> str:
        """Return one issuer's redirect URL. Each has its own, which prevents mix-up attacks."""
        return f"{self._public_url()}{PATH}/callback/{name}"

    def redirect_urls(self) -> list[str]:
        """Return the redirect URLs that the operator must register."""
        names = [*self._accounts.apis, *([IDENTITY_NAME] if self.identity else [])]
        return [self.redirect_url(name) for name in names]

    def needs_code(self, caller: Principal) -> bool:
        return self.identity is None or caller.from_table

    async def link(self, caller: Principal, api: Api) -> str:
        ticket, owner = secrets.token_urlsafe(24), self._accounts.row(caller, api)
        facts = {"ticket": ticket, "caller": caller.name, "api": api.name, "owner": owner}
        facts["proof"] = "code" if self.needs_code(caller) else "identity"
        # Calls that fail together give one link.
        stored = await self.steps.reuse_or_add("link", ticket, owner, facts)
        return f"{self._public_url()}{PATH}/{stored['ticket']}"

    async def invitation(self, ticket: str) -> Invitation:
        """Describe a link without using it up, since chat programs fetch links to preview them."""
        facts = self._require_valid(await self.steps.peek("link", ticket))
        base_url = self._accounts.apis[facts["api"]].use.base_url(Variables(None))
        return Invitation(facts["caller"], urlsplit(base_url).netloc)

    async def start(self, ticket: str, browser: str) -> Redirect:
        """Go to the issuer. Later steps need the same `browser` secret.

        The link lasts until a sign-in succeeds, so a refusal or a double click does not cost it.
        """
        facts = self._require_valid(await self.steps.peek("link", ticket))
        name = IDENTITY_NAME if facts["proof"] == "identity" else facts["api"]
        with self._offering_retry(facts):
            return await self._begin(name, facts, browser)

    async def come_back(
        self, name: str, answer: Mapping[str, str], browser: str
    ) -> Redirect | Finished:
        secret = f"{name} {answer.get('state')} {browser}"
        if (facts := await self.steps.take("issuer", secret)) is None:
            return await self._reloaded(secret)
        self._require_valid(facts)
        # Under another owner, since these steps do not mean that a sign-in is under way.
        past = f"{facts['owner']} past"
        await self.steps.add("answered", secret, past, facts)
        with self._offering_retry(facts):
            step = await self._finish(name, answer, facts, browser)
        if isinstance(step, Finished):
            await self.steps.add("done", secret, past, facts | {"code": step.code})
            await self.steps.take("link", facts["ticket"])
        return step

    async def _finish(
        self, name: str, answer: Mapping[str, str], facts: Facts, browser: str
    ) -> Redirect | Finished:
        _, client, tls = await self._issuer(name)
        attempt = authorization.Attempt(*facts["attempt"])
        try:
            tokens = await authorization.finish(client, attempt, answer, tls)
        except authorization.OfflineAccessRefused:
            again = authorization.begin(
                client, attempt.scopes[1:], attempt.redirect_url, Variables(None)
            )
            return await self._send_to(name, again, facts, browser)
        if name == IDENTITY_NAME:
            await self._check_identity(tokens.access, facts["caller"])
            facts["proof"] = "given"
            return await self._begin(facts["api"], facts, browser)
        if facts["proof"] == "given":
            await self._accounts.vault.put(facts["owner"], data_of(tokens))
            return Finished(facts["caller"], None)
        code = "".join(secrets.choice(_CODE_LETTERS) for _ in range(_CODE_LENGTH))
        await self.steps.add("code", f"{facts['owner']} {code}", facts["owner"], data_of(tokens))
        return Finished(facts["caller"], f"{code[:5]}-{code[5:]}")

    async def _reloaded(self, secret: str) -> Finished:
        """Say how things stand now with a sign-in whose browser has come back before."""
        if done := await self.steps.peek("done", secret):
            owner, code = done["owner"], done["code"]
            if code and await self.steps.peek("code", f"{owner} {code.replace('-', '')}"):
                return Finished(done["caller"], code)
            if await self._accounts.vault.get(owner):
                return Finished(done["caller"], None)
        facts = await self.steps.peek("answered", secret)
        if facts and await self.steps.peek("link", facts["ticket"]):
            raise self._retry(facts, "This sign-in did not finish.")
        raise Refusal(
            "forbidden",
            "This sign-in was not started in this browser, or is over. If your account is not "
            "connected yet, ask your assistant for a new link.",
        )

    @contextmanager
    def _offering_retry(self, facts: Facts) -> Iterator[None]:
        """Put an issuer's error in plain words. Its details are for the operator, so they are logged."""
        try:
            yield
        except CallError as error:
            if isinstance(error, Refused) and error.code == "access_denied":
                message = "Access was refused, by you or by the site where you signed in."
                raise self._retry(facts, message) from None
            logger.warning("The sign-in of %r failed: %r", facts["caller"], str(error))
            message = (
                "The sign-in could not be completed. If that happens again, tell whoever runs "
                "this server: its log has the cause."
            )
            raise self._retry(facts, message, error.kind) from None

    def _retry(self, facts: Facts, message: str, kind: str = "forbidden") -> Refusal:
        return Refusal(kind, message, login_url=f"{self._public_url()}{PATH}/{facts['ticket']}")

    async def is_under_way(self, caller: Principal, api: str) -> bool:
        """Whether this caller has a link that is still open, or a browser that is at the issuer."""
        known = self._accounts.apis.get(api)
        return known is not None and await self.steps.has_any(self._accounts.row(caller, known))

    async def confirm(self, caller: Principal, code: str) -> Api | None:
        """Store the login for which this caller's browser was shown the code."""
        code = re.sub(r"[\s-]", "", code).upper()
        for api in self._accounts.apis.values():
            owner = self._accounts.row(caller, api)
            if data := await self.steps.take("code", f"{owner} {code}"):
                await self._accounts.vault.put(owner, data)
                return api
        return None

    def _require_valid(self, facts: Facts | None) -> Facts:
        """Return a stored step's facts, or refuse if it is gone or no longer fits the settings."""
        if facts is None or facts["api"] not in self._accounts.apis:
            raise Refusal("not-found", _GONE)
        if facts["proof"] == "identity" and self.identity is None:
            raise Refusal("not-found", _GONE)
        return facts

    async def _issuer(self, name: str) -> tuple[Scheme, Client, TlsFiles]:
        variables = Variables(None)
        if name == IDENTITY_NAME and self.identity:
            scheme: Scheme = self.identity.scheme
            client, tls = Client.of(scheme, "", variables, "authorization_code"), NO_TLS_FILES
        else:
            use = self._accounts.apis[name].use
            scheme, client, tls = use.scheme, use.client(variables), use.tls(variables)
        return scheme, await client.discovered(fetch_limits(tls)), tls

    async def _begin(self, name: str, facts: Facts, browser: str) -> Redirect:
        (scheme, client, _), variables = await self._issuer(name), Variables(None)
        scopes = authorization.scopes_to_try(client, scheme, variables)
        attempt = authorization.begin(client, scopes, self.redirect_url(name), variables)
        return await self._send_to(name, attempt, facts, browser)

    async def _send_to(
        self, name: str, attempt: authorization.Attempt, facts: Facts, browser: str
    ) -> Redirect:
        secret = f"{name} {attempt.state} {browser}"
        await self.steps.add("issuer", secret, facts["owner"], facts | {"attempt": attempt})
        return Redirect(attempt.url)

    async def _check_identity(self, token: str, caller: str) -> None:
        assert self.identity is not None
        found = await self.identity.identify(token)
        if found is None:
            raise Refused(
                "This server does not accept the token that its own issuer gave. Its operator "
                f"should check {IDENTITY}_SCOPES, {IDENTITY}_AUDIENCE and {IDENTITY}_RESOURCE.",
            )
        if found.name != caller:
            logger.warning(
                "The sign-in link of %r was opened by %r, and refused.", caller, found.name
            )
            raise Refusal(
                "forbidden",
                "This link was made for someone else, so nothing was connected. Had you gone on, "
                "they could have acted as you.",
            )
