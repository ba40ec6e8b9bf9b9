"""Seeded random schemas: whatever a declared schema accepts, its listed form accepts too."""

import copy
import json
import random

import jsonschema_rs
import pytest

from toolnexus_runtime.schemas.fitting import Fitter
from toolnexus_runtime.schemas.pointers import resolve
from toolnexus_runtime.schemas.portable import PortableSchema
from toolnexus_runtime.schemas.walk import descendants

KEYS = ["a", "b", "description", "items"]
SCALARS = ["", "x", "long text", 0, 1, 7, 2.5, True, False]
PORTABLE_KEYWORDS = {
    *("type", "description", "default", "enum", "format", "pattern", "properties", "required"),
    *("items", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"),
}


def random_value(rng, depth=0):
    roll = rng.random()
    if depth > 3 or roll < 0.55:
        return rng.choice(SCALARS)
    if roll < 0.7:
        return [random_value(rng, depth + 1) for _ in range(rng.randrange(3))]
    return random_members(rng, depth)


def random_members(rng, depth=0):
    return {key: random_value(rng, depth + 1) for key in rng.sample(KEYS, rng.randrange(3))}


def random_schema(rng, depth, may_refer=True):
    def inner():
        return random_schema(rng, depth + 1)

    def beside():
        return random_schema(rng, depth + 1, may_refer)

    leaves = [
        lambda: {"type": rng.choice(["string", "integer", "number", "boolean"])},
        lambda: {"type": rng.sample(["string", "integer", "number", "null", "object"], 2)},
        lambda: {"type": "string", "maxLength": rng.randrange(5), "pattern": "^x?"},
        lambda: {"type": "number", "minimum": rng.randrange(3), "maximum": rng.randrange(2, 9)},
        lambda: {"enum": rng.sample(SCALARS[:7], 3)},
        lambda: {"const": rng.choice(SCALARS)},
        lambda: {"$ref": rng.choice(["#/$defs/Tree", "#"])} if may_refer else {},
        dict,
    ]
    branches = [
        lambda: random_object(rng, depth),
        lambda: random_object(rng, depth),
        lambda: {"type": "array", "items": inner(), "maxItems": rng.randrange(1, 4)},
        lambda: {"type": "array", "prefixItems": [inner()], "items": inner()},
        lambda: {rng.choice(["anyOf", "anyOf", "oneOf", "allOf"]): [beside(), beside()]},
        lambda: {"anyOf": [random_object(rng, depth), random_object(rng, depth)]},
        lambda: {"not": beside()},
        lambda: {"if": beside(), "then": beside(), "else": beside()},
        lambda: {"allOf": [random_object(rng, depth)], "unevaluatedProperties": False},
    ]
    schema = rng.choice(branches if depth < 4 and rng.random() < 0.65 else leaves)()
    return {**schema, "description": "Some words. " * rng.randrange(9)}


def random_object(rng, depth):
    names = rng.sample(KEYS, rng.randrange(1, 4))
    schema = {
        "type": "object",
        "properties": {name: random_schema(rng, depth + 1) for name in names},
        "required": names[: rng.randrange(2)],
    }
    if rng.random() < 0.2:
        schema["patternProperties"] = {"^[ab]": {"type": ["string", "integer"]}}
    if rng.random() < 0.5:
        schema["additionalProperties"] = rng.choice([False, {"type": "string"}])
    return schema


@pytest.fixture(scope="module")
def cases():
    found = []
    for seed in range(300):
        rng = random.Random(seed)
        schema = {**random_object(rng, 0), "$defs": {"Tree": random_object(rng, 2)}}
        declared = jsonschema_rs.validator_for(schema)
        values = [random_members(rng) for _ in range(200)]
        found.append((schema, [value for value in values if declared.is_valid(value)]))
    assert sum(len(valid) for _, valid in found) > 10_000
    return found


def assert_sound(listed, valid, budget):
    assert len(json.dumps(listed)) <= budget
    assert listed["type"] == "object" and "properties" in listed
    assert jsonschema_rs.meta.is_valid(listed)
    for node in descendants(listed):
        assert "$ref" not in node or resolve(listed, node["$ref"]) is not None
    validator = jsonschema_rs.validator_for(listed)
    assert [value for value in valid if not validator.is_valid(value)] == []


@pytest.mark.parametrize("budget", [100, 300, 700, 2000])
def test_a_fitted_schema_is_within_budget_valid_and_only_looser(cases, budget):
    for schema, valid in cases:
        before = copy.deepcopy(schema)
        assert_sound(Fitter().fit(schema, budget).schema, valid, budget)
        assert schema == before


@pytest.mark.parametrize("budget", [300, 100_000])
def test_a_portable_schema_keeps_to_the_subset_and_is_only_looser(cases, budget):
    for schema, valid in cases:
        before = copy.deepcopy(schema)
        listed = Fitter(inlined=True).fit(PortableSchema(schema, {}).schema, budget).schema
        assert_sound(listed, valid, budget)
        assert schema == before
        for node in descendants(listed):
            assert node.keys() <= PORTABLE_KEYWORDS
            assert isinstance(node.get("type", ""), str)
            assert ("items" in node) == (node.get("type") == "array")
            assert all(isinstance(choice, str) for choice in node.get("enum", ()))
            assert set(node.get("required", ())) <= set(node.get("properties", ()))


def test_a_brief_schema_is_only_looser(cases):
    for schema, valid in cases:
        assert_sound(Fitter(brief=True).fit(schema, 100_000).schema, valid, 100_000)
