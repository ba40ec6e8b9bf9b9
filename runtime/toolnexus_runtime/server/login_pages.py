"""The pages that a person sees while connecting their own account. They take no bearer token."""

import base64
import hashlib
import logging
import re
import secrets
from html import escape

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import Scope

from ..errors import CallError, Refusal
from ..http.auth.schemes import OAuth2
from ..logins.flow import IDENTITY, PATH, Finished, IdentityCheck, Redirect, SignInFlow
from ..tools.variables import Variables
from .auth.bearer import BearerAuth
from .auth.jwt import JwtVerifier
from .problems import STATUS_OF_KIND

_BROWSER_SECRET = re.compile(r"[\w-]{43}", re.ASCII)
_STYLE = (
    ":root{color-scheme:light dark}body{font:1rem/1.5 system-ui,sans-serif;max-width:34rem;"
    "margin:15vh auto;padding:0 1rem;overflow-wrap:anywhere}button{font:inherit;padding:.5rem 1.5rem}"
    "code{font-size:2rem;letter-spacing:.1em;user-select:all}"
)
_STYLE_DIGEST = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()
# No `form-action`, because a browser would apply it to the issuer's redirects too.
_HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; style-src 'sha256-{_STYLE_DIGEST}'; img-src data:; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}

logger = logging.getLogger("toolnexus.auth")


class LoginPages:
    def __init__(self, flow: SignInFlow, auth: BearerAuth) -> None:
        self._flow = flow
        verifier = auth.verifier
        if isinstance(verifier, JwtVerifier) and Variables(None).has_secret(
            f"{IDENTITY}_CLIENT_ID"
        ):
            scopes = verifier.scopes or ["openid"]
            scheme = OAuth2(IDENTITY, discovery_url=verifier.issuer, login_scopes=scopes)
            flow.identity = IdentityCheck(scheme, auth.identify)

    async def answer(self, scope: Scope, path: str) -> Response | None:
        """Return the page at `path`, or None if that is not a login page."""
        if not path.startswith(f"{PATH}/"):
            return None
        try:
            return await self._page(Request(scope), path.removeprefix(f"{PATH}/"))
        except CallError as error:
            logger.warning("A sign-in page failed: %r", str(error))
            text = "This server is not set up for it. Tell whoever runs it: its log has the cause."
            return _page("You cannot sign in just now", f"<p>{text}</p>", 500)
        except Refusal as refusal:
            return _refusal_page(refusal)

    async def _page(self, request: Request, rest: str) -> Response:
        is_secure = self._flow.redirect_url("").startswith("https:")
        # With this prefix, no other host of the same domain can set it.
        cookie = "__Host-toolnexus-login" if is_secure else "toolnexus-login"
        browser = request.cookies.get(cookie, "")
        browser = browser if _BROWSER_SECRET.fullmatch(browser) else ""
        name = rest.removeprefix("callback/")
        if name != rest and request.method == "GET":
            return _next(await self._flow.come_back(name, request.query_params, browser))
        if request.method == "POST":
            # A form on another site is sent without the cookie, and so cannot skip the question.
            if not browser:
                raise Refusal("forbidden", "Open the link itself, in a browser that keeps cookies.")
            return _next(await self._flow.start(rest, browser))
        caller, api = map(escape, await self._flow.invitation(rest))
        response = _page(
            "Connect your account",
            f"<p>This lets <strong>{caller}</strong> use your account at <strong>{api}</strong>.</p>"
            "<p>Go on only if that is you, and your own assistant has just given you this link. "
            "If a person sent it to you, close this page.</p>"
            '<form method="post"><button>Continue</button></form>',
        )
        value = browser or secrets.token_urlsafe(32)
        response.set_cookie(cookie, value, secure=is_secure, httponly=True, samesite="lax")
        return response


def _refusal_page(refusal: Refusal) -> Response:
    status, body = STATUS_OF_KIND.get(refusal.kind, 502), f"<p>{escape(str(refusal))}</p>"
    if link := refusal.facts.get("login_url"):
        body += f'<p><a href="{escape(link)}">Try again</a>, or close this page.</p>'
        return _page("Nothing was connected", body, status)
    # An earlier visit may well have connected the account, so this claims nothing about that.
    return _page("This sign-in cannot go on", body, status)


def _next(step: Redirect | Finished) -> Response:
    if isinstance(step, Redirect):
        return RedirectResponse(step.url, 303, _HEADERS)
    if step.code is None:
        return _page("Connected", "<p>Close this page, and go back to your assistant.</p>")
    return _page(
        "One more step",
        f"<p>Give this code to your own assistant:</p><p><code>{step.code}</code></p>"
        f"<p>It lets <strong>{escape(step.caller)}</strong> act as you. Never pass it to a person "
        "who asks for it.</p>",
    )


def _page(title: str, body: str, status: int = 200) -> Response:
    return HTMLResponse(
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">'
        f"<title>{title}</title><style>{_STYLE}</style><main><h1>{title}</h1>{body}</main></html>",
        status,
        _HEADERS,
    )
