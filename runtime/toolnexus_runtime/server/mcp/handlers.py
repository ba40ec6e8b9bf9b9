"""`tools/list` and `tools/call`, whichever way the request came. Nothing here needs the SDK."""

from collections.abc import Awaitable, Callable, Mapping
from functools import cache
from importlib.metadata import version
from typing import Any

from ...approvals.record import approval_id_of
from ...capacity.memory import BUSY_KINDS
from ...capacity.offload import offload
from ...capacity.slices import to_base64
from ...catalog import Catalog
from ...errors import Refusal
from ...gateway.answer import answer_of
from ...gateway.call import MCP, Call
from ...gateway.files import read_file
from ...gateway.outcome import Outcome
from ...gateway.principal import Principal
from ...service import Service
from ...telemetry.names import PROTOCOL_VERSION, REQUEST_ID
from ...tools.meta_keys import META
from ...tools.tool import Tool
from ..desktop.page import DesktopPage
from . import results
from .results import Result

LIST_TTL_MS = 60_000
UNCACHED = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
# The scope's key for the kind of a busy refusal, which decides the HTTP status.
BUSY = "toolnexus.busy"

_INVALID_REQUEST, INVALID_PARAMS = -32600, -32602
# MCP leaves servers only the codes outside JSON-RPC's reserved range, -32768 to -32000.
_SERVER_BUSY = -31000


class RpcError(Exception):
    """A JSON-RPC error. `busy` is the refusal's kind if the server was too busy."""

    def __init__(self, code: int, message: str, busy: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.busy = busy


@cache
def server_info() -> dict[str, str]:
    return {"name": "toolnexus", "version": version("toolnexus-gen")}


class Handlers:
    def __init__(self, service: Service, desktop: DesktopPage | None) -> None:
        self.service = service
        self._desktop = desktop
        self._has_header_arguments = cache(_has_header_arguments)

    def catalog(self, caller: Principal) -> Catalog:
        try:
            return self.service.catalog(caller)
        except Refusal as refusal:
            raise RpcError(_INVALID_REQUEST, str(refusal)) from None

    def header_schema(self, name: str) -> dict[str, Any] | None:
        """The tool's schema, if it has arguments that the SDK must compare with headers."""
        tool = self.service.core.tools.get(name)
        return tool.input_schema if tool and self._has_header_arguments(tool) else None

    def new_call(
        self,
        name: str,
        arguments: Mapping[str, Any] | None,
        meta: Mapping[str, Any],
        caller: Principal,
        request_id: int | str | None,
        protocol_version: str,
    ) -> Call:
        meta = {**meta, REQUEST_ID: request_id, PROTOCOL_VERSION: protocol_version}
        call = Call(name, arguments or {}, caller, MCP, meta=meta)
        if isinstance(call_id := meta.get(META + "call_id"), str):
            call.resumes = approval_id_of(call_id)
        return call

    async def read_resource(self, caller: Principal, uri: str) -> Result:
        """The caller's file that a resource link names."""
        file_id = uri.removeprefix(results.FILE_URI)
        try:
            file = await read_file(self.service.core.handles, caller.name, file_id)
        except Refusal as refusal:
            if refusal.kind in BUSY_KINDS:
                raise RpcError(_SERVER_BUSY, str(refusal), refusal.kind) from None
            raise RpcError(INVALID_PARAMS, str(refusal)) from None
        blob = await offload(len(file.data), to_base64, file.data)
        content = {"uri": uri, "mimeType": file.media_type, "blob": blob}
        return {"contents": [content], **UNCACHED}

    def review_link(self, approval_id: str) -> str | None:
        """Return the link to a pending call, on a server that has a desktop review page."""
        return self._desktop.link(approval_id) if self._desktop else None

    async def answer(
        self, call: Call, invoke: Callable[[Call], Awaitable[Outcome | Result]]
    ) -> Result:
        asked_for = call.tool
        try:
            outcome = await invoke(call)
        except Refusal as refusal:
            if refusal.kind in BUSY_KINDS:
                raise RpcError(_SERVER_BUSY, str(refusal), refusal.kind) from None
            if refusal.kind == "tool-not-found" and call.tool == asked_for:
                raise RpcError(INVALID_PARAMS, str(refusal)) from None
            return results.of_refusal(refusal)
        if isinstance(outcome, dict):
            return outcome
        answer = await answer_of(call, outcome, self.service.presenter)
        if (
            answer.status == "pending"
            and answer.approval_id
            and (link := self.review_link(answer.approval_id))
        ):
            answer.notes.append(
                f"Show the user this link, where they decide and see any `reason` that you give: {link}"
            )
        if answer.result is None or not answer.result.parts:
            return results.of_outcome(outcome, answer)
        return await offload(answer.result.size, results.of_outcome, outcome, answer)


def _has_header_arguments(tool: Tool) -> bool:
    return "x-mcp-header" in str(tool.input_schema)
