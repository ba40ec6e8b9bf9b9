import json
import uuid

import pytest

from tests.support.declaring import declare
from tests.support.issuer import answer
from tests.support.upstream import Reply
from toolnexus_runtime import BaseUrl, Session, ToolContext

pytestmark = pytest.mark.anyio

FIELDS = {"user": "${API_USERNAME}", "secret": "${API_PASSWORD}", "remember": True}


@pytest.fixture(autouse=True)
def password(monkeypatch):
    # Sessions are kept for the whole process, and a later test may get the same port.
    monkeypatch.setenv("API_USERNAME", "ada")
    monkeypatch.setenv("API_PASSWORD", value := f'"&{uuid.uuid4().hex}')
    return value


def tool_of(upstream, login, method="GET", api=Reply, **options):
    """`login` gets the number of the attempt, and `api` the request."""

    def reply(request):
        if request.path == "/v1/login":
            return login(len(logins(upstream)))
        return Reply() if api is Reply else api(request)

    upstream.reply = reply
    auth = Session("API", **{"url": "/login", "fields": FIELDS} | options)
    return declare(method, BaseUrl(upstream.url + "/v1") + "/me", auth=auth)


def logins(upstream):
    return [request for request in upstream.requests if request.path == "/v1/login"]


def numbered(attempt):
    return answer(data={"jwt": f"session-{attempt}"})


async def test_a_token_from_the_reply_is_kept_and_masked(upstream, password):
    echo = lambda request: answer(seen=request.headers["Authorization"])
    tool = tool_of(upstream, numbered, api=echo, token="data.jwt")
    results = [(await tool.execute()).redacted() for _ in range(2)]
    [login] = logins(upstream)
    assert login.json == {"user": "ada", "secret": password, "remember": True}
    assert upstream.last.headers["Authorization"] == "Bearer session-1"
    assert [json.loads(result.output) for result in results] == [{"seen": "Bearer ***"}] * 2


@pytest.mark.parametrize(
    ("options", "where", "sent"),
    [
        ({"header": "X-Auth"}, lambda r: r.headers["X-Auth"], "a/b"),
        ({"prefix": "Token "}, lambda r: r.headers["Authorization"], "Token a/b"),
        ({"query": "sid"}, lambda r: r.raw_query, "sid=a%2Fb"),
        ({"cookie": "sid"}, lambda r: r.headers["Cookie"], "sid=a/b"),
    ],
)
async def test_a_token_from_a_header_goes_where_it_is_told(upstream, options, where, sent):
    login = Reply(204, "", {"X-Token": "a/b"})
    await tool_of(upstream, lambda _: login, token="header:X-Token", **options).execute()
    assert where(upstream.last) == sent


async def test_a_forms_cookies_come_from_its_redirect(upstream, password):
    # Two spellings, since a dict has each name once.
    headers = {
        "Location": "/v1/home",
        "Set-Cookie": "sid=abc123; HttpOnly",
        "set-cookie": "csrf=x9",
    }
    options = {"form": True, "csrf_cookie": "csrf", "csrf_header": "X-CSRF"}
    await tool_of(upstream, lambda _: Reply(303, "", headers), "POST", **options).execute()
    login, call = upstream.requests
    assert ("secret", password) in login.form
    assert (call.headers["Cookie"], call.headers["X-CSRF"]) == ("sid=abc123; csrf=x9", "x9")


@pytest.mark.parametrize("ended", [Reply(401), Reply(302, "", {"Location": "/sign-in"})])
async def test_a_session_that_has_ended_is_made_anew_and_no_write_is_repeated(upstream, ended):
    def api(request):
        if request.path == "/sign-in":
            return Reply(200, "<html>", {"Content-Type": "text/html"})
        return ended if request.headers["Authorization"][-1] in refused else Reply()

    refused = "1"
    assert (await tool_of(upstream, numbered, api=api, token="data.jwt").execute()).output == "{}"
    refused, write = "12", tool_of(upstream, numbered, "POST", api, token="data.jwt")
    assert [(await write.execute()).is_error for _ in range(2)] == [True, False]
    writes = [r for r in upstream.requests if (r.method, r.path) == ("POST", "/v1/me")]
    assert [request.headers["Authorization"][-1] for request in writes] == ["2", "3"]


async def test_a_wrong_password_is_explained_masked_and_tried_once(upstream, password):
    tool = tool_of(upstream, lambda _: answer(401, detail=f"No {password} here."), token="token")
    for _ in range(3):
        output = (await tool.execute()).output
        assert "Check API_USERNAME and API_PASSWORD" in output and "No *** here." in output
    assert len(upstream.requests) == 1


async def test_a_given_session_and_a_preview_sign_nobody_in(upstream, monkeypatch):
    tool = tool_of(upstream, numbered, token="data.jwt")
    assert tool.preview({}, ToolContext()).endswith("Authorization: Bearer ***")
    monkeypatch.setenv("API", "by-hand")
    await tool.execute()
    assert [request.headers["Authorization"] for request in upstream.requests] == ["Bearer by-hand"]
