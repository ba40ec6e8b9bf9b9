import json
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.server import MCPServer

from tests.support.serving import AGENT
from tests.support.upstream import Reply
from toolnexus_runtime import Attachment, Registry, ToolContext, import_mcp

pytestmark = pytest.mark.anyio


@pytest.fixture
def site(serve_app):
    return serve_app()


@asynccontextmanager
async def imported(site, **options):
    headers = {"Authorization": f"Bearer {AGENT}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False) as http,
        Client(streamable_http_client(f"{site.url}/mcp", http_client=http)) as client,
    ):
        registry = Registry()
        await import_mcp(registry, client, **options)
        yield registry


async def test_tools_join_with_their_schemas_effects_and_results(site, shop):
    async with imported(site, prefix="shop_") as registry:
        assert "shop_resume_approval" not in registry
        assert registry["shop_get_order"].effects.read_only
        assert registry["shop_delete_order"].effects.destructive
        assert (await registry.call("shop_get_order", {"id": 1})).error_kind == "tool-args-invalid"
        paged = await registry.call("shop_get_order", shop.order(Reply(headers={"Link": "<next>"})))
        assert (paged.output, paged.notes) == ("{}", ["Response headers:\nlink: <next>"])
        image = shop.order(Reply(body=b"\x89PNG", headers={"Content-Type": "image/png"}))
        parts = (await registry.call("shop_get_order", image)).parts
        assert parts == [Attachment("image/png", b"\x89PNG")]


async def test_a_repeated_call_continues_its_callers_approval(site, shop):
    order = shop.order()
    async with imported(site) as registry:

        async def delete(caller):
            return await registry.call("delete_order", order, ToolContext(caller=caller))

        parked = await delete("ann")
        assert parked.error_kind == "approval-required"
        assert (await delete("ann")).output == parked.output
        site.reviewer.decide(parked.output.removeprefix("approval required: "))
        assert (await delete("bob")).error_kind == "approval-required" and not shop.hits(order)
        assert json.loads((await delete("ann")).output)["method"] == "DELETE"
        assert (await delete("ann")).error_kind == "approval-required"
    assert len(shop.hits(order)) == 1


async def test_a_write_that_times_out_is_unknown(site, shop):
    order = shop.order(held=True)
    async with imported(site, timeout=0.2) as registry:
        result = await registry.call("update_order", order)
    shop.release(order)
    assert (result.error_kind, result.outcome_unknown) == ("tool-timeout", True)


async def test_any_servers_tools_can_be_guarded_here_and_never_replace_ours():
    server = MCPServer("other")

    @server.tool()
    def add(a: int, b: int) -> int:
        return a + b

    registry = Registry()
    async with Client(server) as client:
        await import_mcp(registry, client)
        await import_mcp(registry, client, prefix="guarded_", confirm=["*"])
        with pytest.raises(ValueError, match="already has add. Give a prefix"):
            await import_mcp(registry, client)
        assert (await registry.call("add", {"a": 1, "b": 2})).output == "3"
        guarded = await registry.call("guarded_add", {"a": 1, "b": 2})
        assert guarded.error_kind == "approval-required"
