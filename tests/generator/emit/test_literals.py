import ast
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.documents import build, document, fields, operation, parameter, run, save
from tests.support.schema_rules import ruff_complaints
from toolnexus_gen.emit.literals import Writer

AWKWARD = [
    '"',
    "'",
    '"""',
    "\\",
    "\n",
    "\r",
    "\0",
    "\u202e",
    "\ud800",
    " ",
    "{x}",
    "word " * 9,
    "漢",
]
texts = st.text() | st.lists(st.sampled_from(AWKWARD), max_size=30).map("".join)
values = st.recursive(
    texts
    | st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner) | st.dictionaries(texts, inner),
    max_leaves=12,
)
HOSTILE = "x\"\"\"'''\\\n__import__('os').abort() ${HOME} {{ 7 * 7 }} \x1b[2J\u202e<script>../../y"


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(values)
def test_any_value_reads_back_as_itself(value):
    source = Writer().statement("x = ", value)
    assert source.replace("\n", "").isprintable()
    (assignment,) = ast.parse(source).body
    assert json.dumps(ast.literal_eval(assignment.value)) == json.dumps(value)


def hostile_document():
    schema = {"type": "string", "description": HOSTILE, "enum": [HOSTILE], "default": HOSTILE}
    run_it = operation(
        HOSTILE,
        parameter(HOSTILE, schema=schema),
        parameter(HOSTILE, "header"),
        body=fields(**{f"{HOSTILE}!": {"$ref": "#/components/schemas/import os"}}),
        description=HOSTILE,
        tags=[HOSTILE],
        security=[{HOSTILE: []}],
    )
    parts = {
        "schemas": {"import os": schema},
        "securitySchemes": {HOSTILE: {"type": "apiKey", "in": "query", "name": "${HOME}"}},
    }
    source = document({"/a'\"\\\n": {"post": run_it}}, components=parts)
    return source | {"info": {"title": HOSTILE, "version": "1"}}


def test_hostile_text_stays_text():
    package = build(hostile_document())
    assert package.tool.description == HOSTILE
    assert [schema["enum"] for schema in package.properties.values()] == [[HOSTILE]] * 2
    assert all(variable.name.startswith("SHOP_TOOLS_") for variable in package.report.variables)
    assert ruff_complaints(package.report.output) == ""
    assert "<script>" not in (package.report.output / "README.md").read_text()


def test_hostile_text_reaches_neither_the_terminal_nor_a_file_name(tmp_path):
    result = run(save("api.json", hostile_document()), "--verbose")
    (folder,) = (path for path in tmp_path.iterdir() if path.is_dir())
    assert folder.name.isidentifier()
    assert all(file.stem.isidentifier() for file in folder.iterdir())
    for output in (result.output, run("list", folder).output):
        assert output and output.replace("\n", "").isprintable()


def test_a_document_cannot_name_a_variable(monkeypatch):
    monkeypatch.setenv("SECRET", "hunter2")
    paths = {"/$%7BSECRET%7D/${SECRET}": {"get": operation()}}
    package = build(document(paths, servers=[{"url": "https://shop.example/${SECRET}"}]))
    monkeypatch.setenv("SHOP_TOOLS_BASE_URL", "https://shop.example")
    assert "hunter2" not in package.request({"SECRET": "a"})
    assert "SECRET" not in [variable.name for variable in package.report.variables]
