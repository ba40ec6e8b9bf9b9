"""An ASGI app on a loopback port, in a thread: quicker than a process, and it can take hooks."""

import asyncio
import socket
import threading
from concurrent.futures import Future
from contextlib import contextmanager

import uvicorn

from tests.support.serving import AGENT, REVIEWER, Caller
from toolnexus_runtime.server import APPROVER_SCOPE, Principal

OTHER_AGENT = "other-agent-token"
CALLERS = {
    AGENT: Principal("agent"),
    OTHER_AGENT: Principal("other"),
    REVIEWER: Principal("reviewer", {APPROVER_SCOPE}),
}


class Site:
    def __init__(self, port, prefix):
        self.port = port
        self.url = f"http://127.0.0.1:{port}{prefix}"
        self.agent, self.other, self.reviewer, self.nobody = (
            Caller(port, token, prefix=prefix) for token in (AGENT, OTHER_AGENT, REVIEWER, None)
        )


class _Server(uvicorn.Server):
    """Stops as soon as `stop` has a result. uvicorn would look ten times a second."""

    def __init__(self, config):
        super().__init__(config)
        self.stop = Future()

    async def main_loop(self):
        await self.on_tick(0)
        await asyncio.wrap_future(self.stop)


@contextmanager
def running(app, prefix=""):
    config = uvicorn.Config(app, log_config=None, ws="none", loop="asyncio", proxy_headers=False)
    server = _Server(config)
    with socket.create_server(("127.0.0.1", 0), backlog=256) as listener:
        site = Site(listener.getsockname()[1], prefix)
        site.app = app
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            site.nobody.get("/healthz")
            yield site
        finally:
            server.stop.set_result(None)
            thread.join()
