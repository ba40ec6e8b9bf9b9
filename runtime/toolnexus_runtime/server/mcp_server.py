"""The gateway as an MCP server. The SDK has the protocol, on every transport."""

from functools import cache
from importlib.metadata import version
from typing import Any
from weakref import WeakKeyDictionary

from mcp.server.caching import CacheHint
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError
from mcp_types import INVALID_PARAMS, INVALID_REQUEST, CallToolRequestParams, PaginatedRequestParams

from ..approvals.record import approval_id_of
from ..approvals.resume_tool import RESUME_TOOL
from ..calls import Call, Outcome, Refusal
from ..catalog import Catalog
from ..catalog.listing import annotations_of
from ..mcp_keys import META
from ..principal import LOCAL_CALLER, Principal
from . import client_approval, mcp_results
from .mcp_results import Result
from .service import Service
from .wire import PRINCIPAL, while_connected

BUSY = "toolnexus.busy"

Context = ServerRequestContext[Any, Any]

_SERVER_BUSY = -32000
_LIST_TTL_MS = 60_000
_RESUME_LISTING = {
    "name": RESUME_TOOL.name,
    "description": RESUME_TOOL.description,
    "inputSchema": RESUME_TOOL.input_schema,
    "annotations": annotations_of(RESUME_TOOL.effects),
}


def mcp_server(service: Service) -> Server[Any]:
    handlers = _Handlers(service)
    server: Server[Any] = Server(
        "toolnexus",
        version=version("toolnexus-gen"),
        cache_hints={"tools/list": CacheHint(ttl_ms=_LIST_TTL_MS, scope="private")},
        # Without this, the SDK lists every tool before each call, to look for header arguments.
        get_tool_input_schema=handlers.input_schema,
    )
    server.add_request_handler("tools/list", PaginatedRequestParams, handlers.list_tools)
    server.add_request_handler("tools/call", CallToolRequestParams, handlers.call_tool)
    # In place of the SDK's tracing, which costs time even when nothing receives the traces.
    server.middleware[:] = [handlers.reuse_listing]
    return server


class _Handlers:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._listings: WeakKeyDictionary[Catalog, dict[str, HandlerResult]] = WeakKeyDictionary()
        # The SDK would walk the whole schema at each call, and hardly any has one.
        self._has_header_arguments = cache(lambda tool: "x-mcp-header" in str(tool.input_schema))

    def input_schema(self, name: str) -> dict[str, Any] | None:
        tool = self._service.gateway.registry.get(name)
        return tool.input_schema if tool and self._has_header_arguments(tool) else None

    async def reuse_listing(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        """The SDK validates each tool of each listing. Let it do so once per protocol version."""
        if ctx.method != "tools/list" or (ctx.params or {}).keys() - {"_meta"}:
            return await call_next(ctx)
        listings = self._listings.setdefault(self._catalog(ctx), {})
        if ctx.protocol_version not in listings:
            listings[ctx.protocol_version] = await call_next(ctx)
        return listings[ctx.protocol_version]

    async def list_tools(self, ctx: Context, params: PaginatedRequestParams) -> Result:
        catalog = self._catalog(ctx)
        resumable = any(tool.confirm for tool in catalog.registry)
        tools = [*catalog.listing(), *([_RESUME_LISTING] if resumable else [])]
        return {"tools": tools, "resultType": "complete"}

    async def call_tool(self, ctx: Context, params: CallToolRequestParams) -> Result:
        call = Call(params.name, params.arguments or {}, _caller(ctx), "mcp")
        call.resumes = params.request_state or _named_approval(params.meta or {})
        try:
            work = self._answer(ctx, params, call)
            return await (while_connected(ctx.request.receive, work) if ctx.request else work)
        except Refusal as refusal:
            if refusal.kind in ("too-many-calls", "overloaded"):
                if ctx.request:
                    ctx.request.scope[BUSY] = refusal.kind
                raise MCPError(code=_SERVER_BUSY, message=str(refusal)) from None
            if refusal.kind == "tool-not-found" and call.tool == params.name:
                raise MCPError(code=INVALID_PARAMS, message=str(refusal)) from None
            return mcp_results.of_refusal(refusal)

    async def _answer(self, ctx: Context, params: CallToolRequestParams, call: Call) -> Result:
        gateway = self._service.gateway
        outcome: Outcome | Result = await gateway.invoke(call)
        resumed = call.tool == RESUME_TOOL.name
        if self._service.client_approval and not resumed and isinstance(outcome, Outcome):
            outcome = await client_approval.consult(gateway, ctx, params, call, outcome)
        if not isinstance(outcome, Outcome):
            return outcome
        max_chars = self._service.shown.max_result_chars
        return mcp_results.of_outcome(outcome, max_chars, resumed=resumed)

    def _catalog(self, ctx: Context) -> Catalog:
        try:
            return self._service.catalog(_caller(ctx))
        except Refusal as refusal:
            raise MCPError(code=INVALID_REQUEST, message=str(refusal)) from None


def _caller(ctx: Context) -> Principal:
    return LOCAL_CALLER if ctx.request is None else ctx.request.scope[PRINCIPAL]


def _named_approval(meta: Any) -> str | None:
    call_id = meta.get(META + "call_id")
    return approval_id_of(call_id) if isinstance(call_id, str) else None
