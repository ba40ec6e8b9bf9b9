import json
import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.apps import CALLERS
from tests.support.serving import AGENT, REVIEWER, Caller
from tests.support.shop import park_over_rest
from tests.support.upstream import Reply
from toolnexus_runtime.server import APPROVER_SCOPE, JwtVerifier, Principal, bearer_auth

ISSUER, AUDIENCE = "https://login.example.com", "https://tools.example.com/mcp"
METADATA = "/.well-known/oauth-protected-resource/mcp"
KEY, OTHER_KEY = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))


def token(key=KEY, kid="one", algorithm="ES256", **changes):
    claims = {"iss": ISSUER, "aud": AUDIENCE, "sub": "ada", "exp": time.time() + 600}
    claims = {k: v for k, v in (claims | {"scope": "tools"} | changes).items() if v is not None}
    return jwt.encode(claims, key, algorithm, {"kid": kid})


@pytest.fixture
def oauth_site(serve_app, upstream):
    public_key = jwt.algorithms.ECAlgorithm.to_jwk(KEY.public_key(), as_dict=True)
    upstream.reply = Reply(body=json.dumps({"keys": [{**public_key, "kid": "one"}]}))
    verifier = JwtVerifier(
        jwks_url=upstream.url, issuer=ISSUER, audience=AUDIENCE, scopes=["tools"]
    )
    return serve_app(authenticate=bearer_auth(CALLERS, verifier))


def test_a_jwts_subject_is_the_caller_and_its_scopes_count(oauth_site, shop, upstream):
    approval_id = park_over_rest(Caller(oauth_site.port, token()), shop.order())
    assert oauth_site.reviewer.get(f"/approvals/{approval_id}").json["caller"] == "ada"
    scope = f"tools {APPROVER_SCOPE}"
    assert Caller(oauth_site.port, token(scope=scope)).decide(approval_id).status == 403
    assert Caller(oauth_site.port, token(sub="bo", scope=scope)).decide(approval_id).status == 200
    assert len(upstream.requests) == 1


def test_a_jwt_that_is_wrong_in_any_way_is_refused(oauth_site):
    wrong = [
        token(aud="https://another.example"),
        token(iss="https://another.example"),
        token(exp=time.time() - 600),
        token(nbf=time.time() + 600),
        token(exp=None),
        token(sub=None),
        token(sub=""),
        token(sub="reviewer"),
        token(key=OTHER_KEY),
        token(kid="two"),
        token(key=None, algorithm="none"),
        token(key="k" * 32, algorithm="HS256"),
        "a.b.c",
    ]
    for number, text in enumerate(wrong):
        answer = Caller(oauth_site.port, text).get("/tools")
        assert answer.problem == (401, "unauthorized"), number
        assert 'error="invalid_token"' in answer.headers["WWW-Authenticate"]


def test_a_missing_scope_is_a_403_that_names_it(oauth_site):
    answer = Caller(oauth_site.port, token(scope="email")).mcp("tools/list")
    assert answer.problem == (403, "forbidden")
    assert 'error="insufficient_scope"' in answer.headers["WWW-Authenticate"]
    assert 'scope="tools"' in answer.headers["WWW-Authenticate"]


def test_a_401_leads_to_the_metadata(oauth_site):
    challenge = oauth_site.nobody.mcp("tools/list").headers["WWW-Authenticate"]
    assert f'resource_metadata="https://tools.example.com{METADATA}"' in challenge
    for path in (METADATA, METADATA.removesuffix("/mcp")):
        metadata = oauth_site.nobody.get(path).json
        assert (metadata["resource"], metadata["authorization_servers"]) == (AUDIENCE, [ISSUER])


@pytest.mark.parametrize("reply", [Reply(500), Reply(body="<html>")])
def test_without_the_keys_a_jwt_gets_503_and_the_table_still_works(oauth_site, upstream, reply):
    upstream.reply = reply
    assert Caller(oauth_site.port, token()).get("/tools").problem == (503, "verifier-unavailable")
    assert oauth_site.agent.get("/tools").status == 200


def test_keys_are_not_fetched_in_the_clear():
    with pytest.raises(ValueError, match="https://"):
        JwtVerifier(jwks_url="http://login.example.com/keys", issuer=ISSUER, audience=AUDIENCE)


def test_an_async_verifier_stands_in_for_the_table(serve_app, shop):
    known = {"agent": CALLERS[AGENT]}

    async def verify(text):
        return CALLERS[text] if text in (AGENT, REVIEWER) else None

    async def lookup(name):
        return known.get(name)

    site, order = serve_app(authenticate=bearer_auth(verify, lookup=lookup)), shop.order()
    assert site.other.get("/tools").status == 401
    first, second = (park_over_rest(site.agent, order) for _ in range(2))
    assert site.reviewer.decide(first).status == 200
    known.clear()
    assert site.reviewer.decide(second).problem == (409, "approval-stale")
    assert len(shop.hits(order)) == 1


@pytest.mark.parametrize(
    "table",
    [{}, {"": Principal("a")}, {"one": Principal("a"), "two": Principal("a", {APPROVER_SCOPE})}],
)
def test_an_unsafe_table_is_refused(table):
    with pytest.raises(ValueError, match="empty|different rights"):
        bearer_auth(table)


def test_a_caller_may_have_two_tokens_while_it_changes_over(serve_app, shop):
    site = serve_app(callers=CALLERS | {"newer": CALLERS[AGENT]})
    approval_id = park_over_rest(site.agent, shop.order())
    assert Caller(site.port, "newer").get(f"/approvals/{approval_id}").status == 200
