"""What no argument can do to a request."""

import pytest

from tests.support.declaring import declare, refused, sent
from toolnexus_runtime import ApiKey, BaseUrl, Bearer, Body, Encoding, Env, Param, ToolContext

pytestmark = pytest.mark.anyio

FORM = "application/x-www-form-urlencoded"


@pytest.mark.parametrize(
    ("value", "segment"),
    [
        ("a/b", "a%2Fb"),
        ("a?b#c", "a%3Fb%23c"),
        ("%2e%2e", "%252e%252e"),
        ("..;", "..%3B"),
        ("v1..v2", "v1..v2"),
        (".git", ".git"),
        ("é \r\n", "%C3%A9%20%0D%0A"),
        (0, "0"),
        (False, "false"),
    ],
)
@pytest.mark.parametrize("allow_reserved", [False, True])
async def test_a_path_value_stays_in_its_segment(upstream, value, segment, allow_reserved):
    params = {"v": Param("path", allow_reserved=allow_reserved)}
    tool = declare("GET", upstream.url + "/a/{v}/z", params=params)
    assert (await sent(upstream, tool, {"v": value})).target == f"/a/{segment}/z"


@pytest.mark.parametrize("value", ["", ".", "..", "../x", "x/../y", "x/.", "..\\x", [], [".."]])
async def test_an_empty_or_dot_segment_is_refused(upstream, value):
    result = await refused(upstream, declare("DELETE", upstream.url + "/a/{v}"), {"v": value})
    assert result.output.startswith("'v' is part of the path")
    assert result.error_kind == "tool-args-invalid"


@pytest.mark.parametrize("value", ["", "."])
async def test_a_label_cannot_make_a_dot_segment(upstream, value):
    tool = declare("GET", upstream.url + "/a/{v}", params={"v": Param("path", style="label")})
    assert "'..' segment" in (await refused(upstream, tool, {"v": value})).output


@pytest.mark.parametrize(
    ("path", "target"),
    [
        ("/s?kind=crate", "/v1/s?kind=crate&q=x"),
        ("/s?all#Action=List", "/v1/s?all&q=x"),
        ("/s?text={q}", "/v1/s?text=x"),
        ("/{q}/{q}.json", "/v1/x/x.json"),
        ("/café s", "/v1/caf%C3%A9%20s?q=x"),
        ("@host.test/s", "/v1/@host.test/s?q=x"),
        ("/", "/v1/?q=x"),
    ],
)
async def test_templates(upstream, path, target):
    tool = declare("GET", BaseUrl(upstream.url + "/v1/") + path)
    assert (await sent(upstream, tool, {"q": "x"})).target == target


@pytest.mark.parametrize("allow_reserved", [False, True])
async def test_a_query_value_cannot_add_a_parameter(upstream, allow_reserved):
    tool = declare("GET", upstream.url, params={"q": Param("query", allow_reserved=allow_reserved)})
    value = "1+1&admin=yes#top 100%"
    assert (await sent(upstream, tool, {"q": value})).query == [("q", value)]


@pytest.mark.parametrize(
    "value", ["a\r\nX-Admin: 1", "a\nb", "a\rb", "a\x00", ["a", "\n"], "\ud800"]
)
async def test_a_header_value_cannot_break_its_line(upstream, value):
    tool = declare("GET", upstream.url, params={"note": Param("header", name="X-Note")})
    result = await refused(upstream, tool, {"note": value})
    assert result.output == "The header 'X-Note' cannot hold a line break or control code."
    assert result.error_kind == "tool-args-invalid"


@pytest.mark.parametrize("name", ["X-Admin: 1\r\nX", "a b", "a:b", "é"])
async def test_a_declared_header_name_stays_a_name(upstream, name):
    tool = declare("GET", upstream.url, params={"h": Param("header", name=name)})
    assert "cannot be the name of a header" in (await refused(upstream, tool, {"h": "x"})).output


async def test_the_client_alone_frames_and_routes_a_request(upstream):
    args = {"Content-Length": 1, "Transfer-Encoding": "chunked", "Host": "admin.test"}
    tool = declare("POST", upstream.url, params=dict.fromkeys(args, Param("header")))
    request = await sent(upstream, tool, args | {"wood": "oak"})
    assert request.json == {"wood": "oak"}
    assert request.headers["Host"] == upstream.host
    assert "Transfer-Encoding" not in request.headers


@pytest.mark.parametrize("style", ["form", "cookie"])
async def test_a_cookie_value_cannot_add_a_cookie(upstream, style):
    tool = declare("GET", upstream.url, params={"c": Param("cookie", style=style)})
    assert ";" not in (await sent(upstream, tool, {"c": "a; admin=1"})).headers["Cookie"]


@pytest.mark.parametrize("value", ["\ud800", float("nan"), object()])
@pytest.mark.parametrize("method", ["GET", "POST"])
async def test_a_value_that_cannot_be_written_is_refused(upstream, method, value):
    result = await refused(upstream, declare(method, upstream.url), {"v": value})
    assert result.output.startswith("Invalid arguments")


async def test_endless_nesting_is_refused(upstream):
    value = {}
    value["a"] = value
    assert (
        "nested too deeply" in (await refused(upstream, declare("GET", upstream.url), value)).output
    )


async def test_pinned_values_go_everywhere_and_beat_arguments(upstream, monkeypatch):
    monkeypatch.setenv("TEAM", "dock")
    monkeypatch.setenv("LIMITS", "[1, 2]")
    pinned = {
        "org": "acme",
        "team": Env("TEAM"),
        "X-Tenant": "t1",
        "limits": Env("LIMITS", json=True),
        "sudo": None,
    }
    params = {"team": Param("query"), "X-Tenant": Param("header")}
    tool = declare("POST", upstream.url + "/{org}", params=params, pinned=pinned)
    request = await sent(upstream, tool, dict.fromkeys(pinned, "mine") | {"wood": "oak"})
    assert request.target == "/acme?team=dock"
    assert request.headers["X-Tenant"] == "t1"
    assert request.json == {"wood": "oak", "limits": [1, 2]}


async def test_a_pinned_variable_must_be_set_and_usable(upstream, monkeypatch):
    tool = declare("GET", upstream.url, pinned={"team": Env("TEAM", json=True)})
    assert (await refused(upstream, tool)).output == "Set TEAM, which holds the value of 'team'."
    monkeypatch.setenv("TEAM", "dock")
    assert (await refused(upstream, tool)).output == "TEAM must hold a JSON value."


async def test_a_caller_may_have_a_pinned_value_of_its_own(upstream, monkeypatch):
    monkeypatch.setenv("TEAM", "dock")
    tool = declare("GET", upstream.url, pinned={"team": Env("TEAM")})
    ctx = ToolContext(credentials={"TEAM": "yard"})
    assert (await sent(upstream, tool, {}, ctx)).query == [("team", "yard")]


async def test_a_pinned_field_joins_a_whole_body(upstream):
    params = {"org": Param("body")}
    tool = declare("POST", upstream.url, body=Body(whole=True), params=params, pinned={"org": "a"})
    assert (await sent(upstream, tool, {"body": {"n": 1}})).json == {"n": 1, "org": "a"}
    assert "is fixed" in (await refused(upstream, tool, {"body": {"ORG": "b"}})).output
    assert "must be an object" in (await refused(upstream, tool, {"body": [1]})).output


@pytest.mark.parametrize("name", ["org_id", "ORG_ID", "org.id", "org_id[]", "org_id[0]", " org_id"])
@pytest.mark.parametrize(
    ("base", "path", "options"),
    [
        ("", "/", {"pinned": {"org_id": "acme"}}),
        ("", "/", {"pinned": {"org_id": None}}),
        ("", "/{org_id}", {"pinned": {"org_id": "acme"}}),
        ("", "/", {"auth": ApiKey("UNSET_KEY", query="org_id")}),
        ("", "/?org_id=acme", {}),
        ("?org_id=acme", "/", {}),
    ],
)
async def test_an_exploded_object_cannot_set_a_fixed_name(upstream, name, base, path, options):
    tool = declare("GET", BaseUrl(upstream.url + base) + path, **options)
    assert "is fixed" in (await refused(upstream, tool, {"filter": {name: "mine"}})).output


@pytest.mark.parametrize("key", ["org", "org]x", "org][0"])
async def test_a_deep_object_cannot_set_a_pinned_member(upstream, key):
    params = {"filter": Param("query", style="deepObject")}
    tool = declare("GET", upstream.url, params=params, pinned={"filter[org]": "acme"})
    assert "is fixed" in (await refused(upstream, tool, {"filter": {key: "mine"}})).output
    request = await sent(upstream, tool, {"filter": {"organ": "x"}})
    assert request.query == [("filter[organ]", "x"), ("filter[org]", "acme")]


@pytest.mark.parametrize(
    ("body", "args"),
    [
        (Body(FORM), {"key": "mine"}),
        (Body(FORM, whole=True), {"body": {"key": "mine"}}),
        (Body(FORM, whole=True), {"body": "a=1&k%65y=mine"}),
        (Body(FORM, encoding={"o": Encoding(explode=True)}), {"o": {"key": "mine"}}),
        (Body("multipart/form-data", whole=True), {"body": {"key": "mine"}}),
        (Body("multipart/form-data", encoding={"o": Encoding(style="form")}), {"o": {"key": 1}}),
    ],
)
@pytest.mark.parametrize("place", ["query", "field"])
async def test_a_form_cannot_set_a_credential(upstream, body, args, place):
    tool = declare("POST", upstream.url, body=body, auth=ApiKey("KEY", **{place: "key"}))
    assert "'key' is fixed" in (await refused(upstream, tool, args)).output


@pytest.mark.parametrize("value", [{"key": "mine"}, "a=1&key=mine"])
async def test_a_whole_query_cannot_set_a_credential(upstream, value):
    params = {"q": Param("querystring")}
    tool = declare("GET", upstream.url, params=params, auth=ApiKey("KEY", query="key"))
    assert "'key' is fixed" in (await refused(upstream, tool, {"q": value})).output


@pytest.mark.parametrize(
    "options", [{"auth": ApiKey("KEY", cookie="sid")}, {"headers": {"Cookie": "a=1; sid=${KEY}"}}]
)
@pytest.mark.parametrize("args", [{"jar": {"sid": "mine"}}, {"Cookie": "b=2; sid=mine"}])
async def test_no_argument_can_set_a_credentials_cookie(upstream, options, args):
    params = {"jar": Param("cookie"), "Cookie": Param("header")}
    tool = declare("GET", upstream.url, params=params, **options)
    assert "is fixed" in (await refused(upstream, tool, args)).output


async def test_cookies_from_everywhere_share_one_header(upstream, monkeypatch):
    monkeypatch.setenv("KEY", "k1")
    params = {"a": Param("cookie"), "Cookie": Param("header")}
    auth, headers = ApiKey("KEY", cookie="sid"), {"Cookie": "c=3"}
    tool = declare("GET", upstream.url, params=params, auth=auth, headers=headers)
    request = await sent(upstream, tool, {"a": 1, "Cookie": "b=2"})
    assert request.headers.get_all("Cookie") == ["a=1; b=2; sid=k1; c=3"]


async def test_no_argument_can_set_a_credentials_header(upstream):
    params = {"h": Param("header", name="authorization")}
    tool = declare("GET", upstream.url, params=params, auth=Bearer("KEY"))
    assert "is fixed" in (await refused(upstream, tool, {"h": "Bearer mine"})).output


@pytest.mark.parametrize("argument", ["body", "filter"])
async def test_an_open_object_cannot_turn_a_post_into_a_delete(upstream, argument):
    tool = declare("POST", upstream.url, body=Body(FORM, whole=True), query=["filter"])
    result = await refused(upstream, tool, {argument: {"_method": "DELETE"}})
    assert "'_method' is fixed" in result.output


async def test_a_method_field_that_is_an_argument_of_its_own_is_sent(upstream):
    tool = declare("POST", upstream.url, body="form")
    assert (await sent(upstream, tool, {"_method": "PUT"})).form == [("_method", "PUT")]
