import pytest

from tests.support.declaring import declare
from toolnexus_runtime import Registry, define_tool
from toolnexus_runtime.tools.selectors import SelectorError

pytestmark = pytest.mark.anyio

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "additionalProperties": False}


@pytest.fixture
def registry(upstream):
    url = upstream.url
    return Registry(
        [
            declare(
                "GET", url + "/crates", name="list_crates", tags=["Crates"], input_schema=SCHEMA
            ),
            declare("DELETE", url + "/crates/all", name="burn", tags=["Crates"], confirm=True),
            declare("GET", url + "/bays", name="list_bays", tags=["bays [v2]"]),
            define_tool(lambda: "here", name="local"),
        ]
    )


def test_a_registry_is_an_ordered_collection(registry):
    assert registry.names() == ["list_crates", "burn", "list_bays", "local"]
    assert [tool.name for tool in registry] == registry.names()
    assert (len(registry), "burn" in registry, "other" in registry) == (4, True, False)
    assert registry["burn"] is registry.get("burn")
    assert registry.get("other") is None


def test_a_name_clash_is_an_error_but_the_same_tool_twice_is_not(registry):
    assert Registry([*registry, *registry]).names() == registry.names()
    with pytest.raises(ValueError, match="Two tools are named 'burn'"):
        registry.add(define_tool(lambda: None, name="burn"))


def test_hosted_leaves_out_what_needs_approval(registry):
    assert registry.hosted().names() == ["list_crates", "list_bays", "local"]


@pytest.mark.parametrize(
    ("selectors", "names"),
    [
        (["local", "burn"], ["burn", "local"]),
        ([["local", "burn"], "burn"], ["burn", "local"]),
        (["list_*"], ["list_crates", "list_bays"]),
        (["name:*bays"], ["list_bays"]),
        (["tag:crates"], ["list_crates", "burn"]),
        (["tag:bays [v2]"], ["list_bays"]),
        (["method:get"], ["list_crates", "list_bays"]),
        (["path:/crates/*"], ["burn"]),
        ([], []),
    ],
)
def test_a_subset_keeps_the_order(registry, selectors, names):
    assert registry.subset(*selectors).names() == names


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        ("list_crate", "matches no tool. Did you mean name:list_crates"),
        ("Crates", "Did you mean tag:Crates"),
        ("label:x", "must be a tool name or start with name:, tag:, method: or path:"),
    ],
)
def test_a_selector_that_matches_nothing_is_an_error(registry, selector, message):
    with pytest.raises(SelectorError, match=message):
        registry.subset("burn", selector)


async def test_a_call_is_repaired_and_validated(registry, upstream):
    assert (await registry.call("list_crates", {"n": "2"})).output == "{}"
    assert "unknown argument 'm'" in (await registry.call("list_crates", {"m": 1})).output
    assert [request.target for request in upstream.requests] == ["/crates?n=2"]


async def test_a_call_never_runs_a_tool_that_needs_approval(registry, upstream):
    assert (await registry.call("burn")).is_error
    assert upstream.requests == []


async def test_a_call_reaches_only_the_registrys_own_tools(registry):
    subset = registry.subset("list_bays")
    assert (await subset.call("local")).error_kind == "tool-not-found"
    subset.add(registry["local"])
    assert (await subset.call("local")).output == "here"
