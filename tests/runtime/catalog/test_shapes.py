import json

import pytest

from tests.support.shape_rules import round_trip_faults, schema_in, shape_faults, written_against
from toolnexus_runtime import Registry, http_tool
from toolnexus_runtime.approvals.resume_tool import RESUME_TOOL
from toolnexus_runtime.catalog import SHAPES, Catalog, CatalogOptions
from toolnexus_runtime.errors import ArgumentError

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
CLEARABLE = {"type": ["string", "null"]}


def record(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def patch(schema, name="edit", url="http://127.0.0.1/a"):
    schema = {**schema, "additionalProperties": False}
    return http_tool(name=name, description="Edits.", method="PATCH", url=url, input_schema=schema)


def nested(depth, leaf, wrap):
    return leaf if depth == 0 else wrap(nested(depth - 1, leaf, wrap))


# A schema for the argument `a`, and values that it allows.
CASES = {
    "nullable": (CLEARABLE, ["x", None]),
    "nullable inside": (record(b=CLEARABLE, c=NUMBER), [{"b": None}, {"c": 1}, {}]),
    "required and nullable": (record("b", b=CLEARABLE, c=TEXT), [{"b": None}, {"b": "x"}]),
    "null in a list": ({"type": "array", "items": CLEARABLE}, [["x", None]]),
    "rows": ({"type": "array", "items": record(b=TEXT, c=CLEARABLE)}, [[{"b": "x"}, {"c": None}]]),
    "any": ({}, ["{}", "5", 5, None, {"b": None}, [1]]),
    "bare list": ({"type": "array"}, [["x", {"b": 1}]]),
    "map": ({"type": "object", "additionalProperties": CLEARABLE}, [{"k": "v", "gone": None}]),
    "open record": ({**record(b=TEXT), "additionalProperties": True}, [{"b": "x", "k": 1}]),
    "unnamed but required": (record("k", b=TEXT), [{"k": 1}]),
    "text or map": ({"type": ["object", "string"]}, ['{"b": 1}', {"b": 1}]),
    "map or empty": ({"anyOf": [{"type": "object"}, {"enum": [""]}]}, [{"b": 1}, ""]),
    "map or anything": ({"anyOf": [record(b={"type": "object"}), {}]}, [{"b": {"c": 1}}]),
    "number or list": ({"anyOf": [NUMBER, {"type": "array", "items": NUMBER}]}, [1, [1, 2]]),
    "variants": (
        {
            "oneOf": [
                record("kind", "b", kind={"const": "one"}, b=CLEARABLE),
                record("kind", kind={"const": "two"}, b=CLEARABLE, c=TEXT),
            ]
        },
        [{"kind": "one", "b": None}, {"kind": "two"}, {"kind": "two", "c": "x"}],
    ),
    "odd keys": (record(**{"+1": TEXT, "名前": TEXT, "姓": TEXT}), [{"+1": "x", "姓": "y"}]),
    "recursive": ({"$ref": "#"}, [{"a": {"a": {"note": "x"}}}]),
    "deep": (nested(14, TEXT, lambda s: record(b=s)), [nested(14, "x", lambda v: {"b": v})]),
    "many choices": ({"enum": [f"{n}" for n in range(1200)]}, ["7"]),
    "empty choice": ({"type": "string", "enum": ["", "x"], "default": "x"}, ["", "x"]),
    "lookahead": ({"type": "string", "pattern": "^(?!x)", "maxLength": 3}, ["y"]),
}


def every_shape(catalog, tool):
    listed = catalog.listing()[catalog.listed_tools().index(tool)]
    return {shape: catalog.shaped(tool, shape) for shape in SHAPES} | {"portable": listed}


def faults(tool, calls, **options):
    catalog = Catalog(Registry([tool]), CatalogOptions(schemas="portable", **options))
    found = []
    for shape, shaped in every_shape(catalog, tool).items():
        found += [(shape, fault) for fault in shape_faults(shaped, shape)]
        assert len(json.dumps(schema_in(shaped))) <= catalog.options.schema_budget
        for call in calls if shape in ("openai-strict", "gemini", "portable") else ():
            found += [(shape, fault) for fault in round_trip_faults(catalog, tool, shaped, call)]
    return found


@pytest.mark.parametrize("required", [(), ("a",)], ids=["optional", "required"])
@pytest.mark.parametrize("case", CASES)
def test_every_provider_takes_it_and_every_value_comes_back(case, required):
    schema, values = CASES[case]
    if case == "recursive" and required:
        schema, values = {"anyOf": [schema, NUMBER]}, [{"a": {"a": 1}}]
    calls = [{"a": value} for value in values] + [{"note": "x"}] * (not required)
    assert faults(patch(record(*required, a=schema, note=TEXT)), calls) == []


@pytest.mark.parametrize("budget", [512, 4000, 1_000_000])
def test_arguments_beyond_the_budget_or_a_providers_limits_stay_in_reach(budget):
    wide = patch(record("k5999", **{f"k{n}": TEXT for n in range(6000)}))
    assert faults(wide, [{"k0": "x", "k5998": "y", "k5999": "z"}], schema_budget=budget) == []


@pytest.mark.parametrize("name", ["files.read", "3d", "x" * 100, "検索"])
def test_names_that_a_provider_refuses_are_changed_and_changed_back(name):
    odd = patch(record(**{"$filter": TEXT, "more_arguments": CLEARABLE}), name)
    call = {"$filter": "x", "more_arguments": None}
    assert faults(odd, [call]) == []
    catalog = Catalog(Registry([odd]))
    shaped = catalog.shaped(odd, "anthropic")
    assert list(shaped["input_schema"]["properties"]) == ["filter", "more_arguments"]
    assert catalog.route(shaped["name"], {"filter": "x"}) == (name, {"$filter": "x"}, None)


def test_a_tool_with_no_arguments_or_any_has_a_shape():
    assert faults(patch(record()), [{}]) == []
    free = http_tool(name="a", description="", method="POST", url="http://a", input_schema={})
    assert faults(free, [{"k": [1]}]) == []


def test_a_schema_of_an_older_draft_is_rewritten():
    pair = {"type": "array", "items": [TEXT, NUMBER]}
    draft = {"$schema": "http://json-schema.org/draft-07/schema#"}
    assert faults(patch(record(a=pair) | draft), [{"a": ["x", 1]}]) == []


def test_the_servers_own_tools_have_shapes_and_their_calls_come_back():
    inner = patch(record(a=CLEARABLE))
    options = CatalogOptions(search=True, schemas="portable")
    catalog = Catalog(Registry([inner]), options, [RESUME_TOOL])
    calls = [{}, {"name": "edit"}, {"name": "edit", "arguments": {"a": None}}, {"approval_id": "x"}]
    routes = []
    for tool, call in zip(catalog.listed_tools(), calls, strict=True):
        shapes = every_shape(catalog, tool)
        assert [f for shape, one in shapes.items() for f in shape_faults(one, shape)] == []
        written = written_against(schema_in(shapes["openai-strict"]), call, tool)
        routes.append(catalog.route(tool.name, written)[:2])
    assert routes == [
        ("search_tools", {}),
        ("describe_tool", {"name": "edit"}),
        ("edit", {"a": None}),
        ("resume_approval", {"approval_id": "x"}),
    ]


def test_strict_modes_null_never_clears_a_field_and_an_ordinary_null_still_does(
    serve_app, upstream
):
    tool = patch(record(title=TEXT, due=CLEARABLE), url=upstream.url + "/a")
    agent = serve_app(Registry([tool])).agent
    for arguments in (
        {"title": "x", "due": None, "more_arguments_json": None},
        {"title": None, "due": None, "more_arguments_json": '{"due": null}'},
        {"title": "x", "due": None},
    ):
        assert agent.invoke("edit", arguments).status == 200
    sent = [json.loads(request.body) for request in upstream.requests]
    assert sent == [{"title": "x"}, {"due": None}, {"title": "x", "due": None}]


def test_an_ordinary_call_is_still_told_that_null_is_not_allowed():
    tool = patch(record(title=TEXT, note=TEXT))
    with pytest.raises(ArgumentError, match="title"):
        tool.accept(Catalog(Registry([tool])).route("edit", {"title": None}).arguments)


@pytest.mark.parametrize("more", ["{", "[1]", 5, "[" * 100_000])
def test_further_arguments_that_are_no_object_are_refused(more):
    with pytest.raises(ArgumentError, match="must be a JSON object|nested too deeply"):
        Catalog(Registry([patch(record())])).route("edit", {"more_arguments": more})
