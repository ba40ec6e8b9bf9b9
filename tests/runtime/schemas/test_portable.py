import json

import pytest

from toolnexus_runtime.schemas.fitting import Fitter
from toolnexus_runtime.schemas.portable import PortableSchema


def variant(kind, **properties):
    return {
        "type": "object",
        "properties": {"kind": {"const": kind}, **properties},
        "required": ["kind", *properties],
        "additionalProperties": False,
    }


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        ({"type": ["string", "null"]}, {"type": "string"}),
        ({"anyOf": [{"type": "null"}, {"type": "integer"}]}, {"type": "integer"}),
        ({"type": ["integer", "number"]}, {"type": "number"}),
        ({"type": ["string", "integer"]}, {"description": "Type: string or integer."}),
        ({"const": "a"}, {"type": "string", "enum": ["a"]}),
        ({"enum": [1, 2]}, {"type": "integer", "description": "One of: 1, 2."}),
        ({"type": "array"}, {"type": "array", "items": {}}),
        ({"type": "string", "format": "ulid"}, {"type": "string", "description": "Format: ulid."}),
        ({"type": "string", "pattern": r"\_", "x-a": 1, "example": ""}, {"type": "string"}),
        (
            {"allOf": [{"type": "string", "minLength": 1}, {"maxLength": 4}]},
            {"type": "string", "minLength": 1, "maxLength": 4},
        ),
        (
            {"anyOf": [variant("card", last4={"type": "string"}), variant("cash")]},
            {
                "type": "object",
                "properties": {
                    "kind": {"type": "string", "enum": ["card", "cash"]},
                    "last4": {"type": "string"},
                },
                "required": ["kind"],
            },
        ),
    ],
)
def test_each_construct_has_a_portable_form(declared, expected):
    schema = PortableSchema({"type": "object", "properties": {"a": declared}}, {}).schema
    assert schema == {"type": "object", "properties": {"a": expected}}


def test_recursion_is_inlined_once():
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}}
    portable = PortableSchema({**node, "$defs": {"Node": node}}, {})
    assert portable.schema["properties"]["next"]["properties"] == {"next": {"type": "object"}}
    assert portable.is_cut


def test_references_that_fan_out_are_never_written_out_whole():
    def level(n):
        fan = {f"k{k}": {"$ref": f"#/$defs/L{n + 1}"} for k in range(20)}
        return {"type": "object", "properties": fan}

    schema = {**level(0), "$defs": {**{f"L{n}": level(n) for n in range(1, 30)}, "L30": {}}}
    fitted = Fitter(inlined=True).fit(PortableSchema(schema, {}).schema, 4000).schema
    assert 3000 < len(json.dumps(fitted)) <= 4000
