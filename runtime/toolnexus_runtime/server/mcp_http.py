"""MCP over Streamable HTTP: stateless, with both protocol generations on one endpoint."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

import anyio
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Message, Receive, Scope, Send

from ..calls import Refusal
from .mcp_lanes import Lanes, lane_version
from .mcp_server import BUSY, mcp_server
from .problems import RETRY_AFTER_SECONDS, STATUS_OF_KIND, problem_of
from .service import Service
from .wire import read_body


class McpEndpoint:
    def __init__(self, service: Service, options: Mapping[str, Any]) -> None:
        self._server = mcp_server(service)
        self._limit = service.limits.max_request_bytes
        self._options = {"json_response": True, "max_request_body_size": self._limit, **options}
        self._security = self._options.pop("transport_security", None)
        self.checks_origin = self._security is not None
        self._manager = self._new_manager()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        # A manager runs only once, and an app may be started again.
        self._manager = self._new_manager()
        async with self._manager.run(), anyio.create_task_group() as tasks:
            self._lanes = Lanes(self._server, self._security, tasks)
            yield
            tasks.cancel_scope.cancel()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            body = await read_body(scope, receive, self._limit)
        except Refusal as refusal:
            return await problem_of(refusal)(scope, receive, send)
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async def send_with_status(message: Message) -> None:
            if BUSY in scope and message["type"] == "http.response.start":
                wait = str(RETRY_AFTER_SECONDS[scope[BUSY]]).encode()
                message["status"] = STATUS_OF_KIND[scope[BUSY]]
                message["headers"] = [*message["headers"], (b"retry-after", wait)]
            await send(message)

        if self._options["json_response"] and (version := lane_version(scope, body)):
            await self._lanes.carry(version, scope, replay, send_with_status)
        else:
            await self._manager.handle_request(scope, replay, send_with_status)

    def _new_manager(self) -> StreamableHTTPSessionManager:
        return StreamableHTTPSessionManager(
            self._server, stateless=True, security_settings=self._security, **self._options
        )
