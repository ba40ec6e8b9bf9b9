import json

import pytest

from tests.support.documents import NUMBER, TEXT, build, contents, document, fields, operation, ref
from toolnexus_runtime.errors import ArgumentError


def posting(body, version="3.0.3", **schemas):
    paths = {"/a": {"post": operation("run", body=body)}}
    return build(document(paths, version, components={"schemas": schemas}))


@pytest.mark.parametrize(
    ("written", "listed"),
    [
        (TEXT | {"example": "a", "x-kind": 1, "xml": {"name": "a"}}, TEXT),
        (TEXT | {"nullable": True}, {"type": ["string", "null"]}),
        (NUMBER | {"minimum": 0, "exclusiveMinimum": True}, NUMBER | {"exclusiveMinimum": 0}),
        ({"type": "array"}, {"type": "array", "items": {}}),
        (TEXT | {"pattern": "^(?P<a>b)++$"}, TEXT),
        ({"allOf": [NUMBER | {"minimum": 1}, {"minimum": 3}]}, NUMBER | {"minimum": 3}),
    ],
)
def test_a_schema_becomes_plain_json_schema(written, listed):
    assert posting(fields(a=written)).properties["a"] == listed


def test_overlapping_alternatives_accept_a_valid_call():
    package = posting({"oneOf": [fields(a=TEXT), fields(b=TEXT)]})
    assert package.request({"body": {"a": "x"}}).endswith('{"a":"x"}')


def test_a_read_only_property_is_neither_offered_nor_required():
    thing = fields("id", "name", id=ref("Id"), name=TEXT)
    package = posting(fields(thing=ref("Thing")), Thing=thing, Id=NUMBER | {"readOnly": True})
    assert package.properties["thing"] == fields("name", name=TEXT)


def test_a_closed_object_cannot_require_what_it_forbids():
    package = posting(fields(a=fields("gone", "b", b=TEXT) | {"additionalProperties": False}))
    assert package.properties["a"]["required"] == ["b"]
    assert package.warnings == ["Required property is not allowed; no longer required"]


def test_recursion_is_validated_at_every_depth():
    node = fields(size=NUMBER, children={"type": "array", "items": ref("Node")})
    package = posting(ref("Node"), Node=node)
    assert list(package.tool.input_schema["$defs"]) == ["Node"]
    with pytest.raises(ArgumentError, match=r"children\[0\].children\[0\].size"):
        package.request({"children": [{"children": [{"size": "big"}]}]})


def test_a_subtype_may_extend_the_base_that_lists_it():
    pet = fields("kind", kind=TEXT) | {
        "oneOf": [ref("Cat"), ref("Dog")],
        "discriminator": {"propertyName": "kind"},
    }
    package = posting(
        ref("Pet"), Pet=pet, Dog=ref("Cat"), Cat={"allOf": [ref("Pet"), fields(lives=NUMBER)]}
    )
    assert package.request({"body": {"kind": "Cat", "lives": 9}}).endswith('"lives":9}')


@pytest.mark.parametrize(
    ("kind", "mapping", "hint"),
    [
        (TEXT, {}, "'kind' names the form: Cat, Dog."),
        (TEXT, {"cat": "Cat", "dog": "Dog"}, "'kind' names the form: cat, dog."),
        (TEXT | {"enum": ["cat"]}, {}, None),
    ],
)
def test_a_discriminators_values_reach_the_model(kind, mapping, hint):
    discriminator = {"propertyName": "kind", "mapping": mapping}
    pet = {"oneOf": [ref("Cat"), ref("Dog")], "discriminator": discriminator}
    package = posting(fields(pet=pet), Cat=fields(kind=kind), Dog=fields(kind=TEXT, age=NUMBER))
    assert package.properties["pet"].get("description") == hint


@pytest.mark.parametrize(
    ("mapping", "choices"), [({}, '["Cat", "Dog"]'), ({"c": "Cat", "d": "Dog"}, '["c", "d"]')]
)
def test_an_error_names_the_values_that_only_a_discriminator_lists(mapping, choices):
    discriminator = {"propertyName": "kind", "mapping": mapping}
    pet = {"oneOf": [ref("Cat"), ref("Dog")], "discriminator": discriminator}
    cat, dog = (fields("kind", own, kind=TEXT, **{own: NUMBER}) for own in ("lives", "age"))
    package = posting(fields(pet=ref("Pet")), Pet=pet, Cat=cat, Dog=dog)
    assert f"'pet.kind' must be one of {choices}" in package.call({"pet": {"kind": "eel"}}).output
    assert f"'pet.kind' (one of {choices})" in package.call({"pet": {"age": 1}}).output
    assert "pet.kind" not in package.call({"pet": {"kind": json.loads(choices)[0]}}).output
    # Documents often get these names wrong, so the API has the last word.
    assert package.request({"pet": {"kind": "eel", "age": 1}}).endswith('"age":1}}')


def test_schemas_that_double_at_each_level_stay_small():
    levels = {f"L{n}": fields(a=ref(f"L{n + 1}"), b=ref(f"L{n + 1}")) for n in range(60)}
    package = posting(ref("L0"), L60=TEXT, **levels)
    assert len(json.dumps(package.tool.input_schema)) < 50_000


def test_a_shared_schema_is_written_once():
    address = fields(street=TEXT | {"description": "With the house number."})
    paths = {
        f"/{tag}": {"post": operation(tag, body=fields(to=ref("Address")), tags=[tag])}
        for tag in ("bills", "parcels")
    }
    package = build(document(paths, components={"schemas": {"Address": address}}))
    assert b"".join(contents(package.report.output).values()).count(b"house number") == 1
    assert package.registry["bills"].input_schema["properties"] == {"to": address}
