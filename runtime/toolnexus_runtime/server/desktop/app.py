"""The desktop page's ASGI app: the page, its sign-in, and the REST routes of a reviewer.

An agent is given the page's address, so the address must not sign anybody in. A ticket does, and
this process gives one only to the user's default browser or to a person's terminal.
"""

import asyncio
import re
import secrets
import time

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from ...approvals.store import ID
from ...errors import Refusal
from ...gateway.principal import Principal
from ...service import Service
from .. import review
from ..guard import AllowedHosts, require_local_peer
from ..problems import problem_of
from ..rest.app import RestApp
from ..wire import PRINCIPAL, JsonResponse, first_header, prepare_scope, read_object
from .browser import open_in_browser
from .peers import is_another_user
from .sessions import Sessions

_TICKET_SECONDS = 60
_MOST_TABS_PER_MINUTE = 6
_LONGEST_BODY = 8192
_NOT_STORED = {"Cache-Control": "no-store"}
_FOR_CALLERS = re.compile(r"/tools(/.*)?")


class DesktopApp:
    def __init__(self, service: Service, reviewer: Principal, port: int) -> None:
        self._rest = RestApp(service)
        self._reviewer = reviewer
        self._hosts = AllowedHosts([f"127.0.0.1:{port}"])
        # Whoever has only found the port cannot even make a tab open.
        self._root = f"/{secrets.token_urlsafe(9)}"
        self._sessions = Sessions()
        self._opened_at: list[float] = []
        self.url = f"http://127.0.0.1:{port}{self._root}/review"

    def signed_in_url(self, seconds: float = _TICKET_SECONDS, calls: str = "") -> str:
        """Return an address that signs one browser in. It must never reach an agent."""
        parts = [f"ticket={self._sessions.new_ticket(seconds)}", *ID.findall(calls)]
        return f"{self.url}#{','.join(parts)}"

    async def open_browser(self, calls: str = "") -> None:
        """Open the page in the user's default browser, signed in, at the ids in `calls`."""
        now = time.monotonic()
        self._opened_at = [then for then in self._opened_at if then > now - 60]
        if len(self._opened_at) >= _MOST_TABS_PER_MINUTE:
            raise Refusal("too-many-calls", "Several tabs have just opened. Try again in a minute.")
        self._opened_at.append(now)
        if not await asyncio.to_thread(open_in_browser, self.signed_in_url(calls=calls)):
            raise Refusal("not-found", "No browser could be opened on the server's machine.")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        prepare_scope(scope)
        try:
            handler = await self._handler_for(Request(scope, receive))
        except Refusal as refusal:
            handler = problem_of(refusal)
        await handler(scope, receive, send)

    async def _handler_for(self, request: Request) -> ASGIApp:
        scope = request.scope
        require_local_peer(scope)
        self._hosts.check_host(scope)
        self._hosts.check_origin(scope)
        if await asyncio.to_thread(is_another_user, scope["client"][1], scope["server"][1]):
            raise Refusal("forbidden", "This page belongs to another user of this machine.")
        if not scope["path"].startswith(f"{self._root}/"):
            raise Refusal("not-found", "This link is out of date. Ask your agent for a new one.")
        scope["root_path"], path = self._root, scope["path"].removeprefix(self._root)
        if request.method == "GET" and (page := review.page(path, is_desktop=True)):
            return page
        if (request.method, path) == ("POST", "/session/open"):
            await self.open_browser(await _field(request, "calls"))
            return JsonResponse({"status": "opened"})
        if (request.method, path) == ("POST", "/session"):
            token = self._sessions.sign_in(await _field(request, "ticket"))
            return JsonResponse({"token": token}, 200, _NOT_STORED)
        given = first_header(scope, b"authorization") or ""
        if not self._sessions.has(given.removeprefix("Bearer ")):
            raise Refusal(
                "unauthorized", "Only a browser that is signed in can see or decide calls."
            )
        if (request.method, path) == ("DELETE", "/session"):
            self._sessions.end_all()
            return Response(status_code=204)
        if _FOR_CALLERS.fullmatch(path):
            raise Refusal("forbidden", "This page reviews calls, and makes none.")
        scope[PRINCIPAL] = self._reviewer
        return self._rest


async def _field(request: Request, name: str) -> str:
    return str((await read_object(request, _LONGEST_BODY, {name: str})).get(name, ""))
