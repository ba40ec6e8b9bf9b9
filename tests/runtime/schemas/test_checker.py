"""Stepping through a value gives the validator's own verdicts, and ends for any union."""

import jsonschema_rs
import pytest
from hypothesis import given, settings

from tests.support.schemas import SCHEMAS, VALUES
from toolnexus_runtime.errors import ArgumentError
from toolnexus_runtime.schemas import compiled
from toolnexus_runtime.schemas.checker import Checker
from toolnexus_runtime.schemas.compiled import CompiledSchema
from toolnexus_runtime.schemas.faults import worded
from toolnexus_runtime.schemas.patterns import matching
from toolnexus_runtime.schemas.survey import Survey
from toolnexus_runtime.schemas.validation import ArgumentValidator

STRING, INTEGER = {"type": "string"}, {"type": "integer"}
KINDS = [f"kind{n}" for n in range(12)]
NODE = {"$ref": "#/$defs/node"}
ROWS = 5000


def message_for(schema, arguments):
    with pytest.raises(ArgumentError) as raised:
        ArgumentValidator(schema).accept(arguments)
    return str(raised.value).removeprefix("Invalid arguments: ").removesuffix(".")


@pytest.mark.parametrize("heaviest_part", [0, 3, 2000])
@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(SCHEMAS, VALUES, VALUES)
def test_the_verdict_is_the_validators(heaviest_part, schema, one, other):
    with pytest.MonkeyPatch.context() as patch, matching() as matcher:
        patch.setattr(compiled, "_HEAVIEST_PART", heaviest_part)
        for arguments in ({"v": one}, {"v": [one, other]}, {"v": {"kind": one, "a": other}}):
            checker = Checker(CompiledSchema(schema), Survey(arguments), matcher)
            faults = checker.faults(schema, arguments)
            assert (not faults) == jsonschema_rs.is_valid(schema, arguments)
            assert all("'v" in worded(fault, ["v"]) for fault in faults)


def rich_text(keyword, is_tagged):
    def form(kind, **properties):
        mark = {"type": {"const": kind}} if is_tagged else {kind: {}}
        closed = {"required": [*mark], "additionalProperties": False}
        return {"type": "object", "properties": properties | mark, **closed}

    forms = [form(kind, content={"type": "array", "items": NODE}) for kind in KINDS]
    forms.append(form("leaf", text=STRING, size=INTEGER))
    return {"properties": {"page": NODE}, "$defs": {"node": {keyword: forms}}}


def page(levels, is_tagged, **leaf):
    def node(kind, **properties):
        return properties | ({"type": kind} if is_tagged else {kind: True})

    tree = node("leaf", **leaf)
    for level in range(levels):
        tree = node(KINDS[level % len(KINDS)], content=[tree])
    return {"page": tree}


@pytest.mark.parametrize("levels", [6, 60])
@pytest.mark.parametrize("is_tagged", [True, False])
@pytest.mark.parametrize("keyword", ["anyOf", "oneOf"])
def test_a_recursive_union_is_repaired_and_explained_at_any_depth(keyword, is_tagged, levels):
    schema = rich_text(keyword, is_tagged)
    for size in (2, 2.0, "2"):
        accepted = ArgumentValidator(schema).accept(page(levels, is_tagged, size=size))
        assert repr(accepted) == repr(page(levels, is_tagged, size=2))
    message = message_for(schema, page(levels, is_tagged, text=True))
    assert message.startswith("'page.content[0].content[0]")
    assert message.endswith('.content[0].text\': true is not of type "string"')
    assert ";" not in message


@pytest.mark.parametrize("is_recursive", [True, False])
def test_forms_that_cannot_be_told_apart_share_their_fault(is_recursive):
    def level(number):
        below = {"$ref": f"#/$defs/{0 if is_recursive else number + 1}"}
        forms = [{"type": "object", "properties": {"next": below, kind: STRING}} for kind in KINDS]
        return {"anyOf": forms}

    definitions = {str(number): level(number) for number in range(41)} | {"41": {}}
    value = 5
    for _ in range(40):
        value = {"next": value}
    message = message_for({"$ref": "#/$defs/0", "$defs": definitions}, value)
    assert message == f"'{'.'.join(['next'] * 40)}' must be of type object"


@pytest.mark.parametrize(
    "schema",
    [
        {"$anchor": "top", "properties": {"n": INTEGER, "next": {"$ref": "#top"}}},
        {"$dynamicAnchor": "top", "properties": {"n": INTEGER, "next": {"$dynamicRef": "#top"}}},
        {"$id": "urn:x:top", "properties": {"n": INTEGER, "next": {"$ref": "urn:x:top"}}},
        {
            "properties": {"next": {"$ref": "inner"}},
            "$defs": {
                "n": STRING,
                "it": {
                    "$id": "inner",
                    "properties": {"n": {"$ref": "#/$defs/n"}},
                    "$defs": {"n": INTEGER},
                },
            },
        },
        {
            "$schema": "http://json-schema.org/draft-07/schema#",
            "properties": {"n": INTEGER, "next": {"$ref": "#", "required": ["ignored"]}},
        },
    ],
)
def test_any_kind_of_reference_is_followed(schema):
    assert ArgumentValidator(schema).accept({"next": {"n": "1"}}) == {"next": {"n": 1}}
    assert message_for(schema, {"next": {"n": "x"}}) == '\'next.n\': "x" is not of type "integer"'


def table(**keywords):
    row = {"properties": {"id": INTEGER, "price": {"type": "number"}}, "required": ["id"]}
    rows = {"type": "array", "items": {"$ref": "#/$defs/row"}, **keywords}
    return {"properties": {"rows": rows}, "$defs": {"row": row}}


def rows(*last):
    return {"rows": [*({"id": n, "price": 1.5} for n in range(ROWS)), *last]}


def test_a_large_argument_is_copied_only_where_it_is_repaired():
    given = rows({"id": -1, "price": 2.0})
    assert ArgumentValidator(table()).accept(given) is given
    given = rows({"id": -1.0})
    repaired = ArgumentValidator(table()).accept(given)["rows"]
    assert repr(repaired[-1]) == "{'id': -1}" and repaired[0] is given["rows"][0]


@pytest.mark.parametrize(
    ("keywords", "last", "message"),
    [
        ({}, {}, "missing required argument 'rows[5000].id'"),
        (
            {"uniqueItems": True},
            {"price": 1.5, "id": 3},
            "'rows[5000]': it repeats an earlier item",
        ),
        ({"maxItems": 9}, {"id": 1}, "'rows': it does not meet maxItems: 9 (its length is 5,001)"),
        ({"type": "string"}, {"id": 1}, "'rows' must be of type string"),
        ({"const": 1}, {"id": 1}, "'rows' must be 1"),
    ],
)
def test_a_large_argument_is_checked_to_its_end(keywords, last, message):
    assert message_for(table(**keywords), rows(last)) == message


def test_the_validator_is_never_handed_a_large_value(monkeypatch):
    """Its calls cannot be interrupted, so a long one would hold up every other thread."""
    sizes, make_part = [], compiled.Part

    def recording(is_valid, *rest):
        return make_part(lambda value: sizes.append(len(repr(value))) or is_valid(value), *rest)

    monkeypatch.setattr(compiled, "Part", recording)
    ArgumentValidator(table()).accept({"rows": [{"id": n} for n in range(60_000)]})
    assert len(sizes) == 60_000 and max(sizes) < 20
