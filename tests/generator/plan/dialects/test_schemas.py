import jsonschema_rs
import pytest

from tests.support.documents import NUMBER, TEXT, build, document, fields, operation, parameter, ref
from tests.support.replies import answering

OBJECT = {"type": "object"}
CLOSED = {"additionalProperties": False}
SCHEMAS = {
    "Crate": fields(
        "wood", "lid", wood=TEXT, lid=ref("Lid"), spares={"type": "array", "items": ref("Lid")}
    ),
    "Lid": fields("kind", "size", kind={"const": "flat"}, size=NUMBER),
    "CrateUpdate": fields("reason", reason=TEXT, wood=TEXT),
    "CratePatch": {"allOf": [ref("Crate"), fields("reason", reason=TEXT)]},
}


def accepts(package, arguments, name="run"):
    return jsonschema_rs.Draft202012Validator(package.registry[name].input_schema).is_valid(
        arguments
    )


def updating(body, *parameters, method="patch", rule=None, created=ref("Crate"), **more):  # noqa: B008
    paths = {
        "/crates": {"post": operation("create", body=created)},
        "/crates/one": {method: operation("run", *parameters, body=body, **more)},
    }
    source = document(paths, components={"schemas": SCHEMAS})
    return build(source, tools={"run": rule} if rule else None)


def test_a_patch_that_shares_the_resource_requires_nothing_outside_lists():
    package = updating(ref("Crate"))
    assert accepts(package, {}) and accepts(package, {"lid": {"kind": "flat"}})
    assert not accepts(package, {"lid": {"size": 1}}), "The tag says which form is meant."
    assert not accepts(package, {"spares": [{"kind": "flat"}]})
    assert not accepts(package, {}, "create")


def test_the_resource_may_be_wrapped_extended_or_written_out():
    wrapped = updating(fields("crate", crate=ref("Crate")))
    assert accepts(wrapped, {"crate": {}}) and not accepts(wrapped, {})
    extended = updating(ref("CratePatch"))
    assert extended.registry["run"].input_schema["required"] == ["reason"]
    assert accepts(updating(SCHEMAS["Crate"], created=SCHEMAS["Crate"]), {})


def test_a_schema_that_was_made_for_the_update_keeps_its_requirements():
    assert not accepts(updating(ref("CrateUpdate")), {})
    assert not accepts(updating(ref("Crate"), method="put"), {})
    assert not accepts(updating(ref("Crate"), rule={"repairs": {"partial-update": False}}), {})
    assert accepts(updating(ref("CrateUpdate"), rule={"repairs": {"partial-update": True}}), {})


@pytest.mark.parametrize("mask", ["updateMask", "update_mask", "updateMask.paths", "fieldMask"])
def test_a_field_mask_makes_any_update_partial(mask):
    assert accepts(updating(ref("CrateUpdate"), parameter(mask)), {})


def test_a_field_mask_may_be_in_the_body():
    package = updating(fields("crate", crate=ref("Crate"), updateMask=TEXT), method="post")
    assert accepts(package, {"crate": {"wood": "oak"}}) and not accepts(package, {})


def test_null_removes_any_field_of_a_merge_patch_but_none_in_a_list():
    package = updating(ref("Crate"), media="application/merge-patch+json")
    assert accepts(package, {"wood": None, "lid": None, "spares": None})
    assert accepts(package, {"lid": {"kind": "flat", "size": None}})
    assert not accepts(package, {"spares": [{"kind": "flat", "size": None}]})
    assert not accepts(package, {"wood": None, "lid": {"kind": "flat", "size": 1}}, "create")


@pytest.mark.parametrize("discriminator", [{"propertyName": "kind"}, "kind"])
def test_a_closed_type_with_subtypes_takes_their_fields_and_a_leaf_stays_closed(discriminator):
    schemas = {
        "Load": fields(kind=TEXT) | CLOSED | {"discriminator": discriminator},
        "Crate": {"allOf": [ref("Load"), fields(wood=TEXT) | CLOSED]},
        "TallCrate": {"allOf": [ref("Crate")]} | fields(height=NUMBER) | CLOSED,
    }
    body = fields(load=ref("Load"), crate=ref("Crate"), tall=ref("TallCrate"))
    package = build(
        document({"/a": {"post": operation("run", body=body)}}, components={"schemas": schemas})
    )
    tall = {"kind": "TallCrate", "wood": "oak", "height": 2}
    assert accepts(package, {"load": tall, "crate": tall, "tall": tall})
    assert not accepts(package, {"tall": tall | {"colour": "red"}})


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        (OBJECT | {"additionalProperties": OBJECT}, {"a": 1}),
        (
            OBJECT
            | {"description": "Any.", "additionalProperties": OBJECT | {"description": "Any."}},
            {"a": 1},
        ),
        (OBJECT | {"additionalProperties": fields()}, {"a": 1}),
        (OBJECT | {"additionalProperties": ref("Object")}, {"a": 1}),
        (OBJECT | {"example": 3, "nullable": True}, 2.5),
        (OBJECT | {"default": False}, True),
        (OBJECT | {"enum": ["oak", "elm"]}, "oak"),
        (OBJECT | {"examples": [["a"]]}, ["b"]),
    ],
)
def test_an_object_that_stands_for_something_else_is_loosened_where_no_rule_undoes_it(
    schema, value
):
    paths = {f"/{name}": {"post": operation(name, body=ref("Bag"))} for name in ("run", "exact")}
    source = document(paths, components={"schemas": {"Bag": fields(a=schema), "Object": OBJECT}})
    package = build(source, tools={"exact": {"repairs": {"java-map": False, "bare-object": False}}})
    assert accepts(package, {"a": value}) and not accepts(package, {"a": value}, "exact")
    assert [w.place for w in package.report.warnings if w.repair] == ["#/components/schemas/Bag"]


def test_a_bare_object_is_anything_only_in_a_framework_that_writes_it_so(tool_at):
    body = fields(note=OBJECT | {"nullable": True}, meta=OBJECT | {"example": '{"a": 1}'})
    plain = tool_at("/a", method="post", body=body)
    assert not accepts(plain, {"note": "x"}) and not accepts(plain, {"meta": "x"})
    nest = tool_at("/a", method="post", body=body, name="NotesController_add")
    assert accepts(nest, {"note": "x"}, "notes_controller_add")


def test_a_reply_is_sketched_as_the_document_has_it(tool_at):
    reply = fields(id=NUMBER, vars=OBJECT | {"additionalProperties": OBJECT})
    package = tool_at("/a", responses=answering(reply))
    assert package.tool.returns == "{id: int, vars: {*: {...}}}" and package.warnings == []
