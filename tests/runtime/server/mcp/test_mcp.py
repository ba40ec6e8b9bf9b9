import base64
import json

import pytest
from mcp import Client
from mcp.shared.exceptions import MCPError

from tests.support.apps import CALLERS
from tests.support.serving import AGENT, LEGACY, MODERN
from tests.support.shop import error_kind, park_over_mcp, texts
from tests.support.shop_tools import registry
from tests.support.upstream import Reply
from toolnexus_runtime import Registry, define_tool
from toolnexus_runtime.server import Principal

versions = pytest.mark.parametrize("version", [LEGACY, MODERN])


def names(caller, version=LEGACY):
    listing = caller.mcp("tools/list", version=version).json["result"]
    assert "nextCursor" not in listing
    return [tool["name"] for tool in listing["tools"]]


@pytest.mark.anyio
@pytest.mark.parametrize(("mode", "version"), [("legacy", LEGACY), ("auto", MODERN)])
async def test_the_official_client_lists_and_calls(local, shop, mode, version):
    async with Client(f"{local.url}/mcp", mode=mode) as client:
        assert client.protocol_version == version
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        result = await client.call_tool("update_order", {**shop.order(), "note": "é"})
        with pytest.raises(MCPError, match="Did you mean get_order"):
            await client.call_tool("get_orders")
    assert list(tools) == [*registry.names(), "resume_approval", "read_result"]
    assert tools["get_order"].annotations.read_only_hint
    assert tools["delete_order"].annotations.destructive_hint
    assert all(tool.output_schema is None for tool in tools.values())
    assert (result.is_error, result.structured_content) == (False, None)
    assert json.loads(json.loads(result.content[0].text)["body"]) == {"note": "é"}


def test_a_reused_listing_keeps_each_versions_form(agent):
    for _ in range(2):
        assert agent.mcp("tools/list", version=MODERN).json["result"]["cacheScope"] == "private"
        assert "cacheScope" not in agent.mcp("tools/list").json["result"]


@versions
def test_failures_are_results_that_a_model_can_read(agent, shop, version):
    failed = agent.call("get_order", shop.order(Reply(404, "gone")), version=version)
    assert (texts(failed), error_kind(failed)) == (["HTTP 404: gone"], "tool-error")
    invalid = agent.call("get_order", {}, version=version)
    assert error_kind(invalid) == "tool-args-invalid"
    assert "missing required argument 'order_id'" in texts(invalid)[0]


@pytest.mark.parametrize(
    ("media_type", "kind"),
    [("image/png", "image"), ("audio/wav", "audio"), ("application/pdf", "resource")],
)
def test_binary_content_keeps_its_kind(agent, shop, media_type, kind):
    order = shop.order(Reply(body=b"\x89\xff", headers={"Content-Type": media_type}))
    block = agent.call("get_order", order)["content"][-1]
    holder = block.get("resource", block)
    assert (block["type"], holder["mimeType"]) == (kind, media_type)
    assert base64.b64decode(holder.get("data") or holder["blob"]) == b"\x89\xff"


def test_a_long_result_is_cut_to_json_with_a_note(agent, shop):
    reply = Reply(body=json.dumps([{"n": n} for n in range(20_000)]), headers={"X-Total": "9"})
    result = agent.call("get_order", shop.order(reply))
    text, note = texts(result)
    assert len(text) <= 60_000
    assert json.loads(text)[0] == {"n": 0}
    assert "was cut" in note
    assert result["_meta"]["toolnexus/metadata"] == {"status": 200, "headers": {"x-total": "9"}}


@versions
def test_half_a_surrogate_pair_in_a_result_does_not_lose_it(serve_app, version):
    site = serve_app(Registry([define_tool(lambda: "a\ud800", name="odd")]))
    assert texts(site.agent.call("odd", version=version)) == ["a\\ud800"]
    assert site.agent.invoke("odd").json["result"] == "a\ud800"


@versions
def test_each_caller_has_its_own_subset(serve_app, shop, version):
    narrow = Principal("agent", tools=["tag:orders"], hosted=True)
    site = serve_app(callers=CALLERS | {AGENT: narrow})
    assert "refund" in names(site.other, version)
    assert names(site.agent, version) == ["get_order", "update_order", "read_result"]
    assert len(site.agent.get("/tools").json["tools"]) == 2
    order = shop.order()
    refused = site.agent.mcp("tools/call", {"name": "ship", "arguments": order}, version).json
    assert refused["error"]["code"] == -32602
    assert site.agent.invoke("delete_order", order).problem == (404, "tool-not-found")
    assert site.agent.get("/tools/ship").problem == (404, "tool-not-found")
    assert not shop.hits(order)


def test_search_mode_goes_through_the_same_checks(serve_app, shop):
    lines = []
    site = serve_app(search=True, pinned=("get_order",), audit=lines.append)
    own = ["search_tools", "describe_tool", "call_tool"]
    assert names(site.agent) == [*own, "get_order", "resume_approval", "read_result"]
    assert "delete_order" in texts(site.agent.call("search_tools", {"query": "delete"}))[0]
    assert error_kind(site.agent.call("call_tool", {"name": "nothing"})) == "tool-not-found"
    wrapped = {"name": "delete_order", "arguments": (order := shop.order()), "select": "method"}
    approval_id, keys = park_over_mcp(site.agent, wrapped, "call_tool")
    assert not shop.hits(order)
    assert json.loads(lines[-1])["tool"] == "delete_order"
    site.reviewer.decide(approval_id)
    assert texts(site.agent.call("call_tool", wrapped, keys)) == ['"DELETE"']
