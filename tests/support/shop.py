"""The API behind `shop_tools`, and helpers for calls that need approval."""

import json
import threading
import uuid
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.serving import PATIENCE_SECONDS, eventually
from tests.support.upstream import Reply, Upstream

PACKAGE = Path(__file__).with_name("shop_tools.py")
API_TOKEN = "the-operators-api-token"


class Shop(Upstream):
    """Echoes each request. Tests share one, so each makes its own orders."""

    def __init__(self):
        super().__init__()
        self.reply = self._answer
        self.env = {"SHOP_TOOLS_BASE_URL": self.url, "SHOP_TOOLS_AUTH_TOKEN": API_TOKEN}
        self._replies = {}
        self._gates = defaultdict(threading.Event)

    def order(self, reply=None, held=False):
        """The arguments for a new order. Calls about a held one wait for `release`."""
        order = {"order_id": uuid.uuid4().hex}
        self._replies[order["order_id"]] = reply
        if held:
            self._gates[order["order_id"]].clear()
        return order

    def release(self, order):
        self._gates[order["order_id"]].set()

    def hits(self, order):
        return [request for request in self.requests if order["order_id"] in request.path]

    def await_hit(self, order):
        eventually(lambda: self.hits(order))

    def _answer(self, request):
        order_id = request.path.rpartition("/")[2]
        if order_id in self._gates:
            self._gates[order_id].wait(PATIENCE_SECONDS)
        echo = {"method": request.method, "path": request.path, "body": request.body.decode()}
        return self._replies.get(order_id) or Reply(body=json.dumps(echo))


def texts(result):
    return [block["text"] for block in result["content"] if block["type"] == "text"]


def error_kind(result):
    return result["_meta"]["agent-adapter/error_kind"] if result["isError"] else None


def park_over_mcp(caller, arguments, tool="delete_order"):
    """The approval's id, and the `_meta` keys that continue it."""
    result = caller.call(tool, arguments)
    assert error_kind(result) == "approval-required", result
    keys = {key: result["_meta"][key] for key in ("agent-adapter/run_id", "agent-adapter/call_id")}
    return result["_meta"]["agent-adapter/approval_id"], keys


def park_over_rest(caller, arguments, tool="delete_order"):
    answer = caller.invoke(tool, arguments)
    assert answer.status == 202, answer.body
    return answer.json["approval_id"]


def resume(caller, approval_id, wait_seconds=0):
    arguments = {"approval_id": approval_id, "wait_seconds": wait_seconds}
    return caller.call("resume_approval", arguments)


def status_of(caller, approval_id):
    return caller.get(f"/approvals/{approval_id}").json["status"]


def all_at_once(count, action):
    """`action(0)`, `action(1)` and so on, each in a thread, released together."""
    barrier = threading.Barrier(count)

    def act(number):
        barrier.wait()
        return action(number)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(act, range(count)))
