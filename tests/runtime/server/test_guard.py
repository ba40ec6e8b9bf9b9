import httpx2
import pytest

from tests.support.serving import AGENT, LEGACY, MODERN, mcp_request
from tests.support.shop_tools import registry
from toolnexus_runtime.server import local_app

GUARDED = [
    *("GET /tools", "GET /tools/get_order", "POST /tools/get_order/invoke", "GET /openapi.json"),
    *("GET /approvals", "GET /approvals/x", "POST /approvals/x/decide", "POST /approvals/x/resume"),
    *("POST /approvals/x/preview", "POST /mcp", "GET /mcp", "POST /mcp/", "GET /", "GET /nothing"),
    *("POST /healthz", "POST /review", "GET /review/../tools", "GET /review/__init__.py"),
    "GET /.well-known/oauth-protected-resource",
]


@pytest.mark.parametrize("route", GUARDED)
def test_a_route_needs_a_token(stranger, route):
    answer = stranger.request(*route.split())
    assert answer.problem == (401, "unauthorized")
    assert answer.headers["WWW-Authenticate"] == 'Bearer realm="toolnexus"'


@pytest.mark.parametrize(
    "header", ["Bearer", "Bearer ", f"Bearer {AGENT}x", f"Basic {AGENT}", AGENT, "Bearer \xe9"]
)
def test_a_wrong_token_is_refused(stranger, header):
    assert stranger.get("/tools", {"Authorization": header}).problem == (401, "unauthorized")


@pytest.mark.parametrize(
    "path", ["/healthz", "/readyz", "/review", "/review/page.js", "/review/page.css"]
)
def test_the_health_checks_and_the_page_shell_need_no_token(stranger, path):
    assert stranger.get(path).status == 200


@pytest.mark.parametrize(
    "host", ["evil.example", "127.0.0.1", "tools.example.com.evil.example", "a@tools.example.com"]
)
def test_another_host_is_misdirected(public, host):
    caller = public.caller(AGENT, Host=host)
    answers = [caller.get("/tools"), caller.get("/review")]
    answers += [caller.mcp("tools/list", version=version) for version in (LEGACY, MODERN)]
    assert {answer.problem for answer in answers} == {(421, "misdirected-request")}


@pytest.mark.parametrize("host", ["tools.example.com:8443", "TOOLS.example.com"])
def test_the_public_name_holds_on_any_port_and_in_any_case(public, host):
    assert public.caller(AGENT, Host=host).mcp("tools/list").status == 200


@pytest.mark.parametrize(
    ("origin", "status"),
    [("https://tools.example.com", 200), ("https://evil.example", 403), ("null", 403)],
)
def test_mcp_checks_the_origin(agent, origin, status):
    agent.headers["Origin"] = origin
    assert agent.mcp("tools/list").status == status


def test_the_local_app_has_only_mcp(local):
    caller = local.caller()
    assert caller.mcp("tools/list").status == 200
    for path in ("/tools", "/approvals", "/review", "/openapi.json"):
        assert caller.get(path).problem == (404, "not-found")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1", "Origin": "http://localhost:6274"}, 200),
        ({"Host": "evil.example"}, 421),
        ({"Origin": "https://evil.example"}, 403),
        ({"X-Forwarded-For": "203.0.113.7"}, 403),
        ({"Forwarded": "for=203.0.113.7"}, 403),
    ],
)
def test_the_local_app_refuses_what_came_from_elsewhere(local, headers, status):
    assert local.caller(**headers).mcp("tools/list").status == status


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("peer", "status"), [("203.0.113.7", 403), ("::1", 200), ("::ffff:127.0.0.1", 200)]
)
async def test_the_local_app_refuses_a_remote_peer(peer, status):
    # Over loopback every peer is local, so this one request is handed to the app directly.
    app = local_app(registry)
    transport = httpx2.ASGITransport(app, client=(peer, 5000))
    body, headers = mcp_request("tools/list")
    async with app.lifespan(), httpx2.AsyncClient(transport=transport) as client:
        response = await client.post("http://localhost/mcp", json=body, headers=headers)
    assert response.status_code == status
