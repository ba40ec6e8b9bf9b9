"""MCP on standard input and output. When told to stop, it first answers what it has read."""

import asyncio
import gc
import sys
from typing import Any, cast

import anyio
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage
from mcp_types import (
    INVALID_REQUEST,
    ErrorData,
    JSONRPCError,
    JSONRPCNotification,
    JSONRPCRequest,
    JSONRPCResponse,
)

from ...capacity.log import guarded_stderr
from ...service import Service
from ..desktop.page import DesktopPage
from ..run.deadline import LAST_ANSWER_SECONDS, ExitDeadline
from ..wire import too_large
from .handlers import Handlers
from .sdk import sdk_server
from .stdin import RequestId, messages


def run_stdio(service: Service) -> None:
    use_uvloop = sys.platform != "win32"
    with guarded_stderr(service.limits.max_log_bytes), ExitDeadline() as deadline:
        anyio.run(_serve, service, deadline, backend_options={"use_uvloop": use_uvloop})


async def _serve(service: Service, deadline: ExitDeadline) -> None:
    desktop = DesktopPage(service)
    server = sdk_server(Handlers(service, desktop))
    background = asyncio.create_task(service.run_background_tasks())
    limit = service.limits.max_request_bytes

    async def refuse(request_id: RequestId) -> None:
        error = ErrorData(code=INVALID_REQUEST, message=str(too_large(limit)))
        await to_host.send(SessionMessage(JSONRPCError(jsonrpc="2.0", id=request_id, error=error)))

    gc.freeze()
    gc.enable()
    try:
        async with (
            stdio_server(stdin=cast(Any, messages(limit, refuse))) as (from_host, to_host),
            anyio.create_task_group() as tasks,
        ):
            relay = _Relay(service, deadline)
            requests, requests_out = anyio.create_memory_object_stream[Any]()
            answers, answers_out = anyio.create_memory_object_stream[SessionMessage]()
            tasks.start_soon(relay.pass_requests, from_host, requests)
            tasks.start_soon(relay.pass_answers, answers_out, to_host)
            await server.run(requests_out, answers, server.create_initialization_options())
    except* (BrokenPipeError, anyio.BrokenResourceError):
        pass  # The host has gone, and reads no more answers.
    finally:
        background.cancel()
        await desktop.stop()
        await service.finish()


class _Relay:
    """Relays messages, and delays the end of input, at which the SDK cancels calls in flight."""

    def __init__(self, service: Service, deadline: ExitDeadline) -> None:
        self._service = service
        self._deadline = deadline
        self._unanswered: set[str] = set()
        self._answered = asyncio.Event()

    async def pass_requests(self, source: Any, sink: Any) -> None:
        async with source, sink:
            async for item in source:
                match getattr(item, "message", None):
                    case JSONRPCRequest(id=request_id):
                        self._unanswered.add(str(request_id))
                    case JSONRPCNotification(method="notifications/cancelled", params=dict(params)):
                        self._unanswered.discard(str(params.get("requestId")))
                await sink.send(item)
            self._service.stop_waiting()
            grace = self._service.limits.grace_seconds
            self._service.core.stopping.begin(grace)
            self._deadline.set(grace)
            with anyio.move_on_after(grace + LAST_ANSWER_SECONDS):
                while self._unanswered:
                    self._answered.clear()
                    await self._answered.wait()

    async def pass_answers(self, source: Any, sink: Any) -> None:
        async with source, sink:
            async for item in source:
                await sink.send(item)
                if isinstance(item.message, JSONRPCResponse | JSONRPCError):
                    self._unanswered.discard(str(item.message.id))
                    self._answered.set()
