import pytest

from tests.support.documents import NUMBER, TEXT, build, document, fields, operation, parameter
from toolnexus_gen import GenerationError

READ = {"/a": {"get": operation("read")}}


def test_openapi_32_has_more_methods_and_a_querystring():
    content = {"application/x-www-form-urlencoded": {"schema": fields(q=TEXT, page=NUMBER)}}
    whole = {"name": "filter", "in": "querystring", "content": content}
    item = {
        "query": operation("search", body=fields(q=TEXT)),
        "get": operation("find", whole),
        "additionalOperations": {"COPY": operation("copy")},
    }
    package = build(document({"/a": item}, "3.2.0"))
    assert package.request({"q": "oak"}, "search").startswith("QUERY https://shop.example/a\n")
    assert package.registry["search"].effects.read_only
    assert package.request({}, "copy") == "COPY https://shop.example/a"
    assert package.request({"filter": {"q": "a&b", "page": 2}}, "find").endswith("?q=a%26b&page=2")


def test_webhooks_and_callbacks_are_not_tools():
    hook = {"post": operation("hook")}
    paths = {"/a": {"post": operation("run", callbacks={"done": {"{$url}": hook}})}}
    assert build(document(paths, "3.1.0", webhooks={"new": hook})).registry.names() == ["run"]


def test_no_operations_is_an_empty_registry_and_a_warning():
    package = build(document({}))
    assert len(package.registry) == 0
    assert package.warnings == ["No operations, so the registry is empty"]


def test_an_undeclared_path_parameter_is_an_argument():
    package = build(document({"/a/{id}": {"get": operation("read")}}))
    assert package.request({"id": 7}) == "GET https://shop.example/a/7"
    assert "Undeclared path parameter; taken as text" in package.warnings


@pytest.mark.parametrize(
    ("path", "target"),
    [("/a?acl", "/a?acl&q=1"), ("/a#other", "/a?q=1"), ("/a b/é", "/a%20b/%C3%A9?q=1")],
)
def test_a_path_may_hold_more_than_a_path(path, target):
    package = build(document({path: {"get": operation("read", parameter("q"))}}))
    assert package.request({"q": "1"}) == f"GET https://shop.example{target}"
    assert package.tool.path == path


def test_ordinary_slips_are_read_as_meant():
    optional = parameter("q", schema={"type": "integer", "default": "many"}, required="false")
    needed = parameter("n", "Query ", schema={"type": "int", "maximum": "9"}, required="true")
    package = build(document({"/a": {"get": operation("read", optional, needed)}}))
    assert package.properties == {"q": NUMBER, "n": NUMBER | {"maximum": 9}}
    assert package.tool.input_schema["required"] == ["n"]


def test_strict_makes_a_warning_an_error():
    with pytest.raises(GenerationError, match="Undeclared path parameter"):
        build(document({"/a/{id}": {"get": operation("read")}}), strict=True)


@pytest.mark.parametrize("servers", [[], [{"url": "/v1"}], [{"url": "https://{tenant}.example"}]])
def test_without_a_usable_server_the_variable_is_named(servers, upstream, monkeypatch):
    package = build(document(READ, servers=servers))
    assert [v.name for v in package.report.variables if v.required] == ["SHOP_TOOLS_BASE_URL"]
    assert "SHOP_TOOLS_BASE_URL" in package.call().output
    monkeypatch.setenv("SHOP_TOOLS_BASE_URL", f"{upstream.url}/v1/")
    assert not package.call().is_error and upstream.last.target == "/v1/a"


UPLOAD = {"/b": {"get": operation("upload", servers=[{"url": "https://up.example"}])}}


def test_the_base_url_replaces_every_server_but_a_servers_own_variable_wins(monkeypatch):
    package = build(document(READ | UPLOAD))
    assert package.request(name="upload") == "GET https://up.example/b"
    monkeypatch.setenv("SHOP_TOOLS_BASE_URL", "https://staging.example")
    assert package.request(name="upload") == "GET https://staging.example/b"
    monkeypatch.setenv("SHOP_TOOLS_BASE_URL_UP_EXAMPLE", "https://files.example")
    assert package.request(name="upload") == "GET https://files.example/b"
    assert package.request(name="read") == "GET https://staging.example/a"


def test_the_base_url_flag_replaces_every_server():
    package = build(document(READ | UPLOAD), base_url="https://staging.example/v1")
    assert package.request(name="upload") == "GET https://staging.example/v1/b"


@pytest.mark.parametrize(
    ("offered", "accept"),
    [
        (["application/xml", "application/json"], "application/json"),
        (["application/vnd.api+json"], "application/vnd.api+json"),
        (["text/csv", "application/pdf"], "text/csv, application/pdf"),
    ],
)
def test_json_is_asked_for_when_it_is_on_offer(offered, accept):
    responses = {"200": {"description": "Done.", "content": {name: {} for name in offered}}}
    package = build(document({"/a": {"get": operation(responses=responses)}}))
    assert package.request().endswith(f"\nAccept: {accept}")
