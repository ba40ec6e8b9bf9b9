import json
import os
import re
import signal
import subprocess
from contextlib import suppress

import psutil

from tests.support.serving import (
    AGENT,
    COMMAND,
    MODERN,
    PATIENCE_SECONDS,
    QUICK_COMMAND,
    REVIEWER,
    TOKENS,
    Caller,
    Server,
    answer_on,
    environment,
    eventually,
    mcp_request,
)
from tests.support.shop import PACKAGE, error_kind, park_over_rest, status_of, texts

GRACE = ("--grace-seconds", "0.2")
STUCK_TOOLS = """
import pathlib, threading
from toolnexus_runtime import Registry, define_tool

@define_tool
def stuck(mark: str) -> str:
    "Never ends, nor does the thread that it starts."
    threading.Thread(target=threading.Event().wait, daemon=False).start()
    pathlib.Path(mark).touch()
    threading.Event().wait()

registry = Registry([stuck])
"""


def invoke(caller, tool, arguments, **headers):
    return caller.send("POST", f"/tools/{tool}/invoke", {"arguments": arguments}, headers)


def test_after_the_grace_period_each_caller_learns_what_became_of_its_call(start, shop):
    server, other = start(2, *GRACE)
    agent, orders = server.caller(AGENT), [shop.order(held=True) for _ in range(5)]
    read, write, keyed, over_mcp, approved = orders
    approval_id = park_over_rest(agent, approved)
    params = {"name": "update_order", "arguments": over_mcp}
    calls = [
        invoke(agent, "get_order", read),
        invoke(agent, "update_order", write),
        invoke(agent, "update_order", keyed, **{"Idempotency-Key": "key"}),
        server.caller(REVIEWER).send(
            "POST", f"/approvals/{approval_id}/decide", {"approved": True}
        ),
        agent.send("POST", "/mcp", *mcp_request("tools/call", params)),
    ]
    for order in orders:
        shop.await_hit(order)
    assert server.stop() == 0
    of_read, *of_writes, of_mcp = map(answer_on, calls)
    assert (*of_read.problem, of_read.json["outcome_unknown"]) == (503, "shutting-down", False)
    for answer in (*of_writes, other.caller(AGENT).invoke("update_order", keyed, key="key")):
        assert (*answer.problem, answer.json["outcome_unknown"]) == (409, "outcome-unknown", True)
    assert error_kind(of_mcp.json["result"]) == "outcome-unknown"
    assert status_of(other.caller(AGENT), approval_id) == "unknown"
    assert [len(shop.hits(order)) for order in orders] == [1] * 5
    assert "Traceback" not in server.log
    for order in orders:
        shop.release(order)


def test_a_request_that_is_still_arriving_is_told_that_nothing_was_sent(shop):
    with Server(PACKAGE, *GRACE, env=shop.env | TOKENS) as server:
        agent = server.caller(AGENT)
        call = agent.send("POST", "/tools/update_order/invoke", "{", {"Content-Length": "100"})
        assert agent.invoke("get_order", shop.order()).status == 200
        assert server.stop() == 0
        assert answer_on(call).problem == (503, "shutting-down")


def test_a_script_is_stopped_with_its_writes_named_or_taken_on_elsewhere(start, shop):
    server, other = start(2, *GRACE, "--scripts", "--lease-seconds", "1")
    agent = server.caller(AGENT)
    written, approved = shop.order(), shop.order()
    read, slow = shop.order(held=True), shop.order(held=True)
    reader = f"await call('update_order', {written})\nawait call('get_order', {slow})"
    paused = f"await call('delete_order', {approved})\n(await call('get_order', {read}))['method']"
    approval_id = park_over_rest(agent, {"code": paused}, "run_script")
    decide = f"/approvals/{approval_id}/decide"
    deciding = server.caller(REVIEWER).send("POST", decide, {"approved": True})
    reading = invoke(agent, "run_script", {"code": reader})
    shop.await_hit(slow)
    shop.await_hit(read)
    assert server.stop() == 0
    stopped = answer_on(reading)
    assert b"the server is stopping" in stopped.body and b"update_order" in stopped.body
    assert answer_on(deciding).problem == (503, "shutting-down")
    shop.release(read)
    shop.release(slow)

    def result():
        return other.caller(AGENT).post(f"/approvals/{approval_id}/resume").json.get("result")

    assert eventually(result) == "GET"
    assert len(shop.hits(approved)) == 1


def test_a_thread_that_never_ends_does_not_keep_the_server_alive(tmp_path):
    (tmp_path / "stuck_tools.py").write_text(STUCK_TOOLS)
    with Server(tmp_path / "stuck_tools.py", *GRACE, env=TOKENS) as server:
        call = invoke(server.caller(AGENT), "stuck", {"mark": str(tmp_path / "mark")})
        eventually((tmp_path / "mark").exists)
        assert server.stop() == 0
        assert answer_on(call).problem == (409, "outcome-unknown")


def test_over_stdio_too_the_caller_is_told(shop):
    order = shop.order(held=True)
    body, _ = mcp_request("tools/call", {"name": "update_order", "arguments": order}, MODERN)
    command = [*QUICK_COMMAND, "serve", PACKAGE, "--stdio", *GRACE]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, env=environment(shop.env), text=True, **pipes) as process:
        print(json.dumps(body), file=process.stdin, flush=True)
        shop.await_hit(order)
        answer, _ = process.communicate(timeout=PATIENCE_SECONDS)
    assert "the outcome is unknown" in texts(json.loads(answer)["result"])[0]
    shop.release(order)


def test_a_worker_that_dies_is_replaced(shop):
    with Server(PACKAGE, "--workers", "2", env=shop.env | TOKENS) as server:

        def workers():
            children = psutil.Process(server.process.pid).children()
            alive = (one for one in children if one.status() != psutil.STATUS_ZOMBIE)
            return {one for one in alive if "spawn_main" in " ".join(one.cmdline())}

        eventually(lambda: len(workers()) == 2)
        for worker in workers():
            worker.kill()
        assert server.caller(AGENT).invoke("get_order", shop.order()).status == 200
        assert server.stop() == 0


def test_workers_finish_their_calls_and_end_when_their_parent_is_killed(shop):
    order = shop.order(held=True)
    command = [*COMMAND, "serve", PACKAGE, "--port", "0", "--workers", "2"]
    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command, env=environment(shop.env | TOKENS), **options) as parent:
        try:
            port = int(re.search(r":(\d+)/mcp", parent.stderr.readline())[1])
            call = invoke(Caller(port, AGENT), "get_order", order)
            shop.await_hit(order)
            parent.kill()
            shop.release(order)
            assert answer_on(call).status == 200
            # Each worker has this pipe open for as long as it lives.
            parent.communicate(timeout=PATIENCE_SECONDS)
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(parent.pid, signal.SIGKILL)
            raise
