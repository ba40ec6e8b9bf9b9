import json
import os
import re
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests.support.serving import (
    AGENT,
    QUICK_COMMAND,
    TOKENS,
    Caller,
    Server,
    environment,
    eventually,
)
from tests.support.shop import PACKAGE
from toolnexus_runtime.capacity.log import Log

LINE = b"x" * 999 + b"\n"


def test_lines_that_nobody_reads_are_dropped_counted_and_reported():
    reading, writing = os.pipe()
    with open(reading, "rb") as reader, open(writing, "w") as writer:
        log = Log(writer)
        log.max_bytes = 10_000
        for _ in range(1000):
            log.write(LINE)
        assert log.dropped > 0
        kept = reported = 0
        while kept + reported < 1000:
            line = reader.readline()
            kept += line == LINE
            reported += 0 if line == LINE else json.loads(line)["lines"]
        assert (kept, reported) == (1000 - log.dropped, log.dropped)
        log.flush()


def test_a_file_is_written_at_once(tmp_path):
    with (tmp_path / "log").open("w") as file:
        Log(file).write(LINE)
        assert (tmp_path / "log").read_bytes() == LINE


def test_the_lines_of_one_turn_are_written_together_or_at_a_flush(tmp_path):
    with (tmp_path / "log").open("w") as file:
        log, due = Log(file), []
        log.call_soon = due.append
        log.write_soon(b"a\n")
        log.write_soon(b"b\n")
        assert (tmp_path / "log").read_bytes() == b""
        due.pop()()
        assert not due and (tmp_path / "log").read_bytes() == b"a\nb\n"
        log.write_soon(b"c\n")
        log.flush()
        assert (tmp_path / "log").read_bytes() == b"a\nb\nc\n"


@pytest.mark.parametrize("connection", ["keep-alive", "close"])
def test_a_line_is_in_the_file_before_its_call_is_answered(shop, connection):
    with Server(PACKAGE, env=shop.env | TOKENS) as server, ThreadPoolExecutor(8) as threads:
        agent = server.caller(AGENT, Connection=connection)

        def is_logged(number):
            call_id = agent.invoke("get_order", shop.order()).json["call_id"]
            has_success = call_id in server.log
            assert agent.invoke(f"missing_{number}_tool").status == 404
            return has_success and f"missing_{number}_tool" in server.log

        assert all(threads.map(is_logged, range(40)))


@contextmanager
def with_unread_stderr(shop, *flags):
    command = [*QUICK_COMMAND, "serve", PACKAGE, "--port", "0", "--max-log-bytes", "1000", *flags]
    variables = environment(shop.env | TOKENS)
    with subprocess.Popen(command, env=variables, stderr=subprocess.PIPE, text=True) as process:
        try:
            port = re.search(r":(\d+)/mcp", process.stderr.readline())[1]
            yield process, Caller(int(port), AGENT)
        finally:
            process.kill()


def test_a_server_goes_on_and_stops_although_nobody_reads_its_stderr(shop):
    with with_unread_stderr(shop) as (process, agent):
        # More lines than a pipe holds.
        for _ in range(400):
            assert agent.invoke("n" * 128).status == 404
        assert agent.invoke("get_order", shop.order()).status == 200
        process.terminate()
        assert process.wait(60) == 0


def test_with_audit_required_calls_are_refused_until_the_log_is_read(shop):
    with with_unread_stderr(shop, "--audit-required") as (process, agent):
        statuses, lines = [], []
        # Not just for a moment, as while the thread that writes has yet to wake.
        while statuses[-50:] != [503] * 50 or statuses.count(404) <= 200:
            assert len(statuses) < 5000
            time.sleep(0.01)
            statuses.append(agent.invoke("n" * 128).status)
        order = shop.order()
        assert agent.invoke("update_order", order).problem == (503, "audit-unavailable")
        assert not shop.hits(order)
        reader = threading.Thread(target=lambda: lines.extend(process.stderr))
        reader.start()
        eventually(lambda: agent.invoke("update_order", order).status == 200)
        process.terminate()
        reader.join()
    assert sum("tool-not-found" in line for line in lines) == statuses.count(404)
    assert sum('"outcome":"ok"' in line for line in lines) == len(shop.hits(order)) == 1
