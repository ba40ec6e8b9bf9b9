"""The ten basic options of `http_tool`, and its results."""

import json

import pytest

from tests.support.declaring import declare, refused, sent
from tests.support.sockets import Peer, closed_port, scripted
from tests.support.upstream import Reply
from toolnexus_runtime import (
    HTTP_DEFAULT_TIMEOUT,
    BaseUrl,
    Bearer,
    Effects,
    Param,
    Tool,
    ToolContext,
    http_tool,
)

pytestmark = pytest.mark.anyio


def test_a_declaration_is_a_tool_with_an_empty_schema():
    tool = http_tool(name="ping", description="Ping.", method="get", url="https://api.test/ping")
    assert isinstance(tool, Tool)
    assert (tool.name, tool.description, tool.source) == ("ping", "Ping.", "http")
    assert tool.input_schema == {"type": "object", "properties": {}, "additionalProperties": False}
    assert tool.timeout == HTTP_DEFAULT_TIMEOUT == 30.0


def test_options_are_keywords_only():
    with pytest.raises(TypeError):
        http_tool("ping", "Ping.", "GET", "https://api.test/ping")


def test_the_schema_is_shown_as_written():
    schema = {"type": "object", "properties": {"other": {"type": "string"}}}
    assert declare("GET", "https://api.test/{id}", input_schema=schema).input_schema == schema


def test_the_descriptor_gives_the_path_without_the_origin():
    tool = declare("delete", "https://api.test/crates/{id}", tags=["crates"], confirm=True)
    assert tool.descriptor() == {
        "name": "probe",
        "description": "A tool under test.",
        "input_schema": tool.input_schema,
        "method": "DELETE",
        "path": "/crates/{id}",
        "tags": ["crates"],
        "requires_approval": True,
    }


@pytest.mark.parametrize(
    ("method", "effects"),
    [
        ("GET", Effects(read_only=True, idempotent=True)),
        ("QUERY", Effects(read_only=True, idempotent=True)),
        ("POST", Effects()),
        ("PUT", Effects(idempotent=True)),
        ("DELETE", Effects(destructive=True, idempotent=True)),
    ],
)
def test_effects_follow_the_method(method, effects):
    assert declare(method, "https://api.test").effects == effects


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"body": "xml"}, "body must be"),
        ({"result_mode": "yaml"}, "result_mode must be"),
        ({"retries": 2}, "retries need an idempotent call"),
        ({"select": "items[["}, "not a JMESPath expression"),
    ],
)
def test_a_wrong_option_fails_at_declaration(options, message):
    with pytest.raises(ValueError, match=f"probe: .*{message}"):
        declare("POST", "https://api.test", **options)


def test_a_style_must_suit_its_location():
    with pytest.raises(ValueError, match="cannot be used in the header"):
        Param("header", style="matrix")
    with pytest.raises(ValueError, match="not a location"):
        Param("footer")


@pytest.mark.parametrize("method", ["get", "Post", "PATCH", "options", "QUERY", "purge"])
async def test_any_method_is_sent_in_capitals(upstream, method):
    assert (await sent(upstream, declare(method, upstream.url))).method == method.upper()


@pytest.mark.parametrize("method", ["GET", "HEAD"])
async def test_a_read_sends_what_placeholders_leave_as_the_query(upstream, method):
    tool = declare(method, upstream.url + "/crates/{id}", query=["unused"], body="form")
    request = await sent(upstream, tool, {"id": "a b", "full": True, "wood": ["oak", "elm"]})
    assert request.target == "/crates/a%20b?full=true&wood=oak&wood=elm"
    assert request.body == b""
    assert "Content-Type" not in request.headers


@pytest.mark.parametrize("query", [["rush"], "rush", ["rush", "bay"]])
async def test_a_write_splits_its_arguments_between_path_query_and_body(upstream, query):
    tool = declare("POST", upstream.url + "/bays/{bay}/crates", query=query)
    request = await sent(upstream, tool, {"bay": 7, "rush": "yes", "wood": "oak", "slats": 12})
    assert request.target == "/bays/7/crates?rush=yes"
    assert request.headers["Content-Type"] == "application/json"
    assert request.json == {"wood": "oak", "slats": 12}


async def test_a_form_body(upstream):
    request = await sent(upstream, declare("PUT", upstream.url, body="form"), {"a": "x&y", "n": 2})
    assert request.headers["Content-Type"] == "application/x-www-form-urlencoded"
    assert request.body == b"a=x%26y&n=2"


@pytest.mark.parametrize("body", ["<a>é</a>", b"\x00\xff"])
async def test_a_raw_body_is_sent_as_it_is(upstream, body):
    request = await sent(upstream, declare("POST", upstream.url, body="raw"), {"body": body})
    assert request.body == (body if isinstance(body, bytes) else body.encode())
    assert "Content-Type" not in request.headers


async def test_a_declared_content_type_wins(upstream):
    tool = declare("PATCH", upstream.url, headers={"content-type": "application/merge-patch+json"})
    request = await sent(upstream, tool, {"a": 1})
    assert request.headers.get_all("Content-Type") == ["application/merge-patch+json"]


async def test_header_variables_are_read_at_each_call(upstream, monkeypatch):
    tool = declare("GET", upstream.url, headers={"X-Key": "<${CRATE_KEY}>", "X-Plain": "$5"})
    assert (await sent(upstream, tool)).headers["X-Key"] == "<>"
    monkeypatch.setenv("CRATE_KEY", "open-sesame")
    request = await sent(upstream, tool)
    assert (request.headers["X-Key"], request.headers["X-Plain"]) == ("<open-sesame>", "$5")
    assert "open-sesame" not in repr(vars(tool))


async def test_a_variable_in_an_argument_stays_text(upstream, monkeypatch):
    monkeypatch.setenv("CRATE_KEY", "open-sesame")
    tool = declare("POST", upstream.url + "/{a}/{b}", params={"h": Param("header")})
    text = "${CRATE_KEY}"
    request = await sent(upstream, tool, {"a": "{b}", "b": text, "h": text, "c": text})
    assert request.path == "/%7Bb%7D/%24%7BCRATE_KEY%7D"
    assert (request.headers["h"], request.json) == (text, {"c": text})


async def test_a_missing_placeholder_is_named(upstream):
    result = await refused(upstream, declare("GET", upstream.url + "/crates/{id}"))
    assert "missing required argument 'id'" in result.output


@pytest.mark.parametrize("url", ["/crates", "file:///crates", "http://", "http://host:port/"])
async def test_only_http_urls_are_called(upstream, url):
    assert "must be an http://" in (await refused(upstream, declare("GET", url))).output


@pytest.mark.parametrize(
    ("mode", "body", "output"),
    [
        ("text", '{ "a" :1 }\n', '{ "a" :1 }\n'),
        ("json", '{ "a" :"\\u00e9" }\n', '{"a": "é"}'),
        ("json", "not JSON", "not JSON"),
        ("json", '["\\ud83d"]', '["\\ud83d"]'),
        ("json", "[1e999]", "[1e999]"),
        ("status+text", "made", "201\nmade"),
        ("text", "", ""),
    ],
)
async def test_a_success_follows_the_result_mode(upstream, mode, body, output):
    upstream.reply = Reply(201, body)
    result = await declare("GET", upstream.url, result_mode=mode).execute({})
    assert (result.output, result.metadata) == (output, {"status": 201})
    assert result.is_error is False


@pytest.mark.parametrize("mode", ["text", "json", "status+text"])
@pytest.mark.parametrize("status", [300, 404, 500])
async def test_any_other_status_is_an_error_result(upstream, mode, status):
    upstream.reply = Reply(status, '{"why":"gone"}')
    result = await declare("GET", upstream.url, result_mode=mode).execute({})
    assert result.output == f'HTTP {status}: {{"why":"gone"}}'
    assert (result.is_error, result.metadata) == (True, {"status": status})


async def test_a_transport_failure_is_an_error_result_without_metadata():
    with closed_port() as host:
        result = await declare("GET", f"http://{host}").execute({})
    assert (result.is_error, result.metadata) == (True, None)
    assert result.output.startswith(f"Could not connect to {host}")


@pytest.mark.parametrize(("own", "ctx"), [(0.05, None), (600, ToolContext(timeout=0.05))])
async def test_the_context_time_out_wins_over_the_tools(own, ctx):
    async with scripted(Peer.hang) as server:
        result = await declare("GET", server.url, timeout=own).execute({}, ctx)
    assert result.output == f"The call to {server.host} timed out after 0.05 s."
    assert (result.is_error, result.metadata, result.error_kind) == (True, None, "tool-timeout")


def test_a_preview_shows_the_request_with_secrets_masked(monkeypatch):
    monkeypatch.setenv("TOKEN", "open-sesame")
    tool = declare(
        "POST",
        BaseUrl("https://api.test/v1") + "/bays/{bay}",
        auth=Bearer("TOKEN"),
        headers={"X-Key": "key ${TOKEN}"},
    )
    assert tool.preview({"bay": 7, "wood": "oak"}, ToolContext()).splitlines() == [
        "POST https://api.test/v1/bays/7",
        "Authorization: Bearer ***",
        "Content-Type: application/json",
        "X-Key: key ***",
        "",
        json.dumps({"wood": "oak"}, separators=(",", ":")),
    ]
