import uuid

import pytest

from tests.support.documents import TEXT, build, document, fields, operation, run, save
from tests.support.issuer import answer
from tests.support.upstream import Reply
from toolnexus_gen import GenerationError

BEARER = {"type": "http", "scheme": "bearer"}
COOKIE = {"type": "apiKey", "in": "cookie", "name": "sid"}
BODY = fields("email", "password", email=TEXT, password=TEXT, remember=TEXT)


def api(login=None, **schemes):
    post = login or operation("sign_in", body=BODY, security=[])
    paths = {"/login": {"post": post}, "/me": {"get": operation("me")}}
    security = [{name: []} for name in schemes]
    return document(paths, components={"securitySchemes": schemes}, security=security)


@pytest.fixture
def user(monkeypatch):
    def set_for(scheme):
        monkeypatch.setenv(f"SHOP_TOOLS_AUTH_{scheme}_USERNAME", "ada")
        monkeypatch.setenv(f"SHOP_TOOLS_AUTH_{scheme}_PASSWORD", password := uuid.uuid4().hex)
        return password

    return set_for


def test_the_table_makes_the_endpoint_no_tool_and_signs_the_others_in(upstream, user):
    save("api.json", api(jwt=BEARER))
    settings = f'spec = "api.json"\noutput = "shop_tools"\nbase_url = "{upstream.url}"\n'
    save("toolnexus.toml", settings + '[login]\noperation = "POST /login"\ntoken = "token"\n')
    summary = run().stderr
    assert "Wrote 1 tool" in summary and "SHOP_TOOLS_AUTH_JWT_PASSWORD" in summary
    assert run("--check").exit_code == 0
    password, upstream.reply = user("JWT"), answer(token="a-session")
    assert run("call", "shop_tools", "me").exit_code == 0
    login, call = upstream.requests
    assert (login.path, login.json) == ("/login", {"email": "ada", "password": password})
    assert call.headers["Authorization"] == "Bearer a-session"


@pytest.mark.parametrize(("schemes", "name"), [({}, "LOGIN"), ({"c": COOKIE, "b": BEARER}, "C")])
def test_a_forms_cookie_is_kept_with_or_without_a_scheme(upstream, user, schemes, name):
    form = operation("sign_in", body=BODY, media="application/x-www-form-urlencoded")
    package = build(api(form, **schemes), base_url=upstream.url, login={"operation": "sign_in"})
    password, upstream.reply = user(name), Reply(headers={"Set-Cookie": "sid=abc; Path=/"})
    package.call()
    assert upstream.requests[0].form == [("email", "ada"), ("password", password)]
    assert upstream.last.headers["Cookie"] == "sid=abc"


def test_an_endpoint_that_takes_basic_needs_no_fields(upstream, user):
    source = api(operation("sign_in", security=[{"b": []}]), t=BEARER)
    source["components"]["securitySchemes"]["b"] = {"type": "http", "scheme": "basic"}
    package = build(source, base_url=upstream.url, login={"url": "/login", "token": "token"})
    user("T")
    upstream.reply = answer(token="a-session")
    package.call()
    assert [r.headers["Authorization"].split()[0] for r in upstream.requests] == ["Basic", "Bearer"]


def test_an_endpoint_that_the_document_lacks_takes_what_it_is_told(upstream, monkeypatch):
    login = {"url": "/v0/auth", "token": "a.b", "header": "X-Auth", "expired": [403]}
    login["fields"] = {"auth": {"key": "${SHOP_KEY}"}}
    package = build(api(), base_url=upstream.url, login=login)
    monkeypatch.setenv("SHOP_KEY", key := uuid.uuid4().hex)
    upstream.reply = answer(a={"b": "a-session"})
    package.call(name="me")
    assert upstream.requests[0].json == {"auth": {"key": key}}
    assert upstream.last.headers["X-Auth"] == "a-session"


def test_without_the_table_the_summary_says_that_no_session_is_kept():
    assert any('operation = "sign_in"' in note for note in build(api()).report.notes)


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({"operation": None}, "either `operation`"),
        ({"operation": "sign_on"}, "Did you mean"),
        ({"operation": "me"}, "needs `fields`"),
        ({"operation": None, "url": "login", "basic": True}, "a path"),
        ({"scheme": None}, "which it is for: a, b"),
        ({"scheme": "other"}, "It has a, b"),
        ({"token": None}, "needs `token`"),
        ({"token": "a["}, "cannot be used"),
        ({"tokn": "a"}, "unknown key 'tokn' in login. Did you mean"),
        ({"header": "X", "query": "y"}, "only one of"),
        ({"header": "X Y"}, "no header's name"),
        ({"fields": {"user": {"password": "hunter2"}}}, "would be committed"),
        ({"headers": ["X-Api-Key: hunter2"]}, "would be committed"),
    ],
)
def test_a_table_that_cannot_work_is_refused(changes, advice):
    login = {"operation": "sign_in", "token": "token", "scheme": "a"} | changes
    with pytest.raises(GenerationError, match=advice) as caught:
        build(api(a=BEARER, b=BEARER), login=login)
    assert "hunter2" not in str(caught.value)
