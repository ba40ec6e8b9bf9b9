import json

import pytest

from tests.support.declaring import declare, refused, sent
from tests.support.sockets import closed_port
from tests.support.upstream import Reply
from toolnexus_runtime import AllOf, ApiKey, Basic, Bearer, OAuth2, ToolContext

pytestmark = pytest.mark.anyio

SECRET = "op/en+se=same"
SCHEMES = [
    ApiKey("KEY", header="X-Key"),
    ApiKey("KEY", query="key"),
    ApiKey("KEY", cookie="key"),
    ApiKey("KEY", field="key"),
    Bearer("KEY"),
    Basic("KEY"),
    OAuth2("KEY"),
]


def echo(status):
    def reply(request):
        seen = {"target": request.target, "body": request.body.decode(), **request.headers}
        return Reply(status, json.dumps(seen), {"Link": f"<{request.target}>"})

    return reply


@pytest.mark.parametrize(
    ("auth", "value", "header", "expected"),
    [
        (ApiKey("KEY", header="Authorization"), "token abc", "Authorization", "token abc"),
        (ApiKey("KEY", cookie="sid"), SECRET, "Cookie", f"sid={SECRET}"),
        (Bearer("KEY"), "abc\n", "Authorization", "Bearer abc"),
        (Bearer("KEY", scheme="DPoP"), "abc", "Authorization", "DPoP abc"),
        (Basic("KEY"), "mé:a:b", "Authorization", "Basic bcOpOmE6Yg=="),
        (Basic("KEY"), "sk_1", "Authorization", "Basic c2tfMTo="),
        (OAuth2("KEY"), "abc", "Authorization", "Bearer abc"),
    ],
)
async def test_a_credential_in_a_header(upstream, monkeypatch, auth, value, header, expected):
    tool = declare("GET", upstream.url, auth=auth)
    monkeypatch.setenv("KEY", value)
    assert (await sent(upstream, tool)).headers[header] == expected


async def test_a_key_in_the_query_or_the_body(upstream, monkeypatch):
    monkeypatch.setenv("KEY", SECRET)
    auth = AllOf(ApiKey("KEY", query="key"), ApiKey("KEY", field="token"))
    request = await sent(upstream, declare("POST", upstream.url, body="form", auth=auth), {"a": 1})
    assert (request.query, request.form) == ([("key", SECRET)], [("a", "1"), ("token", SECRET)])


def test_a_key_has_exactly_one_place():
    with pytest.raises(ValueError, match="exactly one"):
        ApiKey("KEY", header="a", query="b")


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"A": "a", "B": "b", "C": "c"}, ["a", "b", None]),
        ({"A": "a", "B": "", "C": "c"}, [None, None, "c"]),
        ({"A": "a"}, [None, None, None]),
    ],
)
async def test_the_first_complete_alternative_is_used(upstream, variables, expected):
    a, b, c = (ApiKey(name, header=name) for name in "ABC")
    tool = declare("GET", upstream.url, auth=[AllOf(a, b), c])
    request = await sent(upstream, tool, {}, ToolContext(credentials=variables))
    assert [request.headers[name] for name in "ABC"] == expected


async def test_a_caller_never_falls_back_to_the_operators_credentials(upstream, monkeypatch):
    monkeypatch.setenv("KEY", "operator")
    tool = declare("GET", upstream.url, auth=Bearer("KEY"), headers={"X-Key": "${KEY}"})
    own = await sent(upstream, tool, {}, ToolContext(credentials={"KEY": "caller"}))
    assert (own.headers["Authorization"], own.headers["X-Key"]) == ("Bearer caller", "caller")
    none = await sent(upstream, tool, {}, ToolContext(credentials={}))
    assert (none.headers["Authorization"], none.headers["X-Key"]) == (None, "")


@pytest.mark.parametrize("status", [401, 403])
async def test_a_refusal_names_the_variables_to_set(upstream, status):
    upstream.reply = Reply(status, "no")
    tool = declare(
        "GET", upstream.url, auth=[AllOf(Bearer("A"), ApiKey("B", query="b")), Basic("C")]
    )
    assert (await tool.execute()).output == (
        f"HTTP {status}: no\n\nNo credential was sent. Set A and B, or C (as user:password)."
    )
    tool = declare("GET", upstream.url, headers={"Authorization": "token ${D}"})
    assert (await tool.execute()).output.endswith("without its credential. Set D.")


async def test_a_refused_credential_is_named(upstream, monkeypatch):
    monkeypatch.setenv("KEY", SECRET)
    upstream.reply = Reply(401, "no")
    result = await declare("GET", upstream.url, auth=Bearer("KEY")).execute()
    assert result.output == "HTTP 401: no\n\nThe credential in KEY was refused."


@pytest.mark.parametrize("auth", SCHEMES, ids=repr)
@pytest.mark.parametrize("body", ["json", "form"])
async def test_no_secret_appears_in_an_error_a_preview_or_a_log(upstream, caplog, auth, body):
    caplog.set_level("DEBUG")
    upstream.reply = echo(400)
    ctx = ToolContext(credentials={"KEY": SECRET})
    tool = declare("POST", upstream.url, auth=auth, body=body)
    result = await tool.execute({}, ctx)
    with closed_port() as host:
        failure = await declare("POST", f"http://{host}", auth=auth).execute({}, ctx)
    assert "***" in result.output
    shown = repr([result, failure, ctx, tool.preview({}, ctx), caplog.text])
    assert "same" not in shown
    assert "b3AvZW4rc2U9c2FtZ" not in shown


@pytest.mark.parametrize(
    ("auth", "value"),
    [
        (ApiKey("KEY", header="Authorization"), "token sesame"),
        (Basic("KEY"), "me:sesame"),
        (Basic("KEY"), "sesame:"),
    ],
)
async def test_the_secret_part_of_a_credential_is_masked_alone(upstream, auth, value):
    upstream.reply = Reply(400, "unknown: sesame")
    ctx = ToolContext(credentials={"KEY": value})
    result = await declare("GET", upstream.url, auth=auth).execute({}, ctx)
    assert result.output == "HTTP 400: unknown: ***"


async def test_a_success_is_verbatim_and_can_be_masked_for_storage(upstream, monkeypatch):
    monkeypatch.setenv("KEY", "sesame")
    upstream.reply = echo(200)
    result = await declare("GET", upstream.url, auth=ApiKey("KEY", query="key")).execute()
    assert result.metadata["headers"] == {"link": "</?key=***>"}
    assert "sesame" in result.output
    assert "sesame" not in repr(result.redacted())


async def test_a_credential_with_a_line_break_is_refused_unseen(upstream, monkeypatch):
    monkeypatch.setenv("KEY", "open\nsesame")
    result = await refused(upstream, declare("GET", upstream.url, auth=Bearer("KEY")))
    assert result.output == "The header 'Authorization' cannot hold a line break or control code."
    assert result.error_kind == "tool-failed"
