import copy
import json

import jsonschema_rs

from toolnexus_runtime import Registry, http_tool
from toolnexus_runtime.catalog import Catalog, CatalogOptions

PROSE = "The first sentence. " + "More follows here, at some length, for those who read on. " * 9
NAMES = {"type": "array", "items": {"type": "string"}}
FILTERS = {
    f + suffix: NAMES for f in ("name", "slug", "city") for suffix in ("", "__ic", "__n", "__re")
}
SCHEMA = {
    "type": "object",
    "properties": {**FILTERS, "q": {"type": "string", "maxLength": 9, "description": PROSE}},
    "additionalProperties": False,
}


def catalog(count, **options):
    tools = (
        http_tool(
            name=f"t{n}", description=PROSE, method="GET", url="http://a", input_schema=SCHEMA
        )
        for n in range(count)
    )
    return Catalog(Registry(tools), CatalogOptions(**options))


def test_a_listing_is_whole_until_it_is_large_for_its_budget():
    for whole in (catalog(200), catalog(400, schema_budget=64 * 1024)):
        assert whole.listing()[0]["inputSchema"]["properties"].keys() == SCHEMA["properties"].keys()
        assert whole.listing()[0]["description"] == PROSE.strip()


def test_a_large_listing_is_brief_and_leaves_no_argument_out_of_reach():
    before, large = copy.deepcopy(SCHEMA), catalog(400)
    listed = large.listing()[0]
    assert len(json.dumps(listed)) < len(json.dumps(catalog(1).listing()[0])) * 2 / 3
    assert listed["description"].endswith("(Abridged: see describe_tool.)")
    assert large.listing()[-1]["name"] == "describe_tool"
    shown = listed["inputSchema"]
    assert list(shown["properties"]) == ["name", "slug", "city", "q", "more_arguments"]
    assert (
        "name, slug, city + __ic __n __re" in shown["properties"]["more_arguments"]["description"]
    )
    every = {name: ["x"] for name in FILTERS}
    for call in (every, {"more_arguments": every}):
        assert jsonschema_rs.is_valid(shown, call)
        assert large.route("t0", call).arguments == every
    assert before == SCHEMA
