"""Answer a plain `tools/call` or `tools/list` without the SDK, which costs more than the call.

A request is plain if it has exactly the form that is spelled out here. Any other, well formed or
not, is left to the SDK, so this module rejects nothing and needs no knowledge of protocol errors.
"""

from functools import lru_cache
from typing import Any, Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType, field
from starlette.types import Receive, Scope

from ...tools.meta_keys import RESUME_KEYS
from ..listings import Listings
from ..wire import HEADERS, PRINCIPAL, DisconnectWatch, to_json
from .handlers import BUSY, LIST_TTL_MS, Handlers, RpcError, server_info
from .results import Result

_MODERN = b"2026-07-28"
_VERSIONS = (_MODERN, b"2025-11-25", b"2025-06-18", b"2025-03-26")
_CONTENT_TYPES = (b"application/json", b"application/json; charset=utf-8")
_ACCEPTED = {b"application/json", b"*/*"}
_PROTOCOL = "io.modelcontextprotocol/"
_SERVER_INFO = _PROTOCOL + "serverInfo"


class _Strict(Struct, forbid_unknown_fields=True):
    pass


class _Client(_Strict):
    name: str
    version: str
    title: str = ""


class _Capabilities(_Strict):
    elicitation: dict[str, _Strict] = {}
    sampling: dict[str, _Strict] | UnsetType = UNSET
    roots: dict[str, bool] | UnsetType = UNSET
    experimental: _Strict | UnsetType = UNSET


class _Meta(_Strict):
    version: str = field(default="", name=_PROTOCOL + "protocolVersion")
    capabilities: _Capabilities | UnsetType = field(
        default=UNSET, name=_PROTOCOL + "clientCapabilities"
    )
    client: _Client | UnsetType = field(default=UNSET, name=_PROTOCOL + "clientInfo")
    progress_token: int | str = field(default="", name="progressToken")
    run_id: str = field(default="", name=RESUME_KEYS[0])
    call_id: str = field(default="", name=RESUME_KEYS[1])
    traceparent: str = ""
    tracestate: str = ""
    baggage: str = ""


class _Params(_Strict):
    name: str = ""
    arguments: dict[str, Any] = {}
    meta: _Meta = field(default_factory=_Meta, name="_meta")


class _Request(_Strict):
    jsonrpc: Literal["2.0"]
    id: int | str
    method: Literal["tools/call", "tools/list"]
    params: _Params = field(default_factory=_Params)


@lru_cache(maxsize=16)
def _accepts_json(accept: bytes) -> bool:
    return not _ACCEPTED.isdisjoint(map(bytes.strip, accept.split(b",")))


def _opens_links(params: _Params) -> bool:
    return params.meta.capabilities is not UNSET and "url" in params.meta.capabilities.elicitation


class DirectPath:
    def __init__(self, handlers: Handlers) -> None:
        self._handlers = handlers
        self._listings = Listings()

    async def answer(self, scope: Scope, receive: Receive, data: Any) -> bytes | None:
        """The body of the response to the parsed `data`, or None if the request is not plain."""
        headers = scope[HEADERS]
        if scope["method"] != "POST" or len(headers) != len(scope["headers"]):
            return None
        try:
            request = msgspec.convert(data, _Request)
        except (ValueError, msgspec.ValidationError):
            return None
        if not self._is_plain(request, headers):
            return None
        handlers, version = self._handlers, headers[b"mcp-protocol-version"]
        try:
            if request.method == "tools/list":
                result = await self._list(scope)
            else:
                name, arguments = request.params.name, request.params.arguments
                meta, caller = data["params"].get("_meta", {}), scope[PRINCIPAL]
                call = handlers.new_call(
                    name, arguments, meta, caller, request.id, version.decode()
                )
                with DisconnectWatch(scope, receive):
                    result = await handlers.answer(call, handlers.service.invoke)
        except RpcError as error:
            if error.busy:
                scope[BUSY] = error.busy
            told = {"code": error.code, "message": str(error)}
            return to_json({"jsonrpc": "2.0", "id": request.id, "error": told})
        if version == _MODERN:
            result.setdefault("_meta", {})[_SERVER_INFO] = server_info()
        else:
            for key in ("resultType", "ttlMs", "cacheScope"):
                result.pop(key, None)
        return to_json({"jsonrpc": "2.0", "id": request.id, "result": result})

    def _is_plain(self, request: _Request, headers: dict[bytes, bytes]) -> bool:
        params, version = request.params, headers.get(b"mcp-protocol-version")
        is_call = request.method == "tools/call"
        if (
            version not in _VERSIONS
            or headers.get(b"content-type") not in _CONTENT_TYPES
            or not _accepts_json(headers.get(b"accept", b""))
            or b"mcp-session-id" in headers
            or is_call != bool(params.name)
            or (is_call and self._handlers.service.client_approval)
            or (is_call and self._handlers.service.login and _opens_links(params))
        ):
            return False
        if version != _MODERN:
            return not params.meta.version
        return (
            params.meta.version.encode() == version
            and params.meta.capabilities is not UNSET
            and headers.get(b"mcp-method") == request.method.encode()
            and (not is_call or self._names_match(params.name, headers))
        )

    def _names_match(self, name: str, headers: dict[bytes, bytes]) -> bool:
        is_spelled_out = name.isascii() and not name.startswith("=?")
        is_same = is_spelled_out and headers.get(b"mcp-name") == name.encode()
        return is_same and self._handlers.header_schema(name) is None

    async def _list(self, scope: Scope) -> Result:
        catalog = self._handlers.catalog(scope[PRINCIPAL])
        tools = await catalog.listing_when_made()
        listing = await self._listings.get(catalog, lambda: tools, is_long=False)
        return {
            "tools": msgspec.Raw(listing.body),
            "resultType": "complete",
            "ttlMs": LIST_TTL_MS,
            "cacheScope": "private",
        }
