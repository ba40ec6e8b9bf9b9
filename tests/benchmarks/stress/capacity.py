"""Slots, memory, descriptors and the log each have a limit, and what is beyond it is refused."""

import asyncio
import json
import re
import resource
import select
import socket
import subprocess
import threading
from contextlib import suppress
from urllib.parse import urlsplit

from tests.benchmarks.stress.stage import (
    BUSY,
    OTHER,
    THIRD,
    TOOLS,
    Client,
    Figure,
    encoded,
    unexpected,
    until,
)
from tests.support.documents import document, operation
from tests.support.serving import AGENT, COMMAND, environment

CLIENT_SECONDS = 3
AGENTS = (AGENT, OTHER)


async def hanging_api(stage):
    """One of two APIs hangs, while two callers send it all the calls that they may."""
    source = document({"/items": {"get": operation("read_elsewhere")}})
    server = await stage.serve(stage.package("healthy", source, stage.start_api()))
    hung = []
    for token in AGENTS:
        calls = (
            server.call("wait", {"key": "hung", "seconds": 60}, token=token) for _ in range(512)
        )
        hung += map(asyncio.ensure_future, calls)
        async with asyncio.timeout(30):
            while await stage.arrivals("hung") + sum(call.done() for call in hung) < len(hung):
                await asyncio.sleep(0.05)
        answers = [await server.call("read_elsewhere", token=one) for one in (*AGENTS, THIRD)]
        label = f"After {len(hung):,} calls to it: of three callers, refused at the healthy API"
        yield unexpected(label, answers, "ok")
    refused = [call.result() for call in hung if not call.cancel()]
    yield unexpected("Calls to it that are refused, but not by name", refused, *BUSY)


async def memory(stage):
    """Two callers send as many large calls as the default limits allow."""
    text = encoded({"text": "x" * 8_000_000})
    rows = encoded({"rows": [{"id": n} for n in range(500_000)]})
    for name, count, tool, arguments in (
        ("replies of 15 MB", 500, "read", {"size": 15_000_000}),
        ("joins of 15 pages of 1 MB", 100, "list_items", _pages(1_000_000, 15)),
        ("requests with 8 MB of text", 300, "write", text),
        ("requests with 8 MB of small objects", 50, "write", rows),
        ("requests with 8 MB to park", 100, "delete", text),
    ):
        server = await stage.serve()
        calls = (server.call(tool, arguments, token=AGENTS[n % 2]) for n in range(count))
        answers = await asyncio.gather(*calls)
        yield Figure(f"{count} {name}: peak MB", server.peak_megabytes(), 1000)
        label = "    neither served nor refused by name"
        yield unexpected(label, answers, "ok", "pending", *BUSY)
        alone = await server.call(tool, arguments)
        yield unexpected("    one more fails afterwards", [alone], "ok", "pending")
        server.popen.kill()

    server, body = await stage.serve(), encoded({"size": 15_000_000})
    for number in range(100):
        _open(stage, server, _head("download", len(body), AGENTS[number % 2]) + body)
        await asyncio.sleep(0.08)
    await asyncio.sleep(1)
    yield Figure("100 answers of 15 MB that nobody reads: peak MB", server.peak_megabytes(), 1000)
    yield unexpected("    a small call fails", [await server.call("read", token=THIRD)], "ok")


async def descriptors(stage):
    """A server starts with a limit of 1,024 open files."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    for name, hard, kinds in (("may be raised", most, ["ok"]), ("is fixed", 1024, ["ok", *BUSY])):
        server = await stage.serve("--client-seconds", CLIENT_SECONDS, descriptors=(1024, hard))
        calls = (server.call("wait", {"seconds": 2}, token=AGENTS[n % 2]) for n in range(700))
        label = f"The limit {name}: of 700 calls at once, not {' or '.join(kinds)}"
        yield unexpected(label, await asyncio.gather(*calls), *kinds)

    starts = [b"", _head("write", 100)[:30], _head("write", 100) + b"{"]
    idle = [_open(stage, server, starts[number % 3]) for number in range(1050)]
    # Our own pooled connections are idle too, so the client must first see which were closed.
    await asyncio.sleep(1)
    fresh = await server.call("read", seconds=CLIENT_SECONDS * 3)
    yield unexpected("Beside 1,050 silent or slow connections: a call fails", [fresh], "ok")
    await until(lambda: all(map(_is_closed, idle)), CLIENT_SECONDS * 4, every=0.2)
    label = f"Of those, still open after four times --client-seconds {CLIENT_SECONDS}"
    yield Figure(label, sum(not _is_closed(one) for one in idle), 0)


async def unread_log(stage):
    """Standard error is a pipe that nobody reads."""
    server = _serve_into_a_pipe(stage, "--grace-seconds", "1")
    answers = await _calls_until_refused(server, 12_000)
    yield unexpected("Of 12,000 calls, failed or hung", answers, "ok")
    lines = _start_reading(server)
    await until(lambda: _accounted_for(lines) >= len(answers), 10, every=0.2)
    unaccounted = abs(len(answers) - _accounted_for(lines))
    yield Figure("Once it is read: lines neither written nor counted as dropped", unaccounted, 0)

    server = _serve_into_a_pipe(stage, "--grace-seconds", "1")
    await _calls_until_refused(server, 1000)
    yield Figure(
        "Seconds from SIGTERM to exit, at --grace-seconds 1", await server.exit_seconds(), 3
    )

    server = _serve_into_a_pipe(stage, "--audit-required")
    answers = await _calls_until_refused(server, 12_000)
    served = sum(answer.kind == "ok" for answer in answers)
    label = "With --audit-required: calls are not refused by name"
    yield unexpected(label, answers[-1:], "audit-unavailable")
    lines = _start_reading(server)

    def missing():
        return served - sum(line.get("outcome") == "ok" for line in lines)

    await until(lambda: not missing(), 10, every=0.2)
    yield Figure("    calls that ran and have no line", missing(), 0)
    yield unexpected("    a call fails once it is read", [await server.call("read")], "ok")


def _pages(size, count):
    return encoded({"size": size, "pages": count}, max_pages=count)


def _head(tool, length, token=AGENT):
    return (
        f"POST /tools/{tool}/invoke HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {length}\r\n\r\n"
    ).encode()


def _open(stage, server, data):
    """A connection that sends `data`, and then neither sends nor reads."""
    assert server.popen.poll() is None, "The server has exited."
    address = "127.0.0.1", urlsplit(server.url).port
    connection = stage.enter_context(socket.create_connection(address))
    with suppress(ConnectionError):
        connection.sendall(data)
    return connection


def _is_closed(connection):
    poll = select.poll()
    poll.register(connection, select.POLLRDHUP)
    return bool(poll.poll(0))


def _serve_into_a_pipe(stage, *flags):
    command = [*COMMAND, "serve", TOOLS, "--port", "0", *stage.flags, *flags]
    env = environment(stage.env | {"XDG_STATE_HOME": stage.folder})
    process = subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True)
    stage.callback(process.wait)
    stage.callback(process.kill)
    banner = process.stderr.readline()
    address = re.search(r"http://127\.0\.0\.1:\d+", banner)
    assert address, banner + process.stderr.read()
    return Client(stage.session, process, address[0])


async def _calls_until_refused(server, count):
    answers = []
    while len(answers) < count and (not answers or answers[-1].kind == "ok"):
        answers += await asyncio.gather(*(server.call("read", seconds=10) for _ in range(50)))
    return answers


def _start_reading(server):
    """A list that fills with the log's lines of JSON."""
    lines = []

    def read():
        for line in server.popen.stderr:
            if line.startswith("{"):
                lines.append(json.loads(line))

    threading.Thread(target=read, daemon=True).start()
    return lines


def _accounted_for(lines):
    return sum(line["lines"] if line["event"] == "log-dropped" else 1 for line in lines)
