"""Two server processes on one store, the API behind them, and the faults that can befall them."""

import threading
import time
from contextlib import ExitStack, contextmanager
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.support.model.moves import AGENTS, REVIEWER, ask
from tests.support.model.promises import Write
from tests.support.serving import PATIENCE_SECONDS, Server, answer_on, eventually
from tests.support.shop import error_kind, texts
from tests.support.stalls import paused, stalled
from tests.support.upstream import Reply, Upstream

PACKAGE = Path(__file__).with_name("tools.py")
LEASE_SECONDS = 1.5
NO_ANSWER = "no answer"


class Seen(NamedTuple):
    """An answer, in the model's words."""

    kind: str
    approval_id: str | None = None
    text: str = ""


class Api(Upstream):
    """Tells callers apart by their credentials, and can keep an answer back."""

    def __init__(self):
        super().__init__()
        self.reply = self._answer
        self.writes = []
        self._held, self._released = None, threading.Event()

    @contextmanager
    def holding(self, write):
        self._held, self._released = write, threading.Event()
        try:
            yield
        finally:
            self.release()

    def release(self):
        self._released.set()

    def _answer(self, request):
        caller = request.headers["Authorization"].removeprefix("Bearer credential-of-")
        write = Write(caller, *request.path.split("/")[1:], request.json["amount"])
        self.writes.append(write)
        if write == self._held:
            self._released.wait(PATIENCE_SECONDS)
        return Reply(400 if write.is_declined else 200)


class Deployment(ExitStack):
    def __init__(self, database, folder, random):
        super().__init__()
        self._database, self._random = database, random
        self._callers = folder / "callers.toml"
        self._callers.write_text("".join(map(_caller_entry, (*AGENTS, REVIEWER))))

    def __enter__(self):
        with ExitStack() as on_failure:
            on_failure.push(self)
            self.api = self.enter_context(Api())
            self._servers = [server.__enter__() for server in [self._start(), self._start()]]
            on_failure.pop_all()
        return self

    def get(self, path):
        return self._servers[0].caller(_token(REVIEWER)).get(path).json

    def await_overdue_writes(self):
        """A server that is ready has made the writes that an outage held up, such as a refund."""
        for server in self._servers:
            eventually(lambda server=server: server.caller().get("/readyz").status == 200)

    def make(self, move):
        return _seen_on(self._send(self._random.choice(self._servers), move))

    def race(self, moves):
        connections = [self._send(self._servers[n % 2], move) for n, move in enumerate(moves)]
        return [_seen_on(connection) for connection in connections]

    # Each fault strikes while the API holds `write`, or else at any moment. It gives the answer.

    def crash(self, move, write):
        with self._under_way(move, write) as (server, connection):
            server.kill()
        self._servers[self._servers.index(server)] = self._start().__enter__()
        return _seen_on(connection)

    def hang_up(self, move, write):
        with self._under_way(move, write) as (_, connection):
            connection.close()
            # A server begins to watch a connection after a tenth of a second.
            time.sleep(self._random.uniform(0, 0.2))
        return Seen(NO_ANSWER)

    def pause(self, move, write):
        """The server stands still until its lease is over, and the caller asks the other."""
        with self._under_way(move, write) as (server, connection):
            (other,) = set(self._servers) - {server}
            with paused(psutil.Process(server.process.pid)):
                time.sleep(LEASE_SECONDS)
                _seen_on(self._send(other, ask(self._random, move.job, left=0)))
        return _seen_on(connection)

    def brief_stall(self, move, write):
        with self._under_way(move, write) as (_, connection), stalled(self._database):
            self.api.release()
            time.sleep(self._random.uniform(0, 0.1))
        return _seen_on(connection)

    def long_stall(self, move, write):
        return self._until_answered(move, write, lambda: stalled(self._database))

    def outage(self, move, write):
        return self._until_answered(move, write, self._database.down)

    def _until_answered(self, move, write, trouble):
        if write is None and self._random.random() < 0.5:
            with trouble():
                return self.make(move)
        with self._under_way(move, write) as (_, connection), trouble():
            self.api.release()
            return _seen_on(connection)

    @contextmanager
    def _under_way(self, move, write):
        server = self._random.choice(self._servers)
        with self.api.holding(write):
            connection = self._send(server, move)
            self.callback(connection.close)
            if write is None:
                time.sleep(self._random.uniform(0, 0.1) ** 2 * 2)
            else:
                eventually(lambda: write in self.api.writes)
            yield server, connection

    def _send(self, server, move):
        return server.caller(_token(move.sender)).send("POST", move.path, move.body, move.headers)

    def _start(self):
        env = {"SHOP_TOOLS_BASE_URL": self.api.url}
        for name in (*AGENTS, REVIEWER):
            env |= {f"TOKEN_{name}": _token(name), f"CREDENTIAL_{name}": f"credential-of-{name}"}
        flags = ("--callers", self._callers, "--store", self._database.location, "--scripts")
        return self.push(Server(PACKAGE, *flags, "--lease-seconds", LEASE_SECONDS, env=env))


def _token(name):
    return f"the-test-token-of-{name}"


def _caller_entry(name):
    return (
        f'[callers.{name}]\ntoken_env = "TOKEN_{name}"\nreviewer = {str(name == REVIEWER).lower()}\n'
        f'credentials = {{ SHOP_TOOLS_AUTH_TOKEN = "CREDENTIAL_{name}" }}\n'
    )


def _seen_on(connection):
    try:
        answer = answer_on(connection)
    except (ConnectionError, HTTPException):
        return Seen(NO_ANSWER)
    body = answer.json
    if "jsonrpc" in body:
        result = body["result"]
        kind = (error_kind(result) or "ok").replace("approval-required", "pending")
        approval_id = result.get("_meta", {}).get("agent-adapter/approval_id")
        return Seen(kind, approval_id, texts(result)[0])
    kind = answer.problem[1] if answer.status >= 400 else body["status"].removesuffix("_approval")
    return Seen(kind, body.get("approval_id"), body.get("detail", ""))
