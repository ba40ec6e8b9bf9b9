"""Run an app in one process or several."""

import asyncio
import gc
import math
import signal
import socket
import sys
from collections.abc import Callable
from functools import partial
from types import FrameType
from typing import Any

import uvicorn

from ...capacity.log import MAX_LOG_BYTES, guard_stderr, stderr_log
from ..app import App
from ..protocol import HttpProtocol
from .deadline import EXIT_SECONDS, LAST_ANSWER_SECONDS, ExitDeadline
from .supervisor import STOP_SIGNALS, supervise

_BACKLOG = 2048
# Longer than clients and proxies keep an idle connection, so that none sends into a closing one.
_KEEP_ALIVE_SECONDS = 75
# At the default of 700, the collector walks the same calls in flight again and again.
_OBJECTS_PER_COLLECTION = 50_000
# While a thread works, a call waits this long for the GIL after each of its reads and writes.
_SWITCH_SECONDS = 0.001
_KEPT_FREE_BYTES = 4 * 1024 * 1024


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server((host, port), family=family, backlog=_BACKLOG)


def run(build: Callable[[], App], listener: socket.socket, workers: int, grace: float) -> None:
    """Serve until a stop signal. With several workers, `build` is pickled and each calls it."""
    serve = partial(_serve, build, listener, workers, grace)
    if workers == 1:
        return serve()
    guard_stderr(MAX_LOG_BYTES)
    # The listener is closed first, or new connections would be accepted and wait for nobody.
    supervise(serve, workers, listener.close, grace + EXIT_SECONDS + 1)


def _serve(build: Callable[[], App], listener: socket.socket, workers: int, grace: float) -> None:
    config = uvicorn.Config(
        partial(_start, build),
        factory=True,
        workers=workers,
        http=HttpProtocol,
        ws="none",
        lifespan="on",
        backlog=_BACKLOG,
        log_level="warning",
        access_log=False,
        # No header may change who the peer seems to be.
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=math.ceil(grace + EXIT_SECONDS),
    )
    server = uvicorn.Server(config)
    # uvicorn raises the signal again once it has stopped. A clean stop should exit with 0.
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: setattr(server, "should_exit", True))
    server.run(sockets=[listener])


def _start(build: Callable[[], App]) -> App:
    app, loop, deadline = build(), asyncio.get_running_loop(), ExitDeadline()
    limits, stopping = app.service.limits, app.service.core.stopping
    stopping.loop = loop
    guard_stderr(limits.max_log_bytes)
    stderr_log().call_soon = loop.call_soon

    def begin_to_stop() -> None:
        deadline.set(limits.grace_seconds)
        stopping.begin(limits.grace_seconds)
        loop.call_later(limits.grace_seconds + LAST_ANSWER_SECONDS, HttpProtocol.abort_all)

    def stop(uvicorn_handler: Any, number: int, frame: FrameType | None) -> None:
        app.service.stop_waiting()
        loop.call_soon_threadsafe(begin_to_stop)
        uvicorn_handler(number, frame)

    for number in STOP_SIGNALS:
        signal.signal(number, partial(stop, signal.getsignal(number)))
    sys.setswitchinterval(_SWITCH_SECONDS)
    # glibc keeps twice as much free as the largest block that was ever freed. Without this, it
    # hands back and faults in the pages of each reply anew.
    bytes(_KEPT_FREE_BYTES)
    # What exists by now lives as long as the process, so the collector need not walk it.
    gc.freeze()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    gc.enable()
    return app
