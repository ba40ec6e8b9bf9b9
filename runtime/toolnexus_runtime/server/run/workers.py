"""Run an app in one process or several."""

import gc
import math
import signal
import socket
from collections.abc import Callable
from functools import partial
from types import FrameType
from typing import Any

import uvicorn
from uvicorn.supervisors import Multiprocess

from ..app import App
from ..protocol import HttpProtocol

_BACKLOG = 2048
# Longer than clients and proxies keep an idle connection, so that none sends into a closing one.
_KEEP_ALIVE_SECONDS = 75
# At the default of 700, the collector walks the same calls in flight again and again.
_OBJECTS_PER_COLLECTION = 50_000
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server((host, port), family=family, backlog=_BACKLOG)


def run(build: Callable[[], App], listener: socket.socket, workers: int, grace: float) -> None:
    """With several workers, `build` is pickled and each calls it."""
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
        timeout_graceful_shutdown=math.ceil(grace),
        timeout_worker_healthcheck=30,
    )
    if workers > 1:
        Multiprocess(config, sockets=[listener]).run()
        return
    server = uvicorn.Server(config)
    # uvicorn raises the signal again once it has stopped. A clean stop should exit with 0.
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: setattr(server, "should_exit", True))
    server.run(sockets=[listener])


def _start(build: Callable[[], App]) -> App:
    app = build()

    def stop(uvicorn_handler: Any, number: int, frame: FrameType | None) -> None:
        app.service.stop_waiting()
        uvicorn_handler(number, frame)

    for number in _STOP_SIGNALS:
        signal.signal(number, partial(stop, signal.getsignal(number)))
    # What exists by now lives as long as the process, so the collector need not walk it.
    gc.freeze()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    gc.enable()
    return app
