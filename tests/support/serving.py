"""A real `toolnexus-gen serve` process on a free loopback port, and plain ways to call it."""

import http.client
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

from tests.support import forking

COMMAND = (sys.executable, "-m", "toolnexus_gen")
# Two fork servers take turns, so that servers on one store differ in their hash seeds, as real ones do.
COMMAND_SERVERS = ("first", "second")
# These start sooner, for a test that does not look at the process itself.
QUICK_PYTHON = forking.python(COMMAND_SERVERS[0])
QUICK_COMMAND = (*QUICK_PYTHON, *COMMAND[1:])
AGENT, REVIEWER = "agent-token-for-tests", "reviewer-token-for-tests"
TOKENS = {"TOOLNEXUS_AGENT_TOKEN": AGENT, "TOOLNEXUS_REVIEWER_TOKEN": REVIEWER}
LEGACY, MODERN = "2025-11-25", "2026-07-28"
PATIENCE_SECONDS = 60


def eventually(condition):
    """Poll until `condition()` gives something true, and return that."""
    start = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - start
        assert waited < PATIENCE_SECONDS, "The condition never held."
        # Asking costs CPU time that the other tests need, so a long wait asks less often.
        time.sleep(min(0.01 + waited / 10, 0.1))
    return value


def environment(extra=None):
    """This process's variables, without the developer's own tokens and store."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("TOOLNEXUS_", "AA_"))}
    return inherited | {name: str(value) for name, value in (extra or {}).items()}


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def problem(self):
        """The status and the kind of an RFC 9457 problem."""
        assert self.headers["Content-Type"] == "application/problem+json", self.body
        assert self.json["status"] == self.status
        return self.status, self.json["type"].removeprefix("urn:agent-adapter:error:")


class Caller:
    """Calls the server at a loopback port, over a new connection each time."""

    def __init__(self, port, token=None, headers=None, prefix=""):
        self.port, self.prefix = port, prefix
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.headers |= headers or {}

    def send(self, method, path, body=None, headers=None):
        """Send a request and return its open connection. A dict or a list goes as JSON."""
        headers = {"Content-Type": "application/json", **self.headers, **(headers or {})}
        data = json.dumps(body) if isinstance(body, dict | list) else body
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)
        try:
            connection.request(method, self.prefix + path, data, headers)
        except OSError:
            connection.close()
            raise
        return connection

    def request(self, method, path, body=None, headers=None):
        return answer_on(self.send(method, path, body, headers))

    def get(self, path, headers=None):
        return self.request("GET", path, None, headers)

    def post(self, path, body=None, headers=None):
        return self.request("POST", path, body, headers)

    def invoke(self, tool, arguments=None, key=None):
        headers = {"Idempotency-Key": key} if key else None
        return self.post(f"/tools/{tool}/invoke", {"arguments": arguments or {}}, headers)

    def decide(self, approval_id, approved=True, **more):
        return self.post(f"/approvals/{approval_id}/decide", {"approved": approved, **more})

    def mcp(self, method, params=None, version=LEGACY):
        return self.post("/mcp", *mcp_request(method, params, version))

    def call(self, tool, arguments=None, meta=None, version=LEGACY):
        """The result of an MCP tools/call."""
        params = {"name": tool, "arguments": arguments or {}, **({"_meta": meta} if meta else {})}
        reply = self.mcp("tools/call", params, version).json
        assert "result" in reply, reply
        return reply["result"]


def answer_on(connection):
    with closing(connection):
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read())


def mcp_request(method, params=None, version=LEGACY):
    """The body and the headers of one MCP request over HTTP."""
    params = dict(params or {})
    headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": version}
    if version == MODERN:
        headers["Mcp-Method"] = method
        if "name" in params or "uri" in params:
            headers["Mcp-Name"] = params.get("name", params.get("uri"))
        params["_meta"] = {
            "io.modelcontextprotocol/protocolVersion": version,
            "io.modelcontextprotocol/clientCapabilities": {},
            **params.get("_meta", {}),
        }
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, headers


class Server:
    """`with Server(package, "--search", env=TOKENS) as server:` gives `url`, `port` and `log`.

    The process starts at once, so that several can start side by side before any is entered.
    """

    _fork_servers = cycle(COMMAND_SERVERS)

    def __init__(self, *arguments, env=None, cwd=None):
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "stderr")
        arguments = ["serve", "--host", "127.0.0.1", "--port", "0", *map(str, arguments)]
        env = environment({"XDG_STATE_HOME": self._folder.name, **(env or {})})
        with self._log.open("ab") as log, open(os.devnull) as nothing:
            if address := forking.address_of(next(self._fork_servers)):
                streams = [one.fileno() for one in (nothing, log, log)]
                self.process = forking.Fork(address, [*COMMAND[1:], *arguments], env, cwd, streams)
            else:
                streams = {"stdin": nothing, "stdout": log, "stderr": log}
                self.process = subprocess.Popen(
                    [*COMMAND, *arguments], env=env, cwd=cwd, start_new_session=True, **streams
                )

    def __enter__(self):
        try:
            self.port = int(eventually(self._address)[1])
            self.url = f"http://127.0.0.1:{self.port}"
            assert self.caller().get("/healthz").status == 200
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exc_info):
        self.kill()
        self._folder.cleanup()

    def _address(self):
        assert self.process.poll() is None, self.log
        return re.search(r"http://127\.0\.0\.1:(\d+)/mcp", self.log)

    @property
    def log(self):
        return self._log.read_text()

    @property
    def audit(self):
        return [json.loads(line) for line in re.findall(r'(?m)^\{"time".*\}$', self.log)]

    def caller(self, token=None, **headers):
        return Caller(self.port, token, headers)

    def stop(self):
        """Send SIGTERM, and return the exit code."""
        self.process.terminate()
        return self.process.wait(PATIENCE_SECONDS)

    def kill(self):
        """`kill -9`, for the workers too."""
        if self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
