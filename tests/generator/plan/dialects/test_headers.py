import pytest

from tests.support.documents import NUMBER, TEXT, build, document, fields, operation, parameter

V1, V2 = (f"application/vnd.depot.v{n}+json" for n in (1, 2))
LIST = {"type": "array", "items": TEXT}


def swagger(*parameters, **more):
    paths = {"/a": {"post": operation("run", *parameters, **more)}}
    head = {"swagger": "2.0", "info": {"title": "Shop", "version": "1"}, "host": "shop.example"}
    return build(head | {"paths": paths})


def header(name, **more):
    return {"name": name, "in": "header", "type": "string", "required": True} | more


def test_one_version_is_sent_whatever_the_operation_produces(tool_at):
    assert (
        f"Accept: {V2}"
        in swagger(header("Accept", default=V2), produces=["application/json"]).request()
    )
    in_3 = tool_at("/a", parameter("accept", "header", TEXT | {"enum": [V2]}))
    assert f"Accept: {V2}" in in_3.request() and in_3.properties == {}


def test_several_versions_are_an_argument():
    package = swagger(header("Accept", enum=[V1, V2], default=V1))
    assert f"Accept: {V1}" in package.request()
    assert package.request({"Accept": V2}).count("Accept: ") == 1
    assert f"Accept: {V2}" in package.request({"Accept": V2})
    assert swagger(header("Accept")).tool.input_schema["required"] == ["Accept"]


def test_a_versioned_content_type_is_the_bodys():
    body = {"name": "body", "in": "body", "schema": fields(n=NUMBER)}
    package = swagger(header("Content-Type", enum=[V2]), body)
    assert package.request({"n": 1}).endswith(f'Content-Type: {V2}\n\n{{"n":1}}')


@pytest.mark.parametrize(
    ("media", "is_argument"), [("application/json", False), ("image/png", True)]
)
def test_content_encoding_is_an_argument_only_for_a_file(media, is_argument, tool_at):
    coding = parameter("Content-Encoding", "header")
    package = tool_at("/a", coding, method="put", body=fields(n=NUMBER), media=media)
    assert ("Content-Encoding" in package.properties) == is_argument


@pytest.mark.parametrize(
    "ids",
    [
        {"name": "ids", "in": "query", "collectionFormat": "pipes"} | LIST,
        parameter("ids", schema=LIST, collectionFormat="pipes"),
        parameter("ids", schema=LIST | {"collectionFormat": "pipes"}),
    ],
)
def test_a_leftover_collection_format_counts_unless_a_rule_undoes_it(ids, tool_at):
    assert tool_at("/a", ids).request({"ids": ["a", "b"]}).endswith("?ids=a%7Cb")
    undone = tool_at("/a", ids, rule={"repairs": {"swagger-leftovers": False}})
    assert undone.request({"ids": ["a", "b"]}).endswith("?ids=a&ids=b")


def test_a_half_converted_document_is_read_as_meant():
    crate = {"$ref": "#/definitions/Crate"}
    post = operation(
        "run", {"$ref": "#/parameters/Bay"}, produces=[V2], requestBody={"schema": crate}
    )
    post["responses"]["200"]["schema"] = crate
    parts = {"schemas": {"Crate": fields(n=NUMBER)}, "parameters": {"Bay": parameter("bay")}}
    source = document(
        {"/a": {"post": post}}, components=parts, servers=None, host="old.example", basePath="/v1"
    )
    package = build(source)
    assert package.request({"bay": "b", "n": 1}).splitlines()[:2] == [
        "POST https://old.example/v1/a?bay=b",
        f"Accept: {V2}",
    ]
    assert package.tool.returns == "{n: int}"


def test_a_reserved_character_in_a_cookie_cannot_start_another(tool_at):
    package = tool_at("/a", parameter("c", "cookie", allowReserved=True), version="3.2.0")
    assert package.request({"c": "a:b;admin=1"}).endswith("Cookie: c=a:b%3Badmin=1")
