import asyncio
import json
import threading

import pytest

from tests.support.serving import AGENT
from toolnexus_runtime import Registry, http_tool
from toolnexus_runtime.catalog import Catalog, CatalogOptions
from toolnexus_runtime.search import index
from toolnexus_runtime.server import Principal

pytestmark = pytest.mark.anyio


def tool(name, method, *tags):
    text = name.replace("_", " ").capitalize()
    url = f"http://127.0.0.1/{name.partition('_')[2]}"
    return http_tool(name=name, description=text, method=method, url=url, tags=tags)


TOOLS = [
    tool("list_orders", "GET", "Orders"),
    tool("create_order", "POST", "Orders"),
    tool("delete_order", "DELETE", "Orders"),
    tool("list_order_salaries", "GET", "Payroll"),
    tool("get_health", "GET"),
]


def searching(tools=TOOLS):
    return Catalog(Registry(tools), CatalogOptions(search=True))


async def search(catalog=None, **arguments):
    own = (catalog or searching()).own_tool("search_tools")
    return await own.execute(own.accept(arguments))


def names(result):
    return [entry["name"] for entry in json.loads(result.output)["tools"]]


@pytest.mark.parametrize(
    ("narrowing", "expected"),
    [
        ({"tag": "payroll"}, {"list_order_salaries"}),
        ({"effect": "destructive"}, {"delete_order"}),
        ({"tag": "Orders", "effect": "read"}, {"list_orders"}),
    ],
)
async def test_a_search_is_narrowed_by_tag_and_effect(narrowing, expected):
    assert set(names(await search(query="order", **narrowing))) == expected


async def test_with_no_query_a_model_browses_the_tags_and_then_their_tools():
    tags = json.loads((await search()).output)
    assert tags == {"tags": {"Orders": 3, "Payroll": 1}, "untagged": 1}
    assert json.loads((await search(query=" ", effect="write")).output) == {"tags": {"Orders": 1}}
    some = await search(tag="Orders", limit=2)
    assert names(some) == ["list_orders", "create_order"] and "2 of 3" in some.notes[0]
    assert names(await search(searching(TOOLS[-1:]))) == ["get_health"]


async def test_an_unknown_tag_is_refused_with_the_nearest():
    result = await search(query="order", tag="Ordres")
    assert result.is_error and "Did you mean Orders?" in result.output


async def test_it_says_when_nothing_fits():
    assert (await search(query="list orders")).notes == []
    poor = await search(query="order pepperoni pizza")
    assert names(poor) and "matches well" in poor.notes[0] and "pepperoni, pizza" in poor.notes[0]
    narrowed = await search(query="health", tag="Orders")
    assert names(narrowed) == [] and "leave out `tag`" in narrowed.notes[0]


async def test_what_a_tool_returns_is_found_and_described_but_not_listed():
    sketched = tool("list_orders", "GET")
    sketched.returns = "[{id, total}]"
    catalog = Catalog(Registry([sketched]), CatalogOptions(search=True, pinned=("*",)))
    described = await catalog.own_tool("describe_tool").execute({"name": "list_orders"})
    assert sketched.returns in described.output
    assert sketched.returns in (await search(catalog, query="orders")).output
    assert sketched.returns not in json.dumps(catalog.listing())


@pytest.mark.parametrize("schemas", ["declared", "portable"])
@pytest.mark.parametrize("tag", ["topic", "主题", '"\\'])
def test_the_three_tools_leave_room_for_the_servers_own(tag, schemas):
    many = [tool(f"get_{n}", "DELETE", f"{tag} {n}") for n in range(1000)]
    listed = Catalog(Registry(many), CatalogOptions(search=True, schemas=schemas)).listing()
    assert len(json.dumps(listed, separators=(",", ":"))) < 1850


def test_a_caller_learns_nothing_of_tools_outside_its_subset(serve_app):
    narrow = {AGENT: Principal("agent", tools=["tag:Orders"])}
    among_all = serve_app(Registry(TOOLS), narrow, search=True).agent
    alone = serve_app(Registry(TOOLS[:3]), narrow, search=True).agent
    assert among_all.mcp("tools/list").json == alone.mcp("tools/list").json
    for name, arguments in [
        ("search_tools", {}),
        ("search_tools", {"query": "order salaries"}),
        ("search_tools", {"query": "list_order_salaries"}),
        ("search_tools", {"tag": "Payroll"}),
        ("describe_tool", {"name": "list_order_salaries"}),
    ]:
        assert among_all.call(name, arguments)["content"] == alone.call(name, arguments)["content"]


async def test_an_index_that_is_being_built_holds_up_no_one_else(monkeypatch):
    may_finish, build = threading.Event(), index.SearchIndex
    slow, other = searching(), searching()

    def held(tools):
        assert tools is not slow.registry or may_finish.wait(60)
        return build(tools)

    monkeypatch.setattr(index, "SearchIndex", held)
    waiting = [asyncio.create_task(search(slow, query="health")) for _ in range(20)]
    try:
        assert names(await search(other, query="health")) == ["get_health"]
        assert "Orders" in (await search(slow)).output
        waiting.pop().cancel()
        assert not any(task.done() for task in waiting)
    finally:
        may_finish.set()
    assert all(names(result) == ["get_health"] for result in await asyncio.gather(*waiting))


async def test_threads_that_ask_together_get_one_listing():
    catalog = Catalog(Registry(tool(f"get_{n}", "GET") for n in range(2000)))
    first, *rest = await asyncio.gather(*(asyncio.to_thread(catalog.listing) for _ in range(4)))
    assert len(first) == 2000 and all(listing is first for listing in rest)
