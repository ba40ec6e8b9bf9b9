"""The handlers as a server of the official SDK, which has the whole protocol.

Only the SDK's public API is used, and a test compares the answers of `direct.py` with its own. The
SDK writes an answer in one piece, so a large one, as over stdio, holds up the event loop.
"""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any

from mcp.server.caching import CacheHint
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError
from mcp_types import (
    CallToolRequestParams,
    PaginatedRequestParams,
    ReadResourceRequestParams,
    RequestParams,
)
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from ...capacity.memory import RESERVATION, MemoryReservation
from ...capacity.offload import size_of
from ...errors import Refusal
from ...gateway.call import Call
from ...gateway.outcome import Outcome
from ...gateway.principal import LOCAL_CALLER, Principal
from ..requests import LARGE_ARGUMENTS, RESERVATION_KEY
from ..wire import PRINCIPAL, DisconnectWatch
from .client_approval import invoke_and_ask
from .handlers import BUSY, LIST_TTL_MS, UNCACHED, Handlers, RpcError, server_info
from .login_prompts import with_login
from .progress import STREAM, reporting
from .results import Result
from .tasks import EXTENSION, WAIT_SECONDS, Tasks

Context = ServerRequestContext[Any, Any]
TaskMethod = Callable[[Principal, str], Awaitable[Result]]
_INTERNAL_ERROR, _MISSING_CAPABILITY = -32603, -32021


class _TaskParams(RequestParams):
    task_id: str


def sdk_server(handlers: Handlers) -> Server[Any]:
    service, tasks = handlers.service, Tasks(handlers)

    @contextmanager
    def serving(ctx: Context) -> Iterator[None]:
        scope = ctx.request.scope if ctx.request else {}
        reservation = scope.get(RESERVATION_KEY) or MemoryReservation(
            service.core.bytes_in_flight, _caller(ctx).name
        )
        token = RESERVATION.set(reservation)
        try:
            with reservation:
                yield
        except RpcError as error:
            if error.busy:
                scope[BUSY] = error.busy
            raise MCPError(code=error.code, message=str(error)) from None
        finally:
            RESERVATION.reset(token)

    async def answer_task(method: TaskMethod, ctx: Context, params: _TaskParams) -> Result:
        if not _takes_tasks(ctx):
            needed: dict[str, Any] = {"requiredCapabilities": {"extensions": {EXTENSION: {}}}}
            message = f"The request must declare the extension {EXTENSION}."
            raise MCPError(code=_MISSING_CAPABILITY, message=message, data=needed)
        try:
            with serving(ctx):
                return await method(_caller(ctx), params.task_id)
        except Refusal as refusal:
            raise MCPError(code=_INTERNAL_ERROR, message=str(refusal)) from None

    async def list_tools(ctx: Context, params: PaginatedRequestParams) -> Result:
        with serving(ctx):
            tools = await handlers.catalog(_caller(ctx)).listing_when_made()
        return {"tools": tools, "resultType": "complete"}

    async def call_tool(ctx: Context, params: CallToolRequestParams) -> Result:
        def invoke(call: Call) -> Awaitable[Outcome | Result]:
            return (
                invoke_and_ask(service, ctx, params, call)
                if service.client_approval
                else service.invoke(call)
            )

        async def invoke_while_connected(call: Call) -> Outcome | Result:
            if not ctx.request:
                # Over HTTP its bytes were counted as they arrived.
                size = size_of(call.arguments, service.limits.max_request_bytes)
                RESERVATION.get().take_payload(size)
            work = with_login(service, ctx, params, call, invoke) if service.login else invoke(call)
            if _takes_tasks(ctx):
                call.wait_seconds, work = WAIT_SECONDS, tasks.as_task(call, work)
            with DisconnectWatch(scope, ctx.request.receive) if ctx.request else nullcontext():
                return await work

        scope = ctx.request.scope if ctx.request else {}
        arguments = scope.get(LARGE_ARGUMENTS, params.arguments)
        call = handlers.new_call(
            params.name,
            arguments,
            params.meta or {},
            _caller(ctx),
            ctx.request_id,
            ctx.protocol_version,
        )
        call.resumes = params.request_state or call.resumes
        with serving(ctx):
            async with _progress(ctx):
                return await handlers.answer(call, invoke_while_connected)

    async def list_resources(ctx: Context, params: PaginatedRequestParams) -> Result:
        # A file is reached by the link in a result, and is not listed.
        return {"resources": [], **UNCACHED}

    async def list_templates(ctx: Context, params: PaginatedRequestParams) -> Result:
        return {"resourceTemplates": [], **UNCACHED}

    async def read_resource(ctx: Context, params: ReadResourceRequestParams) -> Result:
        with serving(ctx):
            return await handlers.read_resource(_caller(ctx), str(params.uri))

    server: Server[Any] = Server(
        server_info()["name"],
        version=server_info()["version"],
        cache_hints={"tools/list": CacheHint(ttl_ms=LIST_TTL_MS, scope="private")},
        # Without this, the SDK lists every tool before each call, to look for header arguments.
        get_tool_input_schema=handlers.header_schema,
    )
    server.add_request_handler("tools/list", PaginatedRequestParams, list_tools)
    server.add_request_handler("tools/call", CallToolRequestParams, call_tool)
    server.extensions[EXTENSION] = {}
    for name, method in {"get": tasks.get, "update": tasks.update, "cancel": tasks.cancel}.items():
        server.add_request_handler(f"tasks/{name}", _TaskParams, partial(answer_task, method))
    server.add_request_handler("resources/list", PaginatedRequestParams, list_resources)
    server.add_request_handler("resources/templates/list", PaginatedRequestParams, list_templates)
    server.add_request_handler("resources/read", ReadResourceRequestParams, read_resource)
    # The SDK's tracing costs time even when nothing receives the traces.
    server.middleware.clear()
    return server


def _takes_tasks(ctx: Context) -> bool:
    declared = ctx.session.client_capabilities
    is_modern = ctx.protocol_version in MODERN_PROTOCOL_VERSIONS
    return is_modern and declared is not None and EXTENSION in (declared.extensions or ())


def _progress(ctx: Context) -> AbstractAsyncContextManager[None]:
    if ctx.request and STREAM in ctx.request.scope:
        return reporting(ctx.request.scope[STREAM].notify)
    if {"progress_token", "progressToken"}.isdisjoint(ctx.meta or ()):
        return nullcontext()
    return reporting(lambda number, text: ctx.session.report_progress(number, message=text))


def _caller(ctx: Context) -> Principal:
    return LOCAL_CALLER if ctx.request is None else ctx.request.scope[PRINCIPAL]
