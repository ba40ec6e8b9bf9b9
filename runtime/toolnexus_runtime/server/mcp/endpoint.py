"""MCP over Streamable HTTP: stateless, with both protocol generations on one endpoint."""

import asyncio
import contextvars
from collections.abc import AsyncIterator, Awaitable, Mapping
from contextlib import asynccontextmanager
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

import pydantic_core
from starlette.requests import Request
from starlette.types import Message, Receive, Scope, Send

from ...capacity.offload import MAX_INLINE_WORK, size_of
from ...service import Service
from ..desktop.page import DesktopPage
from ..problems import RETRY_AFTER_SECONDS, STATUS_OF_KIND
from ..requests import LARGE_ARGUMENTS, serve
from ..wire import HEADERS, OkResponse, parse_body, read_body, to_json
from .direct import DirectPath
from .handlers import BUSY, Handlers
from .progress import STREAM, EventStream, progress_token, reporting

if TYPE_CHECKING:
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager as Manager

_MAX_ARGUMENTS_FOR_SDK = 128
_MAX_ARGUMENT_BYTES = 4096


class McpEndpoint:
    def __init__(
        self, service: Service, options: Mapping[str, Any], desktop: DesktopPage | None
    ) -> None:
        self._desktop = desktop
        self._handlers = Handlers(service, desktop)
        self._limit = service.limits.max_request_bytes
        self._options = dict(options)
        self._security = self._options.pop("transport_security", None)
        self.checks_origin = self._security is not None
        # Any other option changes the SDK's behaviour, so then all requests go through the SDK.
        self._direct = None if self._options else DirectPath(self._handlers)
        self._sdk: tuple[asyncio.Task[None], asyncio.Future[Manager]] | None = None
        if options:
            self._new_manager()  # Raises for an option that the SDK does not have.

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        # A manager runs only once, and an app may be started again.
        self._sdk = None
        try:
            yield
        finally:
            if self._sdk is not None:
                self._sdk[0].cancel()
                await asyncio.wait([self._sdk[0]])
            if self._desktop:
                await self._desktop.stop()

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        return serve(self._handlers.service.core, self._answer, scope, receive, send)

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        body = await read_body(scope, receive, self._limit)
        try:
            # The SDK's own parser, so that both read the same arguments.
            data = await parse_body(body, pydantic_core.from_json)
        except ValueError:
            # The SDK writes the error. A short invalid body saves it from parsing a large one.
            data, body = None, body if len(body) <= MAX_INLINE_WORK else b"{"
        if stream := self._stream_for(scope, send, data):
            scope[STREAM], send = stream, stream.send
        if self._direct is not None and (self._security is None or await self._is_secure(scope)):
            if stream:
                async with reporting(stream.notify):
                    answer = await self._direct.answer(scope, receive, data)
            else:
                answer = await self._direct.answer(scope, receive, data)
            if answer is not None:
                send = partial(_send_with_status, scope, send) if BUSY in scope else send
                return await OkResponse(answer)(scope, receive, send)
        if len(body) > MAX_INLINE_WORK:
            body = _without_large_arguments(scope, data) or body
        await self._pass_to_sdk(scope, receive, send, body)

    def _stream_for(self, scope: Scope, send: Send, data: Any) -> EventStream | None:
        """The stream for a request that asks for progress, unless the SDK makes one itself."""
        if (token := progress_token(data)) is None or not self._options.get("json_response", True):
            return None
        takes_events = b"text/event-stream" in scope[HEADERS].get(b"accept", b"")
        return EventStream(send, token) if takes_events else None

    async def _pass_to_sdk(self, scope: Scope, receive: Receive, send: Send, body: bytes) -> None:
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        manager = await self._manager()
        await manager.handle_request(scope, replay, partial(_send_with_status, scope, send))

    async def _is_secure(self, scope: Scope) -> bool:
        from mcp.server.transport_security import TransportSecurityMiddleware

        security = TransportSecurityMiddleware(self._security)
        return await security.validate_request(Request(scope)) is None

    async def _manager(self) -> "Manager":
        """Return the SDK's session manager. It is started on first use, as it is slow to load."""
        if self._sdk is None:
            ready = asyncio.get_running_loop().create_future()
            task = asyncio.create_task(self._run_sdk(ready), context=contextvars.Context())
            self._sdk = task, ready
        return await asyncio.shield(self._sdk[1])

    async def _run_sdk(self, ready: "asyncio.Future[Manager]") -> None:
        try:
            manager = await asyncio.to_thread(self._new_manager)
        except Exception as error:  # noqa: BLE001 - the requests that wait for it report it
            return ready.set_exception(error)
        async with manager.run():
            ready.set_result(manager)
            await asyncio.Future()

    def _new_manager(self) -> "Manager":
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        from .sdk import sdk_server

        options = {"json_response": True, "max_request_body_size": self._limit, **self._options}
        return StreamableHTTPSessionManager(
            sdk_server(self._handlers), stateless=True, security_settings=self._security, **options
        )


def _without_large_arguments(scope: Scope, data: Any) -> bytes | None:
    """Return the request without its large arguments, which are kept in the scope.

    Short ones stay, because the SDK may compare them with headers.
    """
    match data:
        case {"method": "tools/call", "params": {"arguments": dict(arguments), **params}}:
            scope[LARGE_ARGUMENTS] = arguments
            first = islice(arguments.items(), _MAX_ARGUMENTS_FOR_SDK)
            short = {
                name: one
                for name, one in first
                if size_of([one], _MAX_ARGUMENT_BYTES) <= _MAX_ARGUMENT_BYTES
            }
            return to_json({**data, "params": {**params, "arguments": short}})
    return None


async def _send_with_status(scope: Scope, send: Send, message: Message) -> None:
    """Send a message, with status 429 or 503 if the server was too busy for the call."""
    if BUSY in scope and message["type"] == "http.response.start":
        wait = str(RETRY_AFTER_SECONDS[scope[BUSY]]).encode()
        message["status"] = STATUS_OF_KIND[scope[BUSY]]
        message["headers"] = [*message["headers"], (b"retry-after", wait)]
    await send(message)
