from tests.support.serving import answer_on


def test_a_repeated_key_gets_the_first_answer(site, shop):
    order = shop.order()
    first, again = (site.agent.invoke("update_order", order, "k").json for _ in range(2))
    assert again == first | {"cached": True} and len(shop.hits(order)) == 1


def test_a_key_belongs_to_one_caller_and_one_request(site, shop):
    order = shop.order()
    site.agent.invoke("update_order", order, "k")
    reused = site.agent.invoke("update_order", shop.order(), "k")
    assert reused.problem == (422, "idempotency-key-reused")
    assert site.other.invoke("update_order", order, "k").json["cached"] is False


def test_a_key_in_use_is_a_409(site, shop):
    order = shop.order(held=True)
    path, key = "/tools/update_order/invoke", {"Idempotency-Key": "k"}
    first = site.agent.send("POST", path, {"arguments": order}, key)
    shop.await_hit(order)
    assert site.agent.invoke("update_order", order, "k").problem == (409, "request-in-progress")
    shop.release(order)
    assert answer_on(first).status == 200 and len(shop.hits(order)) == 1


def test_a_key_follows_its_approval(site, shop):
    order = shop.order()
    first, again = (site.agent.invoke("delete_order", order, "k").json for _ in range(2))
    assert first["approval_id"] == again["approval_id"]
    site.reviewer.decide(first["approval_id"])
    assert site.agent.invoke("delete_order", order, "k").json["status"] == "ok"
    assert len(shop.hits(order)) == 1


def test_a_request_that_never_left_gives_its_key_back(site, shop, monkeypatch):
    order = shop.order()
    with monkeypatch.context() as unset:
        unset.delenv("SHOP_TOOLS_BASE_URL")
        assert site.agent.invoke("update_order", order, "k").status == 502
    assert site.agent.invoke("update_order", order, "k").json["cached"] is False
