def test_an_offer_of_http2_does_not_cost_the_request_its_body(agent, shop):
    order = shop.order()
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAEA"}
    body = {"arguments": order | {"note": "\r\nUpgrade: h2c\r\n"}}
    assert agent.post("/tools/update_order/invoke", body, offer).status == 200
    assert shop.hits(order)[0].json == {"note": "\r\nUpgrade: h2c\r\n"}


def test_a_response_without_a_body_is_not_held_back(agent):
    for headers in ({}, {"Connection": "close"}):
        assert agent.request("HEAD", "/tools", headers=headers).status == 200
