import pytest

from tests.support.declaring import declare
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
