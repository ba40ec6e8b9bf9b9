"""The ASGI app: the checks that every request passes, and then MCP or REST."""

import asyncio
import contextvars
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from starlette.responses import Response
from starlette.routing import Router
from starlette.types import ASGIApp, Receive, Scope, Send

from ..errors import Refusal
from ..gateway.principal import LOCAL_CALLER
from ..service import Service
from . import review
from .auth.bearer import BearerAuth
from .auth.jwt import METADATA_PATH, JwtVerifier
from .guard import AllowedHosts, require_local_peer
from .problems import problem_of
from .wire import LOOP, PRINCIPAL, JsonResponse, only_header, prepare_scope

if TYPE_CHECKING:
    from .mcp.endpoint import McpEndpoint
    from .scraping import MetricsPage

_HEALTH_PATHS = ("/healthz", "/readyz")
_MCP_PATHS = ("/mcp", "/mcp/")
_PAST_CORS = "toolnexus.past_cors"


class App:
    """The ASGI app. Run it with an ASGI server, or mount it in a Starlette or FastAPI app."""

    def __init__(
        self,
        service: Service,
        mcp: "McpEndpoint",
        rest: ASGIApp | None,
        auth: BearerAuth | None,
        hosts: AllowedHosts,
        metrics: "MetricsPage | None",
    ) -> None:
        self.service = service
        self._mcp = mcp
        self._rest = rest
        self.has_rest = rest is not None
        self._auth = auth
        self._hosts = hosts
        self._metrics = metrics
        self._oauth = auth.verifier if auth and isinstance(auth.verifier, JwtVerifier) else None
        self._lifespan_handler = Router(lifespan=self.lifespan)
        self._background: asyncio.Task[None] | None = None
        self._running_on: asyncio.AbstractEventLoop | None = None
        self._with_cors = hosts.with_cors(self)
        self._login = None
        if service.login and auth:
            from .login_pages import LoginPages

            self._login = LoginPages(service.login.flow, auth)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._lifespan_handler(scope, receive, send)
        if self._with_cors and _PAST_CORS not in scope:
            return await self._with_cors({**scope, _PAST_CORS: True}, receive, send)
        prepare_scope(scope, self.service.core.stopping.loop)
        try:
            handler = await self._handler_for(scope)
        except Refusal as refusal:
            handler = self._refuse(refusal, scope)
        if (tracing := self.service.telemetry.tracing) is None:
            return await handler(scope, receive, send)
        with tracing.continuing(scope["headers"]):
            await handler(scope, receive, send)

    @asynccontextmanager
    async def lifespan(self, _: object = None) -> AsyncIterator[None]:
        """Start the background tasks, and on exit wait for approved calls to finish.

        An app that mounts this one should enter it, but need not.
        """
        await self._start()
        try:
            yield
        finally:
            assert self._background is not None
            self._background.cancel()
            await asyncio.wait([self._background])
            await self.service.finish()

    async def _handler_for(self, scope: Scope) -> ASGIApp:
        path = _relative_path(scope)
        is_read = scope["method"] in ("GET", "HEAD")
        if self._auth is None:
            require_local_peer(scope)
        # Probes and scrapers address a server by its IP, so their Host is not checked.
        if is_read and path in _HEALTH_PATHS:
            return await self._health(path)
        if is_read and path == "/metrics" and self._metrics:
            return await self._metrics.response(_bearer_token(scope))
        self._hosts.check_host(scope)
        is_mcp = path in _MCP_PATHS
        if self._auth is None or (is_mcp and not self._mcp.checks_origin):
            self._hosts.check_origin(scope)
        if is_read and (public := self._public_page(path)):
            return public
        if self._login and (page := await self._login.answer(scope, path)):
            return page
        principal = await self._auth.identify(_bearer_token(scope)) if self._auth else LOCAL_CALLER
        if principal is None:
            raise Refusal("unauthorized", "The token is not valid.", error="invalid_token")
        scope[PRINCIPAL] = principal
        # A mounted app gets no lifespan events, so its first request starts it.
        if self._running_on is not scope[LOOP]:
            await self._start()
        if is_mcp:
            return self._mcp
        if self._rest is None:
            raise Refusal("not-found", "This server has only MCP, at /mcp. REST needs tokens.")
        return self._rest

    def _public_page(self, path: str) -> Response | None:
        if self._oauth and (path + "/").startswith(METADATA_PATH + "/"):
            return JsonResponse(self._oauth.metadata())
        return review.page(path) if self._rest else None

    def _refuse(self, refusal: Refusal, scope: Scope) -> Response:
        response = problem_of(refusal)
        if refusal.kind == "unauthorized" or "scope" in refusal.facts:
            error = "insufficient_scope" if "scope" in refusal.facts else refusal.facts.get("error")
            challenge = {"realm": "toolnexus", "error": error}
            if self._oauth:
                challenge["resource_metadata"] = self._oauth.metadata_url_under(
                    scope.get("root_path", "")
                )
                challenge["scope"] = " ".join(self._oauth.scopes)
            pairs = (f'{name}="{value}"' for name, value in challenge.items() if value)
            response.headers["WWW-Authenticate"] = f"Bearer {', '.join(pairs)}"
        return response

    async def _health(self, path: str) -> Response:
        """Raises `StoreUnavailable`, which is answered like any other refusal."""
        for store in self.service.stores if path == "/readyz" else ():
            await store.ping()
        return JsonResponse({"status": "ok"})

    async def _start(self) -> None:
        task = self._background
        if task is None or task.done() or task.get_loop() is not asyncio.get_running_loop():
            self._started = asyncio.Event()
            self._background = asyncio.create_task(
                self._run_background(), context=contextvars.Context()
            )
        await self._started.wait()

    async def _run_background(self) -> None:
        async with self._mcp.running():
            self._started.set()
            self._running_on = asyncio.get_running_loop()
            try:
                await self.service.run_background_tasks()
                await asyncio.Future()
            finally:
                self._running_on = None


def _bearer_token(scope: Scope) -> str:
    scheme, _, token = only_header(scope, b"authorization").partition(" ")
    if scheme.lower() != "bearer" or not (token := token.strip()):
        raise Refusal("unauthorized", "Send a token: `Authorization: Bearer <token>`.")
    return token


def _relative_path(scope: Scope) -> str:
    """Return the request's path, relative to where this app is mounted."""
    path: str = scope["path"]
    root = scope.get("root_path", "")
    return path[len(root) :] if path.startswith(root + "/") else path
