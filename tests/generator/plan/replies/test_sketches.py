import pytest

from tests.support.documents import (
    NUMBER,
    TEXT,
    build,
    contents,
    document,
    fields,
    operation,
    ref,
    save,
)
from tests.support.replies import FLAG, THINGS, answering, list_of, listing, number
from tests.support.schema_rules import ruff_complaints
from toolnexus_gen import generate

ISSUE = fields(
    id=NUMBER,
    title=TEXT,
    state={"type": "string", "enum": ["open", "closed"]},
    labels=list_of(fields(name=TEXT)),
    user=ref("User"),
)
SCHEMAS = {
    "Issue": ISSUE,
    "User": fields(login=TEXT, password=TEXT | {"writeOnly": True}),
    "Tree": fields(kids=list_of(ref("Tree"))),
}
ISSUE_SKETCH = "{id: int, title, state: open|closed, labels: [{name}], user: {login}}"


def returns(reply, *parameters, **options):
    return build(listing(reply, *parameters, schemas=SCHEMAS), **options).tool.returns


@pytest.mark.parametrize(
    ("reply", "sketch"),
    [
        (list_of(ref("Issue")), f"[{ISSUE_SKETCH}]"),
        ({"allOf": [ref("User"), fields(admin=FLAG)]}, "{login, admin: bool}"),
        ({"oneOf": [fields(a=TEXT), fields(b={"type": "number"})]}, "{a, b: float}"),
        (fields(owner={"anyOf": [TEXT, ref("User")]}), "{owner: str|{...}}"),
        ({"type": "object", "additionalProperties": list_of(NUMBER)}, "{*: [int]}"),
        (fields(**{"a, b\n": NUMBER, "@id": TEXT}), r'{"a, b\n": int, "@id"}'),
        (fields(kind={"enum": ["a}", "b"]}, rest={"type": "array"}), "{kind, rest: [...]}"),
        (ref("Tree"), "{kids: [" * 6 + "{...}" + "]}" * 6),
        (NUMBER, "int"),
        ({"type": "object"}, None),
        ({}, None),
    ],
)
def test_a_reply_is_sketched(reply, sketch):
    assert returns(reply) == sketch


def test_the_room_goes_to_the_outer_shape_and_then_to_what_names_an_item():
    noise = {f"some_{n}_url": TEXT for n in range(50)} | {f"extra_{n}": NUMBER for n in range(500)}
    item = fields(**noise, **ISSUE["properties"])
    sketch = returns(fields(items=list_of(item), total_count=NUMBER, more=FLAG), number("page"))
    assert 380 < len(sketch) <= 400
    assert sketch.startswith("{items: [{extra_0: int, ") and "_url" not in sketch
    assert "id: int, title, state: open|closed, labels: [{name}], user: {login}" in sketch
    assert sketch.endswith(", ...}], total_count: int, more: bool}")


@pytest.mark.parametrize(
    ("select", "sketch"),
    [
        ("[].{n: id, who: user.login}", "[{n: int, who}]"),
        ("[?state == 'open'] | [0].labels", "[{name}]"),
        ("[].labels[].name", "[str]"),
        ("{count: length(@), last: max_by(@, &id).user}", "{count: int, last: {login}}"),
        ("[0].nothing", None),
    ],
)
def test_it_shows_what_a_rules_select_leaves(select, sketch):
    assert returns(list_of(ref("Issue")), tools={"*": {"select": select}}) == sketch


def test_swagger_and_examples_are_read_too():
    by_schema = {"200": {"description": "", "schema": THINGS}}
    by_example = {
        "200": {"description": "", "examples": {"application/json": {"rows": [{"n": 1}]}}}
    }
    paths = {
        "/a": {"get": operation("a", responses=by_schema)},
        "/b": {"get": operation("b", responses=by_example)},
        "/c": {"get": operation("c", responses=by_schema, produces=["text/csv"])},
    }
    source = {"swagger": "2.0", "info": {"title": "Shop", "version": "1"}, "paths": paths}
    sketches = [tool.returns for tool in build(source).registry]
    assert sketches == ["[{id, name}]", "{rows: [{n: int}]}", None]


def test_a_shared_sketch_is_written_once_under_its_schemas_name():
    paths = {
        f"/{name}": {"get": operation(name, tags=[name], responses=answering(ref("Issue")))}
        for name in ("a", "b")
    }
    package = build(document(paths, components={"schemas": SCHEMAS}))
    assert [tool.returns for tool in package.registry] == [ISSUE_SKETCH] * 2
    files = contents(package.report.output)
    assert b"".join(files.values()).count(ISSUE_SKETCH.encode()) == 1
    assert b'returns=SKETCH_OF["issue"]' in files["a.py"]
    for length in ("88", "120"):
        assert ruff_complaints(package.report.output, "--line-length", length) == ""


@pytest.mark.parametrize(
    "fault",
    [
        ref("Nothing"),
        ref("Loop"),
        ref("Endless"),
        {"$ref": "https://elsewhere.invalid/schema.json"},
        {"type": "strng", "pattern": "(", "default": 3, "if": {}},
    ],
)
def test_a_fault_in_a_reply_costs_only_that_part_of_the_sketch(fault):
    schemas = {"Loop": ref("Loop"), "Endless": {"allOf": [ref("Endless"), {"minLength": 1}]}}
    package = build(listing(fields(id=NUMBER, odd=fault), schemas=schemas))
    assert package.tool.returns == "{id: int, odd}"
    assert set(package.warnings) <= {"Not valid OpenAPI; read leniently"}


def test_a_faulty_schema_that_a_request_shares_with_a_reply_is_still_reported():
    shared = operation("add", body=ref("Bad"), responses=answering(ref("Bad")))
    schemas = {"Bad": fields(a=ref("Nothing"))}
    package = build(document({"/a": {"post": shared}}, components={"schemas": schemas}))
    assert package.warnings == ["Dangling $ref; any value is accepted"]


def test_a_changed_reply_is_reported():
    generate(save("api.json", listing(fields(a=TEXT))))
    report = generate(save("api.json", listing(fields(b=TEXT))), check=True)
    assert [(c.severity, c.kind) for c in report.changes] == [("other", "reply-changed")]
