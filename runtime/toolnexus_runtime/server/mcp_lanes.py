"""Reuse the SDK's transport for tool calls of the 2025 protocols.

The session manager builds a transport, a dispatcher and their tasks for every such request, which
costs more than the call. A lane keeps one set running, and carries one request at a time.
"""

from collections import defaultdict

import anyio
import msgspec
from anyio.abc import TaskGroup, TaskStatus
from mcp.server.connection import Connection
from mcp.server.lowlevel import Server
from mcp.server.runner import serve_connection
from mcp.server.streamable_http import StreamableHTTPServerTransport
from mcp.server.transport_security import TransportSecuritySettings
from mcp.shared.jsonrpc_dispatcher import JSONRPCDispatcher
from mcp.shared.transport_context import TransportContext
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.types import Receive, Scope, Send

from .wire import header_values

_MOST_IDLE = 512
_NO_WAY_BACK = TransportContext(kind="streamable-http", can_send_request=False)


class _Envelope(msgspec.Struct):
    id: int | str
    method: str


_envelope_of = msgspec.json.Decoder(_Envelope).decode


def lane_version(scope: Scope, body: bytes) -> str | None:
    """The protocol version, for a tool call only: other methods may leave state in a lane."""
    versions = header_values(scope, b"mcp-protocol-version")
    if scope["method"] != "POST" or len(versions) != 1:
        return None
    try:
        fits = (
            versions[0] in HANDSHAKE_PROTOCOL_VERSIONS and _envelope_of(body).method == "tools/call"
        )
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None
    return versions[0] if fits else None


class Lanes:
    def __init__(
        self, server: Server[None], security: TransportSecuritySettings | None, tasks: TaskGroup
    ) -> None:
        self._server = server
        self._security = security
        self._tasks = tasks
        self._idle: dict[str, list[StreamableHTTPServerTransport]] = defaultdict(list)

    async def carry(self, version: str, scope: Scope, receive: Receive, send: Send) -> None:
        idle = self._idle[version]
        lane = idle.pop() if idle else await self._tasks.start(self._run_lane, version)
        is_reusable = False
        try:
            await lane.handle_request(scope, receive, send)
            # After a cancelled request, a late answer could reach the lane's next caller.
            is_reusable = len(idle) < _MOST_IDLE and not lane.is_terminated
        finally:
            if is_reusable:
                idle.append(lane)
            else:
                with anyio.CancelScope(shield=True):
                    await lane.terminate()

    async def _run_lane(
        self, version: str, *, task_status: TaskStatus[StreamableHTTPServerTransport]
    ) -> None:
        lane = StreamableHTTPServerTransport(
            None, is_json_response_enabled=True, security_settings=self._security
        )
        async with lane.connect() as (requests, answers):
            dispatcher: JSONRPCDispatcher[TransportContext] = JSONRPCDispatcher(
                requests, answers, transport_builder=lambda _: _NO_WAY_BACK
            )
            connection = Connection.from_envelope(version, None, None)
            task_status.started(lane)
            await serve_connection(
                self._server, dispatcher, connection=connection, lifespan_state=None
            )
