"""What holds in every framework that can pause, with the real framework and a scripted model."""

import json
import subprocess
from functools import partial
from pkgutil import resolve_name

import pytest

from tests.support import forking
from tests.support.frameworks.script import RESUME
from tests.support.installs import ROOT
from tests.support.serving import environment
from tests.support.upstream import Reply
from toolnexus_runtime import Principal

DRIVERS = {
    "openai-agents": "tests.support.frameworks.openai_agents:Driver",
    "pydantic-ai": "tests.support.frameworks.pydantic_ai:Driver",
    "create_agent": "tests.support.frameworks.langchain:Driver",
    "ToolNode": "tests.support.frameworks.langchain:ToolNodeDriver",
}


@pytest.fixture(params=DRIVERS.values(), ids=DRIVERS)
def driver_name(request):
    return request.param


@pytest.fixture
def drive(driver_name, tmp_path):
    return partial(resolve_name(driver_name), folder=tmp_path)


def methods(shop, order):
    return [hit.method for hit in shop.hits(order)]


def to_the_end(agent, run, decide=True):
    """Answer every pause, and give the finished run and the approvals that were shown."""
    shown = []
    while run.pauses:
        shown += run.pauses
        assert len(shown) < 10
        run = agent.resume(run.saved, decide)
    return run, shown


def test_calls_are_repaired_checked_and_explained(drive, gateway, shop):
    order, missing = shop.order(), shop.order(Reply(404, "No such order."))
    turns = [
        [("refund", order | {"amount": "20"})],
        [("get_order", {"order": "7"})],
        [("refund", order | {"amount": 9000})],
        [("get_order", missing)],
    ]
    run = drive(gateway, turns).start()
    assert not run.pauses
    assert [hit.json for hit in shop.hits(order)] == [{"amount": 20}]
    assert json.loads(run.told[0])["method"] == "POST"
    assert "did you mean 'order_id'" in run.told[1]
    assert "No approval can allow it" in run.told[2]
    assert run.told[3] == "HTTP 404: No such order."


def test_arguments_may_have_names_that_a_framework_uses(drive, gateway, shop):
    order, fields = shop.order(), {"config": {"a": 1}, "self": 2, "args": [3]}
    drive(gateway, [[("update_order", order | fields)]]).start()
    assert [hit.json for hit in shop.hits(order)] == [fields]


def test_a_call_pauses_and_runs_once_when_approved(drive, gateway, shop):
    order = shop.order()
    agent = drive(gateway, [[("delete_order", order)]])
    paused = agent.start()
    [pause] = paused.pauses
    assert pause["request"].startswith(f"DELETE {shop.url}/orders/{order['order_id']}\n")
    assert [one.id for one in gateway.pending_sync()] == [pause["approval_id"]]
    assert not paused.told and not shop.hits(order)

    for _ in range(2):
        run = agent.resume(paused.saved, True)
        assert (run.pauses, json.loads(run.told[0])["method"]) == ([], "DELETE")
    assert methods(shop, order) == ["DELETE"]
    approval = gateway.approval_sync(pause["approval_id"])
    assert (approval.status, approval.decided_by) == ("done", "user of local")


def test_a_rule_pauses_only_for_its_arguments(drive, gateway, shop):
    order = shop.order()
    agent = drive(gateway, [[("refund", order | {"amount": n})] for n in (5, "150")])
    run = agent.start()
    assert [pause["message"] for pause in run.pauses] == ["Large refunds are checked."]
    assert [hit.json["amount"] for hit in shop.hits(order)] == [5]
    agent.resume(run.saved, True)
    assert [hit.json["amount"] for hit in shop.hits(order)] == [5, 150]


def test_a_callers_own_rule_pauses_too(drive, gateway, shop):
    intern = gateway.as_caller(Principal("intern", rules={"get_order": {"confirm_when": "true"}}))
    order = shop.order()
    agent = drive(intern, [[("get_order", order)]])
    run = agent.start()
    assert ([one.caller for one in gateway.pending_sync()], shop.hits(order)) == (["intern"], [])
    agent.resume(run.saved, True)
    assert methods(shop, order) == ["GET"]


def test_a_denial_reaches_the_model_and_the_store(drive, open_gateway, shop):
    order = shop.order()
    turns = [[("delete_order", order)]]
    paused = drive(open_gateway(), turns).start()
    gateway = open_gateway()
    assert "Wrong order." in drive(gateway, turns).resume(paused.saved, "Wrong order.").told[0]
    approval = gateway.approval_sync(paused.pauses[0]["approval_id"])
    assert (approval.status, approval.reason) == ("denied", "Wrong order.")
    drive(gateway, turns).resume(paused.saved, True)
    assert shop.hits(order) == []


@pytest.mark.parametrize("answer", [True, None])
def test_a_denial_in_the_store_stands(drive, gateway, shop, answer):
    order = shop.order()
    agent = drive(gateway, [[("delete_order", order)]])
    paused = agent.start()
    gateway.deny_sync(paused.pauses[0]["approval_id"], "Not today.")
    assert agent.resume(paused.saved, answer).told[0].endswith("Reason: Not today.")
    assert shop.hits(order) == []


def test_an_edit_in_the_store_is_what_runs(drive, gateway, shop):
    order = shop.order()
    agent = drive(gateway, [[("refund", order | {"amount": 400})]])
    paused = agent.start()
    gateway.approve_sync(paused.pauses[0]["approval_id"], arguments=order | {"amount": 200})
    assert "The reviewer changed the arguments" in agent.resume(paused.saved).told[0]
    assert [hit.json for hit in shop.hits(order)] == [{"amount": 200}]


def test_a_yes_does_not_count_for_a_request_that_has_changed(drive, gateway, shop, monkeypatch):
    order = shop.order()
    agent = drive(gateway, [[("delete_order", order)]])
    paused = agent.start()
    monkeypatch.setenv("SHOP_TOOLS_BASE_URL", f"{shop.url}/v2")
    assert "cannot be used" in agent.resume(paused.saved, True).told[0]
    assert shop.hits(order) == []


def test_a_yes_does_not_count_in_a_store_that_never_asked(drive, open_gateway, shop, tmp_path):
    order = shop.order()
    turns = [[("delete_order", order)]]
    paused = drive(open_gateway(), turns).start()
    other = open_gateway(approvals=tmp_path / "other.sqlite3")
    drive(other, turns).resume(paused.saved, True)
    assert (shop.hits(order), len(other.pending_sync())) == ([], 1)


def test_the_calls_beside_a_paused_one_run_once(drive, gateway, shop):
    order, first, second = shop.order(), shop.order(), shop.order()
    turn = [("update_order", order), ("delete_order", first), ("update_order", order)]
    agent = drive(gateway, [[*turn, ("delete_order", second)]])
    run, shown = to_the_end(agent, agent.start())
    assert (len(run.told), len(shown)) == (4, 2)
    assert methods(shop, order) == ["PATCH", "PATCH"]
    assert methods(shop, first) == methods(shop, second) == ["DELETE"]


def test_the_same_call_on_a_later_turn_asks_again(drive, gateway, shop):
    order = shop.order()
    agent = drive(gateway, [[("delete_order", order)]] * 2)
    second = agent.resume(agent.start().saved, True)
    assert (len(second.pauses), methods(shop, order)) == (1, ["DELETE"])


def test_a_saved_run_is_resumed_in_another_process(
    drive, driver_name, open_gateway, database, shop, tmp_path
):
    order = shop.order()
    turns = [[("update_order", order), ("delete_order", order)]]
    paused = drive(open_gateway(approvals=database.location), turns).start()
    done = subprocess.run(
        [*forking.python("tests"), "-m", "tests.support.frameworks", driver_name, tmp_path],
        input=json.dumps([database.location, turns, paused.saved, True]),
        env=environment(),
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert {json.loads(text)["method"] for text in json.loads(done.stdout)} == {"PATCH", "DELETE"}
    assert methods(shop, order) == ["PATCH", "DELETE"]


def script_turns(driver_name, code, pauses):
    """Where a framework cannot pause inside a call, the model is told, and its resume pauses."""
    resumes = pauses if "openai" in driver_name else pauses - 1 if "pydantic" in driver_name else 0
    return [[("run_script", {"code": code})], *[RESUME] * resumes]


def test_a_script_pauses_for_each_of_its_approvals(drive, driver_name, open_gateway, shop):
    order = shop.order()
    steps = ("update_order", "delete_order", "update_order", "delete_order")
    code = "".join(f"await call('{name}', {order})\n" for name in steps) + "'finished'"
    agent = drive(open_gateway(scripts=True), script_turns(driver_name, code, 2))
    first = agent.start()
    assert methods(shop, order) == ["PATCH"]
    # The second time, the old yes must not pass for an answer to the new question.
    for _ in range(2):
        second = agent.resume(first.saved, True)
        assert methods(shop, order) == ["PATCH", "DELETE", "PATCH"]
    assert second.pauses[0]["approval_id"] != first.pauses[0]["approval_id"]
    assert agent.resume(second.saved, True).told[-1].splitlines()[0] == "finished"
    assert methods(shop, order) == ["PATCH", "DELETE"] * 2


def test_a_script_can_be_denied(drive, driver_name, open_gateway, shop):
    order, gateway = shop.order(), open_gateway(scripts=True)
    agent = drive(gateway, script_turns(driver_name, f"await call('delete_order', {order})", 1))
    paused = agent.start()
    assert "Keep it." in agent.resume(paused.saved, "Keep it.").told[-1]
    assert gateway.approval_sync(paused.pauses[0]["approval_id"]).status == "denied"
    assert shop.hits(order) == []


def test_search_finds_a_tool_whose_call_then_pauses(drive, open_gateway, shop):
    order = shop.order()
    turns = [
        [("search_tools", {"query": "delete an order"})],
        [("call_tool", {"name": "get_order", "arguments": order, "select": "method"})],
        [("call_tool", {"name": "delete_order", "arguments": order})],
    ]
    agent = drive(open_gateway(search=True), turns)
    run, shown = to_the_end(agent, agent.start())
    assert json.loads(run.told[0])["tools"][0]["name"] == "delete_order"
    assert run.told[1] == '"GET"'
    assert [pause["tool"] for pause in shown] == ["delete_order"]
    assert methods(shop, order) == ["GET", "DELETE"]


def test_without_pausing_the_model_is_told_as_over_mcp(drive, gateway, shop):
    order = shop.order()
    run = drive(gateway, [[("delete_order", order)]], pause=False).start()
    [approval] = gateway.pending_sync()
    assert run.told[0].startswith(f"approval required: {approval.id}\nThis call has not run")
    assert (run.pauses, shop.hits(order)) == ([], [])


def test_without_pausing_the_model_resumes_what_was_approved(drive, gateway, shop):
    order = shop.order()
    approval_id = gateway.call_sync("delete_order", order).approval_id
    gateway.approve_sync(approval_id)
    drive(gateway, [[("resume_approval", {"approval_id": approval_id})]], pause=False).start()
    assert methods(shop, order) == ["DELETE"]


def test_a_long_result_is_cut_and_stored(drive, open_gateway, shop):
    order = shop.order(Reply(body=json.dumps(list(range(5000)))))
    [text] = drive(open_gateway(max_result_chars=500), [[("get_order", order)]]).start().told
    assert "All of it is stored. Call read_result" in text
    assert len(text) < 1000
