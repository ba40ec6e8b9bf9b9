import json

from tests.support.serving import mcp_request
from tests.support.shop import all_at_once, texts


def test_callers_with_one_request_id_each_get_their_own_answer(serve_app, shop):
    site = serve_app()
    abandoned = shop.order(held=True)
    request = mcp_request("tools/call", {"name": "get_order", "arguments": abandoned})
    connection = site.agent.send("POST", "/mcp", *request)
    shop.await_hit(abandoned)
    connection.close()

    def work(number):
        if number == 0:
            shop.release(abandoned)
        orders = [shop.order() for _ in range(5)]
        caller = (site.agent, site.other)[number % 2]
        paths = [json.loads(texts(caller.call("get_order", one))[0])["path"] for one in orders]
        return paths == [f"/orders/{one['order_id']}" for one in orders]

    assert all(all_at_once(20, work))


def test_a_refused_request_leaves_the_next_unharmed(serve_app, shop):
    site = serve_app()
    body, headers = mcp_request("tools/call", {"name": "get_order", "arguments": shop.order()})
    assert site.agent.post("/mcp", body, headers | {"Accept": "text/html"}).status == 406
    assert site.agent.post("/mcp", body | {"params": {}}, headers).json["error"]["code"] == -32602
    assert site.agent.post("/mcp", body, headers).json["result"]["isError"] is False
