"""The REST routes for tools. The app has identified the caller before any of them runs."""

import logging
from collections.abc import Awaitable
from functools import partial
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Match, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from ...capacity.offload import in_thread
from ...catalog import SHAPES, Catalog
from ...errors import Refusal
from ...gateway.call import REST, Call
from ...service import Service
from ..listings import Listings
from ..problems import problem
from ..requests import serve
from ..wire import (
    HEADERS,
    PRINCIPAL,
    DisconnectWatch,
    JsonResponse,
    first_header,
    read_object,
    to_long_json,
)
from .approvals import ApprovalRoutes
from .changes import ChangeRoutes
from .handles import HandleRoutes
from .openapi import document
from .outcomes import respond
from .views import tool_view

_INVOKE_FIELDS: dict[str, type] = {"arguments": dict, "run_id": str, "thread_id": str}
_INVOKE_FIELDS |= {"select": str, "max_pages": object, "reason": str}
_ID_HEADERS = frozenset({b"x-run-id", b"x-thread-id", b"idempotency-key"})
_LONGEST_ID = 255
# Shaping more tools than this can take seconds.
_FEW_TOOLS = 50

logger = logging.getLogger("toolnexus.server")


class RestApp:
    def __init__(self, service: Service) -> None:
        self._core = service.core
        tools, approvals = _ToolRoutes(service), ApprovalRoutes(service)
        handles = HandleRoutes(service)
        self.routes = [
            Route("/tools/{name}/invoke", _Invoke(service), methods=["POST"]),
            Route("/tools", tools.list_all),
            Route("/tools/{name}", tools.describe),
            Route("/results/{id}", tools.read_result),
            Route("/files", handles.upload, methods=["POST"]),
            Route("/files/{id}", handles.download),
            Route("/secrets/{handle}/reveal", handles.reveal, methods=["POST"]),
            Route("/approvals", approvals.list_all),
            Route("/approvals/{id}", approvals.show),
            Route("/approvals/{id}/decide", approvals.decide, methods=["POST"]),
            Route("/approvals/{id}/preview", approvals.preview, methods=["POST"]),
            Route("/approvals/{id}/resume", approvals.resume, methods=["POST"]),
            *ChangeRoutes(service).routes,
            Route("/openapi.json", _openapi),
        ]

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        return serve(self._core, self._route, scope, receive, send)

    async def _route(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._handler_for(scope)(scope, receive, send)
        except Refusal:
            raise
        except Exception:
            logger.exception("A request failed.")
            response = problem("internal-error", "The server failed. Its log has the cause.")
            await response(scope, receive, send)

    def _handler_for(self, scope: Scope) -> ASGIApp:
        """Like Starlette's router, with our own errors and three coroutines fewer around a call."""
        allowed: set[str] = set()
        for route in self.routes:
            match, found = route.matches(scope)
            if match is Match.FULL:
                scope.update(found, route=route)
                return route.app
            if match is Match.PARTIAL:
                allowed |= route.methods or set()
        if not allowed:
            return problem("not-found", "There is no such route. /openapi.json lists them.")
        detail = f"This route does not take {scope['method']}."
        return problem("method-not-allowed", detail, Allow=", ".join(sorted(allowed)))


class _Invoke:
    """Calls a tool. It is an ASGI app, since Starlette's wrapping of a function slows each call."""

    def __init__(self, service: Service) -> None:
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        body = await read_object(request, self._service.limits.max_request_bytes, _INVOKE_FIELDS)
        call = Call(scope["path_params"]["name"], body.get("arguments", {}), scope[PRINCIPAL], REST)
        call.select, call.max_pages = body.get("select") or None, body.get("max_pages")
        if len(body) > ("arguments" in body) or not _ID_HEADERS.isdisjoint(scope[HEADERS]):
            _add_ids(call, body, scope)
        with DisconnectWatch(scope, receive):
            outcome = await self._service.invoke(call)
        response = await respond(request, outcome, self._service)
        await response(scope, receive, send)


class _ToolRoutes:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._listings = Listings()

    async def read_result(self, request: Request) -> Response:
        name = self._service.presenter.tool_name
        if name not in self._service.core.access.builtins:
            raise Refusal("result-not-found", "This server does not store results.")
        arguments = {**request.query_params, "result_id": request.path_params["id"]}
        call = Call(name, arguments, request.scope[PRINCIPAL], REST)
        return await respond(request, await self._service.invoke(call), self._service)

    async def list_all(self, request: Request) -> Response:
        query = request.query_params
        shape = query.get("shape")
        if shape is not None and shape not in SHAPES:
            raise Refusal("bad-request", f"'shape' must be one of {', '.join(SHAPES)}.")
        tags, kinds = (_words(query.getlist(name)) for name in ("tags", "kinds"))
        catalog = self._service.catalog(request.scope[PRINCIPAL])
        key, is_long = (catalog, shape, tags, kinds), len(catalog.registry) > _FEW_TOOLS
        body, etag = await self._listings.get(key, partial(_listing, *key), is_long=is_long)
        headers = {"ETag": etag, "Cache-Control": "private, no-cache", "Vary": "Authorization"}
        known = _words(request.headers.getlist("if-none-match"))
        if known & {etag, f"W/{etag}", "*"}:
            return Response(status_code=304, headers=headers)
        return Response(body, headers=headers, media_type="application/json")

    async def describe(self, request: Request) -> Response:
        own = self._service.core.access.tools_of(request.scope[PRINCIPAL])
        name = request.path_params["name"]
        body = await in_thread(lambda: to_long_json(tool_view(own.get(name))))
        return Response(body, media_type="application/json")


def _add_ids(call: Call, body: dict[str, Any], scope: Scope) -> None:
    run_id = body.get("run_id", first_header(scope, b"x-run-id"))
    thread_id = body.get("thread_id", first_header(scope, b"x-thread-id"))
    call.run_id = _id("run_id", run_id) or call.run_id
    call.reason = body.get("reason")
    call.thread_id = _id("thread_id", thread_id)
    call.idempotency_key = _id("Idempotency-Key", first_header(scope, b"idempotency-key"))


def _listing(
    catalog: Catalog, shape: str | None, tags: frozenset[str], kinds: frozenset[str]
) -> object:
    tools = [
        catalog.shaped(tool, shape) if shape else tool_view(tool)
        for tool in catalog.registry
        if (not tags or not tags.isdisjoint(tool.tags)) and (not kinds or tool.source in kinds)
    ]
    return {"version": "1", "tools": tools}


def _words(values: list[str]) -> frozenset[str]:
    return frozenset(word.strip() for value in values for word in value.split(",")) - {""}


def _id(name: str, value: str | None) -> str | None:
    if value is not None and not 0 < len(value) <= _LONGEST_ID:
        raise Refusal("bad-request", f"{name} must have from 1 to {_LONGEST_ID} characters.")
    return value


async def _openapi(request: Request) -> Response:
    return JsonResponse(document(request.scope.get("root_path") or "/"))
