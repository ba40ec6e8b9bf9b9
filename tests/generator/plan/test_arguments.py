import pytest

from tests.support.documents import NUMBER, TEXT, build, document, fields, operation, parameter
from tests.support.multipart import parts_of

FORM = "application/x-www-form-urlencoded"
BINARY = {"type": "string", "format": "binary"}


@pytest.fixture
def tool_for(upstream):
    def make(*parameters, method="post", path="/a", **more):
        source = document({path: {method: operation("run", *parameters, **more)}})
        return build(source, base_url=upstream.url, confirm="none")

    return make


def test_of_two_parameters_with_one_name_the_paths_keeps_it(tool_for, upstream):
    package = tool_for(parameter("id"), parameter("id", "path"), path="/a/{id}")
    package.call({"id": "1", "id_query": "2"})
    assert upstream.last.target == "/a/1?id=2"


def test_an_illegal_name_is_restored_on_the_wire(tool_for, upstream):
    package = tool_for(parameter("$filter"), parameter("page[size]"), body=fields(**{"@id": TEXT}))
    package.call({"filter": "x", "page_size": "2", "id": "3"})
    assert upstream.last.query == [("$filter", "x"), ("page[size]", "2")]
    assert upstream.last.json == {"@id": "3"}


def test_a_form_nests_with_brackets(tool_for, upstream):
    items = {"type": "array", "items": fields(price=TEXT, quantity=NUMBER)}
    package = tool_for(body=fields(items=items), media=FORM)
    package.call({"items": [{"price": "p1", "quantity": 2}]})
    assert upstream.last.form == [("items[0][price]", "p1"), ("items[0][quantity]", "2")]


@pytest.mark.parametrize("method", ["get", "delete"])
def test_any_method_may_have_a_body(method, tool_for, upstream):
    tool_for(parameter("q"), method=method, body=fields(n=NUMBER)).call({"q": "x", "n": 1})
    assert (upstream.last.target, upstream.last.json) == ("/a?q=x", {"n": 1})


def test_an_empty_form_on_a_get_changes_nothing(tool_for, upstream):
    empty = {"content": {FORM: {"schema": fields() | {"additionalProperties": False}}}}
    package = tool_for(parameter("q"), method="get", requestBody=empty)
    package.call({"q": "x"})
    assert (upstream.last.target, upstream.last.body) == ("/a?q=x", b"")
    assert "query=" not in (package.report.output / "tools.py").read_text()


def test_xml_is_given_as_text(tool_for, upstream):
    package = tool_for(body=fields(name=TEXT), media="application/xml")
    assert "holding: name" in package.properties["body"]["description"]
    package.call({"body": "<a>é</a>"})
    assert upstream.last.body == "<a>é</a>".encode()
    assert upstream.last.headers.get_content_type() == "application/xml"


def test_a_parameter_with_content_is_json(tool_for, upstream):
    where = {"name": "where", "in": "query", "content": {"application/json": {"schema": {}}}}
    tool_for(where, method="get").call({"where": {"a": [1, True]}})
    assert upstream.last.query == [("where", '{"a":[1,true]}')]


def test_json_is_preferred_unless_only_multipart_carries_a_file(tool_for, upstream):
    def offering(multipart):
        content = {"multipart/form-data": {"schema": multipart}}
        content |= {name: {"schema": fields(name=TEXT)} for name in (FORM, "application/json")}
        return tool_for(requestBody={"content": content})

    offering(fields(name=TEXT, anything={})).call({"name": "x"})
    assert upstream.last.json == {"name": "x"}
    files = [{"filename": f"{n}.bin", "base64": "AP8="} for n in "ab"]
    offering(fields(files={"type": "array", "items": BINARY})).call({"files": files})
    sent = [(name, filename, data) for name, filename, _, data in parts_of(upstream.last)]
    assert sent == [("files", "a.bin", b"\0\xff"), ("files", "b.bin", b"\0\xff")]


@pytest.mark.parametrize("schema", [NUMBER | {"readOnly": True}, {"$ref": "#/x-id"}])
def test_a_parameter_stays_though_its_schema_is_read_only(schema):
    read = operation("read", parameter("id", "path", schema), parameter("after", schema=schema))
    source = document({"/a/{id}": {"get": read}}, **{"x-id": NUMBER | {"readOnly": True}})
    assert build(source).properties == {"id": NUMBER, "after": NUMBER}


def test_a_string_of_any_media_type_is_sent_raw(tool_for, upstream):
    tool_for(body=TEXT, media="*/*").call({"body": {"base64": "AP8=", "content_type": "image/png"}})
    assert (upstream.last.body, upstream.last.headers["Content-Type"]) == (b"\0\xff", "image/png")


def test_a_base64_body_stays_base64(tool_for, upstream):
    tool_for(body=TEXT | {"format": "byte"}, media="image/jpeg").call({"body": "AP8="})
    assert (upstream.last.body, upstream.last.headers["Content-Type"]) == (b"AP8=", "image/jpeg")


def test_no_default_is_filled_in_and_no_unknown_argument_passes(tool_for, upstream):
    package = tool_for(parameter("n", schema=NUMBER | {"default": 5}), method="get")
    assert "unknown argument 'm'" in package.call({"m": 1}).output
    package.call()
    assert [request.target for request in upstream.requests] == ["/a"]
