"""/metrics: who may read it, and what it counts."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support import ruled_tools
from tests.support.apps import CALLERS
from tests.support.serving import AGENT, REVIEWER, Caller, Server, eventually
from tests.support.shop import PACKAGE, all_at_once, park_over_mcp, park_over_rest, resume
from tests.support.shop_tools import registry
from tests.support.telemetry import SCRAPER, Scrape
from tests.support.upstream import Reply
from toolnexus_runtime import Registry, ToolContext, define_tool
from toolnexus_runtime.server import Principal, bearer_auth, create_app, local_app


def test_only_a_reviewer_and_the_metrics_token_may_read(serve_app):
    site = serve_app(metrics=True, metrics_token=SCRAPER)
    scraper = Caller(site.port, SCRAPER)

    assert site.reviewer.get("/metrics").status == 200
    assert scraper.get("/metrics").headers["Content-Type"].startswith("text/plain; version=0.0.4")
    assert site.agent.get("/metrics").problem == (403, "forbidden")
    assert site.nobody.get("/metrics").problem == (401, "unauthorized")
    assert Caller(site.port, "wrong").get("/metrics").problem == (401, "unauthorized")
    for answer in (scraper.get("/tools"), scraper.get("/approvals"), scraper.mcp("tools/list")):
        assert answer.problem == (401, "unauthorized")


def test_a_scraper_may_address_a_public_server_by_its_ip(serve_app):
    site = serve_app(metrics=True, allowed_hosts=["tools.example.test"])
    assert site.reviewer.get("/metrics").status == 200
    assert site.reviewer.get("/tools").status == 421


def test_without_the_option_there_is_no_page(serve_app):
    assert serve_app().reviewer.get("/metrics").problem == (404, "not-found")


def test_metrics_need_a_token_of_their_own():
    with pytest.raises(ValueError, match="TOOLNEXUS_METRICS_TOKEN"):
        local_app(registry, metrics=True)
    with pytest.raises(ValueError, match="also a caller's"):
        create_app(registry, authenticate=bearer_auth(CALLERS), metrics=True, metrics_token=AGENT)


def test_a_local_server_needs_only_the_metrics_token(shop):
    with Server(
        PACKAGE, "--metrics", env=shop.env | {"TOOLNEXUS_METRICS_TOKEN": SCRAPER}
    ) as server:
        server.caller().call("get_order", shop.order())
        assert Scrape(server.caller(SCRAPER)).sum("calls_total", outcome="ok") == 1
        assert server.caller().get("/metrics").status == 401
        assert f"{server.url}/metrics" in server.log


def test_calls_are_counted_by_tool_outcome_and_surface_and_timed(serve_app, shop):
    site = serve_app(metrics=True)
    site.agent.call("get_order", shop.order())
    site.agent.invoke("get_order", shop.order())
    site.agent.invoke("get_order", shop.order(Reply(500)))
    site.agent.invoke("update_order", {})

    scrape = Scrape(site.reviewer)
    assert scrape.sum("calls_total") == 4
    assert scrape.sum("calls_total", tool="get_order", outcome="ok", surface="mcp") == 1
    assert scrape.sum("calls_total", tool="get_order", outcome="tool-error", surface="rest") == 1
    assert scrape.sum("calls_total", tool="update_order", outcome="tool-args-invalid") == 1
    assert scrape.sum("call_duration_seconds_count") == 4
    assert scrape.sum("api_request_duration_seconds_count", tool="get_order") == 3
    assert scrape.sum("api_request_duration_seconds_count", tool="update_order") == 0
    assert scrape.sum("api_request_duration_seconds_sum") > 0
    assert "_created" not in scrape.text


def test_a_name_that_a_caller_makes_up_is_no_label(serve_app, shop):
    site = serve_app(metrics=True, search=True)
    site.agent.invoke("made_up_1")
    site.agent.mcp("tools/call", {"name": "made_up_2"})
    site.agent.call("call_tool", {"name": "made_up_3", "arguments": {}})
    site.agent.call("call_tool", {"name": "get_order", "arguments": shop.order()})
    site.reviewer.decide("made_up_4")

    scrape = Scrape(site.reviewer)
    assert "made_up" not in scrape.text
    assert scrape.sum("calls_total", outcome="tool-not-found") == 3
    assert scrape.sum("calls_total", tool="get_order", outcome="ok") == 1


def test_a_refused_call_of_a_search_tool_has_the_tools_label(serve_app):
    site = serve_app(metrics=True, search=True)
    site.agent.call("call_tool", {})
    site.agent.call("search_tools", {"query": 5})

    scrape = Scrape(site.reviewer)
    assert scrape.sum("calls_total", tool="call_tool") == 1
    assert scrape.sum("calls_total", tool="search_tools") == 1


def test_an_inner_call_is_told_from_its_callers_own(serve_app, shop):
    @define_tool
    async def look_up(order_id: str, ctx: ToolContext) -> str:
        """Look an order up."""
        return (await ctx.call("get_order", {"order_id": order_id})).output

    site = serve_app(Registry([*registry, look_up]), metrics=True)
    site.agent.call("look_up", shop.order())

    scrape = Scrape(site.reviewer)
    assert scrape.sum("calls_total", surface="mcp") == 1
    assert scrape.sum("calls_total", surface="inner", tool="get_order") == 1
    assert scrape.sum("api_request_duration_seconds_count", tool="get_order") == 1
    assert scrape.sum("calls_in_flight") == 0


def test_approvals_their_decisions_and_their_runs(serve_app, shop, database):
    site = serve_app(metrics=True, approvals=database.location)
    first, _ = park_over_mcp(site.agent, shop.order())
    second, third = (park_over_rest(site.agent, shop.order()) for _ in range(2))
    scrape = Scrape(site.reviewer)
    assert scrape.sum("approvals_pending") == 3
    assert 0 < scrape.sum("approvals_oldest_pending_seconds") < 60

    for approval_id, approved in ((first, True), (second, True), (third, False), (third, True)):
        site.reviewer.decide(approval_id, approved)
    resume(site.agent, first)
    scrape = Scrape(site.reviewer)
    assert scrape.sum("approvals_pending") == scrape.sum("approvals_oldest_pending_seconds") == 0
    assert scrape.sum("decisions_total", decision="approved") == 2
    assert scrape.sum("decisions_total", decision="denied") == 1
    assert scrape.sum("approved_runs_total", tool="delete_order", outcome="ok") == 2
    assert scrape.sum("rule_decisions_total", action="ask", rule="confirm") == 3


def test_rules_and_budgets(serve_app, shop, database):
    rules = {"get_order": {"budget": {"limit": 9, "per": "1h"}}}
    callers = CALLERS | {"third": Principal("third", rules=rules)}
    site = serve_app(ruled_tools.registry, callers, metrics=True, approvals=database.location)
    for amount in (70, 20, 200, 6000):
        site.agent.invoke("refund", shop.order() | {"amount": amount})
    site.other.invoke("refund", shop.order() | {"amount": 30})
    for _ in range(4):
        site.agent.invoke("update_order", shop.order())
    Caller(site.port, "third").invoke("get_order", shop.order())

    scrape = Scrape(site.reviewer)
    assert scrape.sum("rule_decisions_total", tool="refund", action="allow") == 3
    assert scrape.sum("rule_decisions_total", rule="confirm_when: args.amount > 100") == 1
    assert scrape.sum("rule_decisions_total", tool="refund", action="deny") == 1
    assert scrape.sum("rule_decisions_total", action="deny", rule="budget: 3 calls per 1h") == 1
    assert scrape.sum("budget_limit", budget="500 of args.amount per 24h") == 500
    assert scrape.sum("budget_spent", budget="500 of args.amount per 24h") == 90
    assert scrape.sum("budget_spent", name="writes") == 3
    assert scrape.sum("budget_spent", name="caller get_order") == 1


def test_a_store_that_is_down_is_counted_and_the_page_still_answers(serve_app, shop, database):
    site = serve_app(metrics=True, approvals=database.location)
    assert Scrape(site.reviewer).sum("store_errors_total") == 0
    with database.down():
        assert site.agent.invoke("delete_order", shop.order()).status == 503
        scrape = Scrape(site.reviewer)
    assert scrape.sum("store_errors_total") >= 1
    assert scrape.sum("calls_total", outcome="store-unavailable") == 1
    # A locked SQLite file can still be read.
    assert scrape.sum("store_up") == (database.kind == "sqlite")


def test_workers_are_summed_and_a_killed_one_leaves_no_call_in_flight(start, shop):
    [server] = start(1, "--metrics", "--workers", "2")
    agent, reviewer = server.caller(AGENT), server.caller(REVIEWER)
    all_at_once(40, lambda _: agent.invoke("get_order", shop.order()))
    assert {Scrape(reviewer).sum("calls_total") for _ in range(10)} == {40}

    order = shop.order(held=True)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(agent.invoke, "get_order", order)
        shop.await_hit(order)
        assert {Scrape(reviewer).sum("calls_in_flight") for _ in range(10)} == {1}
        for child in psutil.Process(server.process.pid).children():
            if "--multiprocessing-fork" in child.cmdline():
                os.kill(child.pid, signal.SIGKILL)
    shop.release(order)
    eventually(lambda: Scrape(reviewer).sum("calls_in_flight") == 0)
    assert Scrape(reviewer).sum("calls_total") == 40
