import subprocess
from pathlib import Path

import pytest
from fastapi import FastAPI
from mcp.server.transport_security import TransportSecuritySettings
from starlette.applications import Starlette

from tests.support.apps import CALLERS, running
from tests.support.serving import AGENT, LEGACY, MODERN, QUICK_PYTHON, Caller, environment
from tests.support.shop import error_kind, park_over_rest
from tests.support.shop_tools import registry
from tests.support.upstream import Reply
from toolnexus_runtime import Registry, define_tool
from toolnexus_runtime.server import Principal, bearer_auth, create_app, hosted, public_app

SAMPLE = Path(__file__).parents[3] / "samples" / "connect_server.py"


@pytest.mark.parametrize(
    ("agent", "reviewer", "message"),
    [
        ("", "r", "agent token is empty"),
        ("a", "", "reviewer token is empty"),
        ("same", "same", "are equal"),
        ("a b", "r", "no space"),
    ],
)
def test_the_public_app_refuses_unsafe_tokens(agent, reviewer, message):
    with pytest.raises(ValueError, match=message):
        public_app(registry, "tools.example.com", agent, reviewer)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"host": "0.0.0.0", "allowed_hosts": ["a.example"]}, "needs authenticate"),
        ({"host": "0.0.0.0", "authenticate": bearer_auth(CALLERS)}, "and allowed_hosts"),
        ({"allowed_hosts": ["https://a.example"]}, "is not a host name"),
        ({"authenticate": bearer_auth({"t": Principal("a", tools=["tag:no"])})}, "tools of 'a'"),
        ({"search": True, "pinned": ("nothing",)}, "matches no tool"),
        ({"max_calls": 0}, "max_calls must be"),
        ({"max_cals": 1}, "no option named max_cals"),
        ({"approvals": "redis://somewhere"}, "not a redis:// URL"),
    ],
)
def test_a_wrong_setting_is_refused_at_once(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        create_app(registry, **options)


def test_hosted_has_no_tool_that_needs_approval():
    assert hosted(registry).names() == ["get_order", "update_order", "ship"]


def test_the_sdks_own_security_settings_apply(serve_app):
    host = "tools.example.com"
    security = TransportSecuritySettings(
        allowed_hosts=[host], allowed_origins=["https://ui.example"]
    )
    site = serve_app(
        host="0.0.0.0", allowed_hosts=[host], mcp_options={"transport_security": security}
    )
    assert site.agent.get("/tools").status == site.agent.mcp("tools/list").status == 421
    for origin, status in (("https://ui.example", 200), (f"https://{host}", 403)):
        caller = Caller(site.port, AGENT, {"Host": host, "Origin": origin})
        assert caller.mcp("tools/list").status == status


@pytest.mark.parametrize("framework", [Starlette, FastAPI])
@pytest.mark.usefixtures("serve_app")
def test_the_app_works_when_mounted(shop, framework):
    app = create_app(registry, authenticate=bearer_auth(CALLERS))
    outer = framework()
    outer.mount("/agents", app)
    with running(outer, "/agents") as site:
        for version in (LEGACY, MODERN):
            assert not site.agent.call("get_order", shop.order(), version=version)["isError"]
        assert site.nobody.get("/tools").status == 401
        assert site.nobody.get("/review").status == 200
        assert site.agent.get("/nothing").problem == (404, "not-found")
        assert site.agent.get("/openapi.json").json["servers"] == [{"url": "/agents"}]
        parked = site.agent.invoke("delete_order", shop.order())
        assert parked.headers["Location"] == f"/agents/approvals/{parked.json['approval_id']}"
        assert site.reviewer.decide(parked.json["approval_id"]).status == 200


def test_each_caller_uses_its_own_credentials_even_when_a_reviewer_runs_the_call(serve_app, shop):
    async def credentials(caller):
        return {} if caller.name == "other" else {"SHOP_TOOLS_AUTH_TOKEN": f"key-of-{caller.name}"}

    site, order = serve_app(credentials=credentials), shop.order()
    site.agent.call("get_order", order)
    site.other.invoke("get_order", order)
    site.reviewer.decide(park_over_rest(site.agent, order))
    sent = [request.headers["Authorization"] for request in shop.hits(order)]
    assert sent == ["Bearer key-of-agent", None, "Bearer key-of-agent"]


def test_a_failing_credentials_hook_runs_nothing_and_shows_nothing(serve_app, shop):
    def credentials(caller):
        raise KeyError("a-secret")

    site, order = serve_app(credentials=credentials), shop.order()
    answer = site.agent.invoke("get_order", order)
    assert answer.problem == (503, "credentials-unavailable")
    assert b"a-secret" not in answer.body
    assert error_kind(site.agent.call("get_order", order)) == "credentials-unavailable"
    assert not shop.hits(order)


def test_the_size_limits_can_be_set(serve_app, shop):
    site = serve_app(max_request_bytes=100, max_response_bytes=500, max_result_chars=50)
    assert site.agent.invoke("get_order", {"order_id": "x" * 100}).status == 413
    assert (
        len(site.agent.invoke("get_order", shop.order(Reply(body="x" * 99))).json["result"]) <= 50
    )
    site = serve_app(max_response_bytes=500)
    too_long = site.agent.invoke("get_order", shop.order(Reply(body="x" * 501)))
    assert "max_response_bytes" in too_long.json["detail"]


def test_a_tool_cannot_take_the_name_of_the_servers_own():
    with pytest.raises(ValueError, match="resume_approval"):
        create_app(Registry([define_tool(lambda: 1, name="resume_approval")]))


def run_sample(*arguments):
    command = [*QUICK_PYTHON, SAMPLE, *arguments]
    return subprocess.run(command, env=environment(), capture_output=True, text=True, check=False)


def test_the_sample_replays_a_remote_host():
    done = run_sample()
    assert (done.returncode, done.stderr) == (0, "")
    for fact in ("gets 401", "gets 421", "(403)", "202 approved", "A-1 was refunded."):
        assert fact in done.stdout
    assert done.stdout.count("approval required: ") == 2


def test_the_sample_does_not_serve_without_its_variables():
    done = run_sample("--serve", "--host", "127.0.0.1", "--port", "0")
    assert done.returncode == 1
    assert "Set AA_PUBLIC_HOST" in done.stderr
