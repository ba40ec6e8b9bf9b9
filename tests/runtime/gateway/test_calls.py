import json
from contextlib import ExitStack, closing
from functools import partial

import pytest

from tests.support.handles import HANDLE
from tests.support.serving import answer_on, eventually
from tests.support.shop import API_TOKEN, error_kind, park_over_rest, status_of
from tests.support.shop_tools import registry
from tests.support.sockets import closed_port, unanswered_port
from tests.support.upstream import Reply
from toolnexus_runtime import Basic, OAuth2, Registry, define_tool, http_tool
from toolnexus_runtime.gateway.call import REST, Call
from toolnexus_runtime.gateway.events import Step
from toolnexus_runtime.gateway.principal import APPROVER_SCOPE, LOCAL_CALLER, Principal
from toolnexus_runtime.service import Service


def writer(url, name="write", **options):
    return http_tool(name=name, description="Write.", method="POST", url=url, **options)


@pytest.mark.anyio
async def test_each_step_emits_an_event_and_an_approved_call_takes_the_same_chain(upstream):
    tools = Registry([writer(upstream.url), writer(upstream.url, "guarded", confirm=True)])
    service, seen = Service(tools, {"audit": None}, rest=True), []
    for step in Step:
        service.core.events.listen(step, lambda a, s=step: seen.append(f"{a.facts['event']} {s}"))
    finished = []
    service.core.events.listen(Step.FINISHED, finished.append)
    await service.invoke(Call("write", {}, LOCAL_CALLER, REST))
    assert seen == ["call started", "call finished"]
    seen.clear()
    parked = await service.invoke(Call("guarded", {}, LOCAL_CALLER, REST))
    await service.approvals.decide(
        Principal("r", APPROVER_SCOPE), parked.approval_id, True, invoke=service.invoke
    )
    await service.finish()
    decision = ["decision started", "run started", "run finished", "decision finished"]
    assert seen == ["call started", "call parked", "call finished", *decision]
    checked = [(a.facts["event"], a.is_routed, a.action, a.facts["outcome"]) for a in finished[:3]]
    assert checked == [
        ("call", True, "allow", "ok"),
        ("call", True, "ask", "approval-pending"),
        ("run", True, "ask", "ok"),
    ]


def test_a_failing_audit_sink_does_not_fail_a_finished_write(serve_app, shop):
    site, order = serve_app(audit=lambda line: 1 / 0), shop.order()
    assert site.agent.invoke("update_order", order).status == 200 and len(shop.hits(order)) == 1


def test_hanging_up_does_not_free_the_slot_of_work_that_goes_on(serve_app, shop):
    lines = []
    site = serve_app(max_calls=2, audit=lines.append)
    orders = [shop.order(held=True) for _ in range(2)]
    for order in orders:
        key = {"Idempotency-Key": order["order_id"]}
        with closing(
            site.agent.send("POST", "/tools/update_order/invoke", {"arguments": order}, key)
        ):
            shop.await_hit(order)
    eventually(lambda: len(lines) == 2)
    assert site.agent.invoke("get_order", shop.order()).problem == (503, "overloaded")
    for order in orders:
        shop.release(order)
    eventually(lambda: site.agent.invoke("get_order", shop.order()).status == 200)


def test_waiters_have_a_limit_of_their_own_and_hold_no_call_slot(serve_app, shop):
    site = serve_app(max_calls=1, max_waiters=6)
    approval_id = park_over_rest(site.agent, shop.order())
    path, waiting = f"/approvals/{approval_id}/resume", []
    with ExitStack() as stack:
        while (refused := site.agent.post(path, {"wait_seconds": 0.05})).status != 429:
            waiting.append(site.agent.send("POST", path, {"wait_seconds": 50}))
            stack.callback(waiting[-1].close)
        assert "max_waiters" in refused.json["detail"]
        assert site.other.invoke("get_order", shop.order()).status == 200
        site.reviewer.decide(approval_id, False)
        assert [answer_on(one).status for one in waiting].count(403) >= 2


@pytest.mark.parametrize("login", ["bob:admin", "bob:demo"])
def test_direct_approved_and_replayed_results_agree_and_keep_ordinary_data(
    serve_app, upstream, database, monkeypatch, login
):
    monkeypatch.setenv("LOGIN", login)
    data = {"is_admin": True, "admin": "admin", "name": "demo project"}
    upstream.reply = lambda request: Reply(
        body=json.dumps(data | {"got": request.headers["Authorization"]})
    )
    options = {"url": upstream.url, "auth": Basic("LOGIN")}
    tools = Registry([writer(**options), writer(name="guarded", confirm=True, **options)])
    site = serve_app(tools, approvals=database.location)
    approval_id = park_over_rest(site.agent, {}, "guarded")
    answers = [
        site.agent.invoke("write"),
        *(site.agent.invoke("write", key="k") for _ in range(2)),
        site.reviewer.decide(approval_id),
        site.agent.get(f"/approvals/{approval_id}"),
    ]
    results = [json.loads(one.json["result"]) for one in answers]
    assert results == [data | {"got": f"Basic {HANDLE.search(results[0]['got'])[0]}"}] * 5


def test_a_setting_in_a_header_is_ordinary_data_in_a_reply(serve_app, upstream, monkeypatch):
    monkeypatch.setenv("TENANT", "tenant-0123456789")
    monkeypatch.setenv("BOT", API_TOKEN)
    upstream.reply = Reply(body=f"tenant-0123456789 {API_TOKEN}")
    headers = {"X-Tenant": "${TENANT}", "X-Api-Key": "${BOT}"}
    site = serve_app(Registry([writer(upstream.url, headers=headers)]))
    assert HANDLE.sub("?", site.agent.invoke("write").json["result"]) == "tenant-0123456789 ?"


@pytest.mark.parametrize("fault", ["connecting", "token"])
def test_a_timeout_before_anything_was_sent_is_not_unknown(serve_app, monkeypatch, fault):
    monkeypatch.setenv("API_CLIENT_ID", "id")
    monkeypatch.setenv("API_CLIENT_SECRET", "secret")
    with unanswered_port() as silent, closed_port() as closed:
        auth = OAuth2("API", token_url=f"http://{silent}") if fault == "token" else None
        url = f"http://{closed if auth else silent}"
        site = serve_app(Registry([writer(url, auth=auth, timeout=0.2, confirm=True)]))
        approval_id = park_over_rest(site.agent, {}, "write")
        answer = site.reviewer.decide(approval_id)
    assert answer.problem == (504, "tool-timeout") and answer.json["outcome_unknown"] is False
    assert status_of(site.agent, approval_id) == "done"


def wipe(table: str, env: str) -> str:
    return f"wiped {table} in {env}"


def closure(env):
    return lambda table: wipe(table, env)


class Wiper:
    def __init__(self, env):
        self.env, self.count = env, 0

    def wipe(self, table: str) -> str:
        self.count += 1
        return wipe(table, self.env)


@pytest.mark.parametrize(
    "bind",
    [
        lambda env: partial(wipe, env=env),
        lambda env: partial(lambda where, table: wipe(table, where["env"]), {"env": env}),
        closure,
        lambda env: Wiper(env).wipe,
    ],
)
def test_an_approval_is_bound_to_the_values_that_its_function_carries(serve_app, tmp_path, bind):
    staging, again, prod = (
        serve_app(
            Registry([define_tool(bind(env), name="wipe", confirm=True)]),
            approvals=tmp_path / "store",
        )
        for env in ("staging", "staging", "prod")
    )
    ids = [park_over_rest(staging.agent, {"table": "users"}, "wipe") for _ in range(2)]
    assert prod.reviewer.decide(ids[0]).problem == (409, "approval-stale")
    for approval_id in ids:
        assert again.reviewer.decide(approval_id).json["result"] == "wiped users in staging"


def test_messages_and_notes_are_bounded(serve_app, upstream):
    upstream.reply = Reply(body=json.dumps({"rows": ["x" * 100] * 20_000}))
    site = serve_app(Registry([writer(upstream.url)]), max_result_chars=1000)
    answer = site.agent.post("/tools/write/invoke", {"select": "abs(rows)"})
    assert "`select` was not applied" in answer.json["notes"][0] and len(answer.body) < 4000
    refused = site.agent.call("write", {"x" * 100_000: 1})
    assert error_kind(refused) == "tool-args-invalid" and len(json.dumps(refused)) < 5000


def test_every_limit_and_pinned_are_keywords(serve_app):
    site = serve_app(registry, grace_seconds=5, search=True, pinned=["ship", "refund"])
    listed = {tool["name"] for tool in site.agent.mcp("tools/list").json["result"]["tools"]}
    assert {"ship", "refund"} <= listed and "get_order" not in listed


def test_an_id_that_an_mcp_host_may_have_rounded_is_refused(serve_app, upstream):
    wide = {"type": ["integer", "string"], "format": "int64"}
    site = serve_app(Registry([writer(upstream.url, input_schema={"properties": {"id": wide}})]))
    assert error_kind(site.agent.call("write", {"id": 1234567890123456800})) == "tool-args-invalid"
    site.agent.call("write", {"id": "1234567890123456789"})
    site.agent.invoke("write", {"id": 1234567890123456800})
    assert [request.json["id"] for request in upstream.requests] == [
        1234567890123456789,
        1234567890123456800,
    ]
