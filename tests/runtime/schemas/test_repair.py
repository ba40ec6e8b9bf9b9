import json

import pytest

from toolnexus_runtime.errors import ArgumentError
from toolnexus_runtime.schemas.validation import ArgumentValidator

INTEGER, STRING = {"type": "integer"}, {"type": "string"}
TREE = {"type": "object", "properties": {"n": INTEGER, "next": {"$ref": "#/$defs/tree"}}}


def accepted(schema, value):
    """`value` as accepted. A neighbour needs repair, so that repair always runs."""
    root = {"properties": {"v": schema, "neighbour": INTEGER}, "$defs": {"tree": TREE}}
    return ArgumentValidator(root).accept({"v": value, "neighbour": "1"})["v"]


@pytest.mark.parametrize(
    ("schema", "given", "expected"),
    [
        (INTEGER, "42", 42),
        (INTEGER, "5.0", 5),
        ({"type": "number"}, "-2.5e1", -25.0),
        ({"type": "boolean"}, "false", False),
        ({"type": "boolean"}, "True", True),
        ({"type": ["integer", "null"]}, "1", 1),
        ({"enum": [1, 2, "all"]}, "2", 2),
        ({"type": "array", "items": INTEGER}, '[1, "2"]', [1, 2]),
        ({"type": "array", "prefixItems": [STRING, INTEGER]}, ["1", "2"], ["1", 2]),
        ({"type": "object", "additionalProperties": INTEGER}, '{"a": "1"}', {"a": 1}),
        ({"anyOf": [INTEGER, {"enum": [""]}]}, "7", 7),
        ({"allOf": [INTEGER, {"description": "Any."}]}, "7", 7),
        ({"type": "integer", "anyOf": [{"minimum": 5}, {"maximum": 0}]}, "7", 7),
        ({"$ref": "#/$defs/tree"}, {"next": '{"next": {"n": "3"}}'}, {"next": {"next": {"n": 3}}}),
        ({"$ref": "#/properties/neighbour"}, "7", 7),
    ],
)
def test_text_is_parsed_where_no_string_is_allowed(schema, given, expected):
    assert json.dumps(accepted(schema, given)) == json.dumps(expected)


@pytest.mark.parametrize(
    "schema",
    [
        STRING,
        {},
        True,
        {"type": ["integer", "string"]},
        {"oneOf": [INTEGER, STRING]},
        {"enum": ["7", 7]},
    ],
)
def test_text_stays_text_where_a_string_is_allowed(schema):
    assert accepted(schema, "7") == "7"


@pytest.mark.parametrize(
    ("schema", "given"),
    [
        (INTEGER, "seven"),
        (INTEGER, "007"),
        (INTEGER, "1.5"),
        (INTEGER, "true"),
        (INTEGER, ""),
        (INTEGER, "9" * 5000),
        ({"type": "number"}, "NaN"),
        ({"type": "number"}, "1e999"),
        ({"type": "boolean"}, "1"),
        ({"type": "array"}, "{}"),
        ({"type": "array"}, "[" * 100_000),
        (STRING, 7),
    ],
    ids=lambda value: str(value)[:20],
)
def test_nothing_is_guessed(schema, given):
    with pytest.raises(ArgumentError):
        accepted(schema, given)


def test_a_whole_float_becomes_an_integer_only_where_one_is_declared():
    properties = {"ids": {"items": INTEGER}, "price": {"type": "number"}, "free": {}}
    repaired = ArgumentValidator({"properties": properties}).accept(
        {"ids": [5.0], "price": 5.0, "free": 5.0}
    )
    assert json.dumps(repaired) == '{"ids": [5], "price": 5.0, "free": 5.0}'


def test_the_callers_arguments_are_left_as_they_were():
    given = {"a": ["1"]}
    accepted({"properties": {"a": {"items": INTEGER}}}, given)
    assert given == {"a": ["1"]}


@pytest.mark.parametrize("reference", ["#/$defs/a~1b", "#/$defs/choice/anyOf/0", "#/$defs/a%7E1b"])
def test_an_argument_is_repaired_behind_any_pointer(reference):
    count = {"type": "integer"}
    definitions = {"a/b": count, "choice": {"anyOf": [count]}}
    schema = {"properties": {"n": {"$ref": reference}}, "$defs": definitions}
    assert ArgumentValidator(schema).accept({"n": "7"}) == {"n": 7}


@pytest.mark.parametrize(
    ("schema", "given", "expected"),
    [
        ({"properties": {"a": INTEGER}}, '{"a": "1"}', {"a": 1}),
        ({"additionalProperties": STRING}, '{"a": "1"}', {"a": "1"}),
        ({"items": INTEGER}, "[1]", [1]),
        ({"items": INTEGER}, '{"a": 1}', '{"a": 1}'),
        ({"items": INTEGER, "anyOf": [STRING, {"type": "array"}]}, "[1]", "[1]"),
        ({"description": "Anything, so text too."}, '{"a": 1}', '{"a": 1}'),
    ],
)
def test_json_text_is_parsed_without_a_type_only_if_other_keywords_imply_one(
    schema, given, expected
):
    assert ArgumentValidator({"properties": {"v": schema}}).accept({"v": given}) == {"v": expected}


def test_a_discriminator_decides_which_form_repairs():
    forms = [
        {"properties": {"kind": {"const": kind}, "n": schema}}
        for kind, schema in (("count", INTEGER), ("label", STRING))
    ]
    given = [{"kind": "count", "n": "7"}, {"kind": "label", "n": "7"}]
    assert [one["n"] for one in accepted({"items": {"oneOf": forms}}, given)] == [7, "7"]


def test_a_valid_part_is_left_alone_when_its_neighbour_is_repaired():
    forms = [{"properties": {"n": INTEGER}, "required": ["a"]}, {"required": ["b"]}]
    assert accepted({"anyOf": forms}, {"b": 1, "n": "7"}) == {"b": 1, "n": "7"}
