from collections import Counter

import pytest

from tests.support.ruled_tools import registry
from tests.support.serving import AGENT, eventually
from tests.support.shop import all_at_once, park_over_rest, status_of
from tests.support.shop_tools import declare
from tests.support.upstream import Reply
from toolnexus_runtime import Registry


@pytest.fixture
def site(serve_app, database):
    return serve_app(registry, approvals=database.location)


def refund(caller, order, amount, key=None):
    return caller.invoke("refund", order | {"amount": amount}, key)


def test_forty_at_once_on_two_servers_never_pass_the_limit_nor_after_a_restart(start, shop):
    package = "tests.support.ruled_tools:registry"
    servers, order = start(2, package=package), shop.order()
    statuses = all_at_once(40, lambda n: refund(servers[n % 2].caller(AGENT), order, 50).status)
    assert Counter(statuses) == {200: 10, 429: 30} and len(shop.hits(order)) == 10
    for server in servers:
        server.kill()
    refused = refund(start(1, package=package)[0].caller(AGENT), order, 1)
    assert refused.problem == (429, "budget-exceeded")
    assert 86_000 < int(refused.headers["Retry-After"]) <= 86_400


def test_it_is_spent_when_an_approved_call_runs_and_not_while_it_waits(site, shop):
    order = shop.order()
    first, second = (
        park_over_rest(site.agent, order | {"amount": 300}, "refund") for _ in range(2)
    )
    assert refund(site.agent, order, 100).status == 200
    assert site.reviewer.decide(first).status == 200
    assert site.reviewer.decide(second).problem == (429, "budget-exceeded")
    assert status_of(site.agent, second) == "pending"
    assert site.reviewer.decide(second, edited_arguments=order | {"amount": 100}).status == 200
    assert refund(site.agent, order, 0.01).status == 429
    assert refund(site.other, order, 100).status == 200


def test_a_negative_amount_refunds_nothing_and_a_missing_one_is_refused(site, shop):
    order = shop.order()
    amounts = [100] * 5 + [-500, 1]
    assert [refund(site.agent, order, amount).status for amount in amounts] == [200] * 6 + [429]
    assert site.other.invoke("refund", order).problem == (403, "policy-denied")


def test_only_a_call_that_certainly_did_nothing_is_given_back(site, shop, monkeypatch):
    with monkeypatch.context() as unset:
        unset.delenv("SHOP_TOOLS_BASE_URL")
        assert site.agent.invoke("update_order", shop.order()).problem == (502, "tool-failed")
    for status in (400, 404, 429, 500):
        assert site.agent.invoke("update_order", shop.order(Reply(status))).status == 502
    held, order = shop.order(held=True), shop.order()
    assert site.agent.invoke("ship", held).json["outcome_unknown"] is True
    shop.release(held)
    assert [site.agent.invoke("update_order", order, "k").status for _ in range(3)] == [200] * 3
    assert site.agent.invoke("ship", order, "other").status == 429


def test_a_shared_window_slides_and_decimals_add_up(serve_app, database, shop):
    budget = {"total": "args.amount", "limit": 0.3, "per": "2s", "shared": True}
    tool = declare(
        "refund", "POST", "/r/{order_id}", rules={"budget": budget}, amount={"type": "number"}
    )
    site, order = serve_app(Registry([tool]), approvals=database.location), shop.order()
    assert (refund(site.agent, order, 0.1).status, refund(site.other, order, 0.2).status) == (
        200,
        200,
    )
    assert refund(site.agent, order, 0.1, "k").headers["Retry-After"] in ("1", "2")
    eventually(lambda: refund(site.agent, order, 0.3, "k").status == 200)
    assert "waiting will not help" in refund(site.agent, order, 1).json["detail"]


def test_while_the_store_is_down_only_budgeted_calls_are_refused(site, database, shop):
    order = shop.order()
    with database.down():
        assert refund(site.agent, order, 1).problem == (503, "store-unavailable")
        assert site.agent.invoke("get_order", shop.order()).status == 200
    assert not shop.hits(order) and refund(site.agent, order, 1).status == 200
