import pytest

from tests.support.declaring import declare
from tests.support.sockets import scripted
from tests.support.upstream import Reply
from toolnexus_runtime import AllOf, ApiKey, BaseUrl, Bearer

pytestmark = pytest.mark.anyio

EVERYWHERE = AllOf(
    Bearer("KEY"), *(ApiKey("KEY", **{p: "k"}) for p in ("header", "query", "cookie"))
)


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("KEY", "open/sesame")


def moved(status, location, then=None):
    def reply(request):
        if request.path == "/old":
            return Reply(status, "", {"Location": location})
        return then or Reply(200, "arrived")

    return reply


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
async def test_a_read_follows_within_the_origin_with_its_credentials(upstream, status):
    upstream.reply = moved(status, "new/a%2Fb c?x=%26#top")
    result = await declare("GET", upstream.url + "/old", auth=Bearer("KEY")).execute()
    assert result.output == "arrived"
    assert upstream.last.target == "/new/a%2Fb%20c?x=%26"
    assert upstream.last.headers["Authorization"] == "Bearer open/sesame"


async def test_no_credential_follows_to_another_origin(upstream, other):
    upstream.reply = lambda request: Reply(302, "", {"Location": other.url + request.target})
    tool = declare("GET", upstream.url, auth=EVERYWHERE, headers={"X": "${KEY}"}, accept="text/csv")
    assert not (await tool.execute({"page": 2})).is_error
    assert other.last.target == "/?page=2"
    assert "sesame" not in str(other.last.headers)
    assert other.last.headers["Accept"] == "text/csv"


async def test_a_secret_in_the_path_stops_a_redirect_to_another_origin(upstream, other):
    upstream.reply = lambda request: Reply(301, "", {"Location": other.url + request.target})
    result = await declare("GET", BaseUrl(upstream.url + "/${KEY}")).execute()
    assert result.metadata == {"status": 301, "headers": {"location": other.url + "/***"}}
    assert other.requests == []


async def test_credentials_do_not_come_back_through_another_origin(upstream, other):
    upstream.reply = moved(302, other.url + "/old", Reply(401, "who?"))
    other.reply = moved(302, upstream.url + "/admin")
    result = await declare("GET", upstream.url + "/old", auth=Bearer("KEY")).execute()
    assert (upstream.last.path, upstream.last.headers["Authorization"]) == ("/admin", None)
    assert "credentials do not follow" in result.output


@pytest.mark.parametrize("status", [301, 302, 307, 308])
@pytest.mark.parametrize("method", ["POST", "DELETE"])
async def test_a_redirect_never_repeats_a_write(upstream, method, status):
    upstream.reply = moved(status, "/new")
    result = await declare(method, upstream.url + "/old").execute({"a": 1})
    assert result.metadata == {"status": status, "headers": {"location": "/new"}}
    assert len(upstream.requests) == 1
    assert ("may have carried out" in "".join(result.notes)) == (status < 303)


async def test_see_other_fetches_a_writes_result(upstream):
    upstream.reply = moved(303, "/new")
    assert (await declare("POST", upstream.url + "/old").execute({"a": 1})).output == "arrived"
    last = upstream.last
    assert (last.method, last.body, last.headers["Content-Type"]) == ("GET", b"", None)


async def test_an_error_after_see_other_does_not_pass_for_a_failed_write(upstream):
    upstream.reply = moved(303, "/new", Reply(404))
    result = await declare("POST", upstream.url + "/old").execute()
    assert result.notes[0].startswith("The API took the request.")


@pytest.mark.parametrize("location", ["", "file:///x", "http://[", "http://host.test:x/"])
async def test_an_unusable_location_is_reported_as_it_came(upstream, location):
    upstream.reply = moved(302, location)
    assert (await declare("GET", upstream.url + "/old").execute()).output == "HTTP 302: "


async def test_a_loop_ends(upstream):
    upstream.reply = moved(302, "/old")
    result = await declare("GET", upstream.url + "/old").execute()
    assert result.output == "The API redirected more than 10 times."


async def test_no_cookie_survives_a_call(upstream):
    upstream.reply = Reply(200, "", {"Set-Cookie": "sid=1"})
    # A cookie jar would ignore the cookies of a bare IP address anyway.
    tool = declare("GET", upstream.url.replace("127.0.0.1", "localhost"))
    await tool.execute()
    await tool.execute()
    assert [request.headers["Cookie"] for request in upstream.requests] == [None, None]


@pytest.mark.parametrize("status", [307, 308])
@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE"])
@pytest.mark.parametrize(("own", "other"), [("/a%3Ab", "/a:b/"), ("/old/", "/old")])
async def test_a_write_follows_when_only_a_final_slash_differs(
    upstream, method, status, own, other
):
    turned_away = Reply(status, "", {"Location": f"{upstream.url}{other}?q=a+b"})
    upstream.reply = lambda request: turned_away if request.path == own else Reply(201, "made")
    tool = declare(method, upstream.url + own, query=["q"], auth=Bearer("KEY"))
    assert (await tool.execute({"q": "a b", "n": 1})).output == "made"
    first, second = upstream.requests
    assert (second.method, second.json, second.raw_query) == (method, {"n": 1}, "q=a%20b")
    assert second.path.rstrip("/") == own.rstrip("/") and second.path != own
    assert second.headers.items() == first.headers.items()


@pytest.mark.parametrize(
    ("status", "location"),
    [
        *((307, path) for path in ("/old?q=1", "/old//?q=1", "/Old/?q=1", "/old%2F?q=1")),
        *((308, path) for path in ("/old/", "/old/?q=2", "/old/?q=1&all=1", "{other}/old/?q=1")),
        *((status, "/old/?q=1") for status in (301, 302)),
    ],
)
async def test_a_write_follows_nowhere_else(upstream, other, status, location):
    upstream.reply = moved(status, location.format(other=other.url))
    result = await declare("POST", upstream.url + "/old", query=["q"]).execute({"q": 1})
    assert (result.metadata["status"], len(upstream.requests), other.requests) == (status, 1, [])
    assert ("did not carry out" in result.notes[0]) == (status > 303)


async def test_a_write_changes_its_slash_only_once(upstream):
    upstream.reply = moved(307, "/old/", Reply(307, "", {"Location": "/old"}))
    result = await declare("POST", upstream.url + "/old").execute()
    assert (result.metadata["status"], len(upstream.requests)) == (307, 2)


async def test_a_refusal_after_the_slash_is_the_writes_own(upstream):
    upstream.reply = moved(307, "/old/", Reply(422))
    result = await declare("POST", upstream.url + "/old").execute()
    assert (result.declined, result.outcome_unknown, result.notes) == (True, False, [])


async def test_a_refusal_after_the_slash_and_see_other_is_not(upstream):
    replies = {"/old": (307, "/old/"), "/old/": (303, "/made"), "/made": (404, "")}
    upstream.reply = lambda got: Reply(replies[got.path][0], "", {"Location": replies[got.path][1]})
    result = await declare("POST", upstream.url + "/old").execute()
    assert [request.method for request in upstream.requests] == ["POST", "POST", "GET"]
    assert not result.declined and result.notes[0].startswith("The API took the request.")


@pytest.mark.parametrize("arrives", [True, False])
async def test_a_failure_after_the_slash_says_whether_the_write_may_have_run(arrives):
    async def script(peer):
        if len(peer.server.heads) > 1:
            return await peer.reset()
        if not arrives:
            peer.server.stop_listening()
        await peer.begin("Location: /old/", "Connection: close", status=307)

    async with scripted(script) as server:
        result = await declare("PUT", server.url + "/old").execute({"a": 1})
    assert (result.is_error, result.sent, result.outcome_unknown) == (True, arrives, arrives)
    assert len(server.heads) == 1 + arrives


@pytest.mark.parametrize("status", [301, 302, 307, 308])
@pytest.mark.parametrize(("method", "args"), [("QUERY", {"wood": "oak"}), ("OPTIONS", {})])
async def test_query_and_options_follow_as_reads(upstream, other, method, args, status):
    for location, server in (("/new", upstream), (other.url + "/new", other)):
        upstream.reply = moved(status, location)
        tool = declare(method, upstream.url + "/old", auth=Bearer("KEY"))
        assert not (await tool.execute(args)).is_error
        last = server.last
        assert (last.method, last.path, last.json if last.body else {}) == (method, "/new", args)
        assert ("Content-Type" in last.headers) == bool(args)
        assert ("Authorization" in last.headers) == (server is upstream)


async def test_a_query_with_a_credential_in_its_body_stays_at_its_origin(upstream, other):
    upstream.reply = moved(307, other.url)
    tool = declare("QUERY", upstream.url + "/old", body="form", auth=ApiKey("KEY", field="key"))
    assert ((await tool.execute()).metadata["status"], other.requests) == (307, [])
