"""A loopback HTTP server that records what it receives and answers as it is told."""

import json
import socket
import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from selectors import EVENT_READ, DefaultSelector
from urllib.parse import parse_qsl


@dataclass
class Received:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def raw_query(self):
        return self.target.partition("?")[2]

    @property
    def query(self):
        return parse_qsl(self.raw_query, keep_blank_values=True)

    @property
    def form(self):
        return parse_qsl(self.body.decode(), keep_blank_values=True)

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    status: int = 200
    body: str | bytes = "{}"
    headers: dict = field(default_factory=lambda: {"Content-Type": "application/json"})
    reason: str | None = None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self._answer
        raise AttributeError(name)

    def log_message(self, *args):
        pass

    def _answer(self):
        upstream = self.server.upstream
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        received = Received(self.command, self.requestline.split(" ")[1], self.headers, body)
        upstream.requests.append(received)
        reply = upstream.reply(received) if callable(upstream.reply) else upstream.reply
        data = reply.body.encode() if isinstance(reply.body, str) else reply.body
        self.send_response(reply.status, reply.reason)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)


class _Server(ThreadingHTTPServer):
    request_queue_size = 256
    timeout = 0

    def handle_error(self, request, client_address):
        """Tests hang up on purpose."""


class Upstream:
    """Set `reply` to a `Reply`, or to a function from `Received` to one."""

    def __init__(self, tls=None):
        self.requests = []
        self.reply = Reply()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.upstream = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.host = f"127.0.0.1:{self._server.server_address[1]}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"

    @property
    def last(self):
        return self.requests[-1]

    def __enter__(self):
        self._stop, stopped = socket.socketpair()
        self._thread = threading.Thread(target=self._serve, args=(stopped,), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exc_info):
        self._stop.send(b".")  # Closing would not do, as a fork may hold a copy.
        self._stop.close()
        self._thread.join()

    def _serve(self, stopped):
        """Like `serve_forever`, which would wake all the time to see whether it should stop."""
        with self._server, stopped, DefaultSelector() as selector:
            selector.register(self._server, EVENT_READ)
            selector.register(stopped, EVENT_READ)
            while all(key.fileobj is not stopped for key, _ in selector.select()):
                self._server.handle_request()
