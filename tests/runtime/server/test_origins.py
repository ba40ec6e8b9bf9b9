import pytest

from tests.support.serving import AGENT, TOKENS, Caller, Server
from tests.support.shop import PACKAGE
from tests.support.shop_tools import registry
from toolnexus_runtime.server import create_app

PAGE = "https://chat.example.com"
ALLOWS = "Access-Control-Allow-Origin"


def preflight(port, origin):
    asks = {"Access-Control-Request-Method": "POST"}
    asks["Access-Control-Request-Headers"] = "authorization, mcp-protocol-version, mcp-param-x"
    return Caller(port, None, {"Origin": origin}).request("OPTIONS", "/mcp", None, asks)


def test_a_page_of_a_named_origin_can_call_but_still_needs_a_token(shop):
    flags = "--allow-origin", "HTTPS://Chat.example.com:443/"
    with Server(PACKAGE, *flags, env=shop.env | TOKENS) as server:
        asked = preflight(server.port, PAGE)
        assert (asked.status, asked.headers[ALLOWS]) == (200, PAGE)
        assert "mcp-param-x" in asked.headers["Access-Control-Allow-Headers"]
        listed = server.caller(AGENT, Origin=PAGE).mcp("tools/list")
        assert listed.json["result"]["tools"] and listed.headers[ALLOWS] == PAGE
        refused = server.caller(Origin=PAGE).mcp("tools/list")
        assert (refused.status, refused.headers[ALLOWS]) == (401, PAGE)
        assert "WWW-Authenticate" in refused.headers["Access-Control-Expose-Headers"]


@pytest.mark.parametrize("origin", [f"{PAGE}.evil.example", f"{PAGE}:8443", "null"])
def test_any_other_is_refused(serve_app, origin):
    site = serve_app(allowed_origins=[PAGE])
    assert ALLOWS not in preflight(site.port, origin).headers
    refused = Caller(site.port, AGENT, {"Origin": origin}).mcp("tools/list")
    assert refused.problem == (403, "forbidden") and "--allow-origin" in refused.json["detail"]
    assert ALLOWS not in refused.headers


@pytest.mark.parametrize("given", ["*", "null", "chat.example.com", f"{PAGE}/app", "https://*.a.b"])
def test_only_single_origins_can_be_named(given):
    with pytest.raises(ValueError, match="not one origin"):
        create_app(registry, allowed_origins=[given])
