import json
from pathlib import Path

from tests.support.documents import (
    NUMBER,
    TEXT,
    build,
    contents,
    document,
    fields,
    operation,
    parameter,
    ref,
    save,
)
from tests.support.schema_rules import ruff_complaints
from toolnexus_gen import generate

CURSOR = parameter("cursor", description="Where the last page ended. " * 12)
ADDRESS = fields(
    **{
        name: TEXT | {"description": f"The {name} to which it goes."}
        for name in ("street", "town", "district", "country", "postcode", "planet")
    }
)


def test_what_a_document_repeats_is_written_once_and_listed_as_it_was():
    bodies = [fields(address=ADDRESS | {"description": f"For {n}."}, n=NUMBER) for n in "abc"]
    paths = {
        f"/{n}": {"post": operation(n, CURSOR, body=body, tags=[n])}
        for n, body in zip("abc", bodies, strict=True)
    }
    package = build(document(paths))
    code = b"".join(contents(package.report.output).values()).decode()
    assert code.count("The planet") == 1 and code.count('"cursor": CURSOR,') == 3
    assert '"address": {**ADDRESS, "description": "For b."}' in code
    listed = package.registry["b"].input_schema["properties"]
    cursor = TEXT | {"description": CURSOR["description"].strip()}
    assert json.dumps(listed) == json.dumps({"cursor": cursor} | bodies[1]["properties"])
    assert ruff_complaints(package.report.output) == ""


def test_schemas_that_python_takes_for_equal_stay_apart():
    flags = [{"description": "A flag. " * 60, "const": value} for value in (1, True, 1, True)]
    paths = {
        f"/{n}": {"post": operation(f"t{n}", body=fields(a=flag))} for n, flag in enumerate(flags)
    }
    listed = [
        tool.input_schema["properties"]["a"]["const"] for tool in build(document(paths)).registry
    ]
    assert json.dumps(listed) == "[1, true, 1, true]"


def rings(size, last=NUMBER):
    """Two sets of schemas, in each of which every one leads to every other."""
    schemas = {
        f"{ring}{n}": fields(
            n=NUMBER if n < size - 1 else last, next=ref(f"{ring}{(n + 1) % size}")
        )
        for ring, last in (("A", last), ("B", NUMBER))
        for n in range(size)
    }
    paths = {f"/{name}": {"post": operation(name, body=ref(name))} for name in schemas}
    return document(paths, components={"schemas": schemas})


def test_linked_schemas_are_declared_once_and_each_tool_gets_those_it_leads_to():
    package = build(rings(60))
    assert package.registry["a7"].input_schema["$defs"].keys() == {f"A{n}" for n in range(60)}
    assert "next.next.n" in package.call({"next": {"next": {"n": "many"}}}, "b0").output
    assert ruff_complaints(package.report.output) == ""
    sizes = [sum(map(len, contents(build(rings(n)).report.output).values())) for n in (45, 90)]
    assert sizes[1] < 2.1 * sizes[0]


def test_a_change_far_inside_linked_schemas_is_noticed_by_those_that_lead_there():
    generate(save("api.json", rings(60)))
    changed = {change.tool for change in generate(save("api.json", rings(60, TEXT))).changes}
    assert changed == {f"a{n}" for n in range(60)}


def test_a_tool_stays_in_its_module_when_its_tag_grows_or_changes():
    def pets(count, tag):
        paths = (f"/{kind}/{n}" for kind in ("cats", "dogs") for n in range(count))
        return save("api.json", document({p: {"get": operation(tags=[tag])} for p in paths}))

    generate(pets(2, "pets"))
    before = Path("shop_tools/pets.py").read_text()
    generate(pets(50, "pets"))
    assert Path("shop_tools/pets.py").read_text() == before
    assert "get_cats_49 = " in Path("shop_tools/pets_cats.py").read_text()
    generate(pets(50, "animals"))
    assert not list(Path("shop_tools").glob("animals*"))
