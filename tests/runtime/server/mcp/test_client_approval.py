import pytest

from tests.support.serving import MODERN
from tests.support.shop import API_TOKEN, error_kind, status_of

FORMS = {"io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}}}
YES = {"action": "accept", "content": {"approve": True}}


def ask(caller, order, state=None, answer=None, meta=FORMS):
    params = {"name": "delete_order", "arguments": order, "_meta": meta}
    params |= {"requestState": state} if state else {}
    params |= {"inputResponses": {"approval": answer}} if answer else {}
    return caller.mcp("tools/call", params, MODERN).json["result"]


@pytest.fixture
def site(serve_app):
    return serve_app(client_approval=True)


def test_it_is_off_by_default(agent, shop):
    order = shop.order()
    approval_id = ask(agent, order)["_meta"]["agent-adapter/approval_id"]
    assert error_kind(ask(agent, order, approval_id, YES)) == "approval-required"
    assert not shop.hits(order)


def test_a_yes_runs_the_call_once(site, shop):
    order = shop.order()
    asked = ask(site.agent, order)
    message = asked["inputRequests"]["approval"]["params"]["message"]
    assert f"DELETE {shop.url}/orders/{order['order_id']}" in message
    assert API_TOKEN not in message
    for _ in range(2):
        assert not ask(site.agent, order, asked["requestState"], YES)["isError"]
    assert len(shop.hits(order)) == 1
    record = site.reviewer.get(f"/approvals/{asked['requestState']}").json
    assert record["decision"]["decided_by"] == "user of agent"


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (None, "pending"),
        ({"action": "accept"}, "pending"),
        ({"action": "accept", "content": {"approve": "true"}}, "pending"),
        ({"action": "cancel", "content": {"approve": True}}, "pending"),
        ({"action": "accept", "content": {"approve": False}}, "denied"),
        ({"action": "decline", "content": {"approve": True}}, "denied"),
    ],
)
def test_nothing_but_a_yes_is_consent(site, shop, answer, status):
    order = shop.order()
    state = ask(site.agent, order)["requestState"]
    assert ask(site.agent, order, state, answer)["isError"]
    assert status_of(site.agent, state) == status
    assert not shop.hits(order)


def test_a_yes_counts_only_for_the_call_that_was_asked_about(site, shop):
    order, another = shop.order(), shop.order()
    state = ask(site.agent, order)["requestState"]
    for caller, arguments, given in (
        (site.agent, another, state),
        (site.other, order, state),
        (site.agent, order, None),
    ):
        assert ask(caller, arguments, given, YES)["requestState"] != state
    assert not shop.hits(order) + shop.hits(another)


def test_a_host_without_forms_waits_for_a_reviewer(site, shop):
    assert error_kind(ask(site.agent, shop.order(), meta={})) == "approval-required"
    assert error_kind(site.agent.call("delete_order", shop.order())) == "approval-required"
