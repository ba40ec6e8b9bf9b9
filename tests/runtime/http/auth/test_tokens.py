import asyncio
import json
import threading
import uuid

import pytest

from tests.support.declaring import declare, refused, sent
from tests.support.sockets import Peer, closed_port, scripted
from tests.support.upstream import Reply
from toolnexus_runtime import BaseUrl, OAuth2, ToolContext

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def client(monkeypatch):
    # Tokens are kept for the whole process, and a later test may get the same port.
    monkeypatch.setenv("API_CLIENT_ID", uuid.uuid4().hex)
    monkeypatch.setenv("API_CLIENT_SECRET", "open sesame")


@pytest.fixture
def issuer(other):
    """Hands out token-1, token-2 and so on."""
    other.extra = {"expires_in": 3600}

    def issue(request):
        number = len(other.requests)
        answer = {"access_token": f"token-{number}", "refresh_token": f"refresh-{number}"}
        return Reply(200, json.dumps(answer | other.extra))

    other.reply = other.issue = issue
    return other


def tool_of(upstream, issuer, method="GET", **options):
    return declare(method, upstream.url, auth=OAuth2("API", token_url=issuer.url, **options))


def tokens(upstream):
    return [
        request.headers["Authorization"].removeprefix("Bearer ") for request in upstream.requests
    ]


def refusing(token):
    return lambda request: Reply(401 if request.headers["Authorization"].endswith(token) else 200)


async def test_client_credentials_are_exchanged_once(upstream, issuer):
    tool = tool_of(upstream, issuer, scopes=["read", "write"])
    await sent(upstream, tool)
    await sent(upstream, tool_of(upstream, issuer, "POST", scopes=["read", "write"]))
    assert tokens(upstream) == ["token-1", "token-1"]
    [request] = issuer.requests
    assert request.form == [("grant_type", "client_credentials"), ("scope", "read write")]
    assert request.headers["Authorization"].startswith("Basic ")


async def test_concurrent_calls_share_one_fetch(upstream, issuer):
    tool = tool_of(upstream, issuer)
    await asyncio.gather(*(tool.execute() for _ in range(30)))
    assert (tokens(upstream), len(issuer.requests)) == (["token-1"] * 30, 1)


async def test_an_expired_token_is_renewed(upstream, issuer):
    issuer.extra = {"expires_in": "0"}
    tool = tool_of(upstream, issuer)
    await sent(upstream, tool)
    await sent(upstream, tool)
    assert tokens(upstream) == ["token-1", "token-2"]


async def test_refused_reads_share_one_new_token(upstream, issuer):
    upstream.reply = refusing("token-1")
    tool = tool_of(upstream, issuer)
    results = await asyncio.gather(*(tool.execute() for _ in range(10)))
    assert not any(result.is_error for result in results)
    assert len(issuer.requests) == 2


async def test_a_read_is_refused_twice_at_most(upstream, issuer):
    upstream.reply = lambda request: Reply(401, request.headers["Authorization"])
    result = await tool_of(upstream, issuer).execute()
    assert result.output.startswith("HTTP 401: Bearer ***")
    assert tokens(upstream) == ["token-1", "token-2"]


async def test_a_refused_write_is_not_repeated_but_the_next_has_a_new_token(upstream, issuer):
    upstream.reply = refusing("token-1")
    tool = tool_of(upstream, issuer, "POST")
    assert "The next call will fetch a new one" in (await tool.execute()).output
    await sent(upstream, tool)
    assert tokens(upstream) == ["token-1", "token-2"]


async def test_a_given_token_is_used_until_it_is_refused(upstream, issuer, monkeypatch):
    monkeypatch.setenv("API", "given")
    tool = tool_of(upstream, issuer)
    await sent(upstream, tool)
    upstream.reply = refusing("given")
    await tool.execute()
    assert tokens(upstream) == ["given", "given", "token-1"]


async def test_all_tools_follow_a_rotating_refresh_token(upstream, issuer, monkeypatch):
    monkeypatch.setenv("API_REFRESH_TOKEN", "refresh-0")
    issuer.extra = {"expires_in": 0}
    for scope in ("read", "write"):
        tool = tool_of(upstream, issuer, scopes=[scope], refresh_url=issuer.url + "/renew")
        await sent(upstream, tool)
    assert [(request.path, dict(request.form)) for request in issuer.requests] == [
        ("/renew", {"grant_type": "refresh_token", "refresh_token": f"refresh-{n}"}) for n in (0, 1)
    ]


async def test_a_fetch_outlives_a_caller_that_gives_up(upstream, issuer):
    released = threading.Event()
    issuer.reply = lambda request: released.wait(30) and issuer.issue(request)
    tool = tool_of(upstream, issuer)
    result = await tool.execute({}, ToolContext(timeout=0.05))
    assert result.output == "No access token could be fetched within 0.05 s."
    released.set()
    await sent(upstream, tool)
    assert len(issuer.requests) == 1


async def test_the_secret_goes_in_the_form_where_the_header_is_refused(upstream, issuer):
    issuer.extra = {"expires_in": 0}
    issuer.reply = lambda r: Reply(401) if "Authorization" in r.headers else issuer.issue(r)
    tool = tool_of(upstream, issuer)
    await sent(upstream, tool)
    await sent(upstream, tool)
    secrets = [dict(request.form).get("client_secret") for request in issuer.requests]
    assert secrets == [None, "open sesame", "open sesame"]


async def test_callers_do_not_share_tokens(upstream, issuer):
    tool = tool_of(upstream, issuer)
    first, second = ({"API_REFRESH_TOKEN": uuid.uuid4().hex} for _ in range(2))
    for credentials in (first, second, first):
        await sent(upstream, tool, {}, ToolContext(credentials=credentials))
    assert tokens(upstream) == ["token-1", "token-2", "token-1"]


async def test_the_token_url_may_be_relative_or_overridden(issuer, monkeypatch):
    auth = OAuth2("API", token_url="oauth/token", scopes=["read"])
    tool = declare("GET", BaseUrl(issuer.url + "/v1?region=eu") + "/x", auth=auth)
    await tool.execute()
    monkeypatch.setenv("API_TOKEN_URL", issuer.url + "/other")
    monkeypatch.setenv("API_SCOPES", "all")
    await tool.execute()
    fetches = [(r.target, dict(r.form)["scope"]) for r in issuer.requests if r.method == "POST"]
    assert fetches == [("/v1/oauth/token", "read"), ("/other", "all")]


async def test_a_missing_token_url_names_its_variable(upstream):
    result = await refused(upstream, declare("GET", upstream.url, auth=OAuth2("API")))
    assert result.output == "Set API_TOKEN_URL to the URL that issues tokens."


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (
            Reply(400, '{"error":"invalid_client","error_description":"open sesame?"}'),
            "client ***?",
        ),
        (Reply(200, "<html>open sesame"), "HTTP 200 with no access token."),
        (Reply(500, "[]"), "HTTP 500 with no access token."),
    ],
)
async def test_a_failed_fetch_sends_nothing_and_shows_no_secret(upstream, issuer, reply, reason):
    issuer.reply = reply
    result = await refused(upstream, tool_of(upstream, issuer, "POST"))
    assert result.output.startswith("No access token could be fetched.")
    assert result.output.endswith(reason)


async def test_an_unreachable_or_silent_issuer_leaves_a_write_unsent(upstream):
    async with scripted(Peer.hang) as silent:
        with closed_port() as host:
            for url in (f"http://{host}", silent.url):
                tool = declare("POST", upstream.url, auth=OAuth2("API", token_url=url), timeout=0.1)
                assert "No access token" in (await refused(upstream, tool)).output


def test_a_preview_fetches_nothing(upstream, issuer):
    preview = tool_of(upstream, issuer).preview({}, ToolContext())
    assert preview.endswith("Authorization: Bearer ***")
    assert issuer.requests == []
