import json
import re
import time
from urllib.parse import urlsplit

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from starlette.applications import Starlette

from tests.support.apps import running
from tests.support.serving import Caller
from tests.support.shop_tools import registry
from tests.support.upstream import Reply
from toolnexus_runtime.errors import Refusal
from toolnexus_runtime.server import JwtVerifier, bearer_auth, create_app
from toolnexus_runtime.server.auth import signing_keys

pytestmark = pytest.mark.anyio

ISSUER, AUDIENCE = "https://login.example.com", "https://tools.example.com/agent/mcp"
KEY, OTHER_KEY = (rsa.generate_private_key(65537, 2048) for _ in range(2))


def published(key=KEY, **more):
    return jwt.algorithms.RSAAlgorithm.to_jwk(key.public_key(), as_dict=True) | more


def token(key=KEY, algorithm="RS256", kid=None, **claims):
    usual = {"iss": ISSUER, "aud": AUDIENCE, "sub": "ada", "exp": time.time() + 600}
    return jwt.encode(usual | claims, key, algorithm, {"kid": kid} if kid else {})


@pytest.fixture
def verifier(upstream):
    def make(*keys, **options):
        upstream.reply = Reply(body=json.dumps({"keys": keys or [published()]}))
        return JwtVerifier(jwks_url=upstream.url, issuer=ISSUER, audience=AUDIENCE, **options)

    return make


@pytest.mark.parametrize(
    ("keys", "signed", "is_good"),
    [
        ([published()], {}, True),
        ([published()], {"kid": "one"}, True),
        ([published(OTHER_KEY, kid="a"), {"kty": "RSA"}, published(kid="b")], {}, True),
        ([published(kid="one")], {"kid": "one", "algorithm": "PS256"}, True),
        ([published(alg="RS256")], {"algorithm": "PS256"}, False),
        ([published(use="enc"), published(OTHER_KEY)], {}, False),
        ([published(kid="a"), published(OTHER_KEY, kid="b")], {"kid": "b"}, False),
    ],
)
async def test_a_key_fits_unless_it_says_otherwise(verifier, keys, signed, is_good):
    assert bool(await verifier(*keys)(token(**signed))) == is_good


async def test_a_new_key_is_fetched_but_not_for_every_stranger(verifier, upstream, monkeypatch):
    verify = verifier()
    assert [await verify(token(OTHER_KEY, kid=str(n))) for n in range(5)] == [None] * 5
    assert len(upstream.requests) == 1
    monkeypatch.setattr(signing_keys, "_SECONDS_BETWEEN_FETCHES", 0)
    upstream.reply = Reply(body=json.dumps({"keys": [published(OTHER_KEY)]}))
    assert await verify(token(OTHER_KEY))


@pytest.mark.parametrize(
    ("required", "claims", "is_good"),
    [
        ("api://app/use", {"scp": "other use"}, True),
        ("api://app/use", {"roles": ["use"]}, True),
        ("api://app/.default", {"roles": ["any"]}, True),
        ("Tools.Call", {"roles": ["Tools.Call"], "scp": "other"}, True),
        ("api://app/.default", {}, False),
        ("api://app/use", {"scp": "user", "roles": 7}, False),
        ("admin/use", {"scp": "use"}, False),
    ],
)
async def test_entras_scopes_and_roles_are_matched(verifier, required, claims, is_good):
    verify = verifier(scopes=[required])
    assert verify.metadata()["scopes_supported"] == [required]
    if is_good:
        assert await verify(token(**claims))
    else:
        with pytest.raises(Refusal, match="lacks the scope"):
            await verify(token(**claims))


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"iss": f"{ISSUER}/"}, f"iss is '{ISSUER}/', and --jwt-issuer is '{ISSUER}'"),
        ({"aud": "api://app"}, "aud is 'api://app', and --jwt-audience"),
        ({"key": OTHER_KEY}, "(--jwks-url) verifies it"),
    ],
)
async def test_a_wrong_setting_is_logged_once_without_the_token(verifier, caplog, wrong, cause):
    verify = verifier()
    assert [await verify(token(**wrong)) for _ in range(3)] == [None] * 3
    assert caplog.text.count(cause) == 1 and "eyJ" not in caplog.text


@pytest.mark.parametrize(
    ("body", "cause"),
    [({"jwks_uri": f"{ISSUER}/keys"}, f"are at '{ISSUER}/keys'"), ({"keys": []}, "no public key")],
)
async def test_an_address_without_keys_is_the_servers_fault(
    verifier, upstream, caplog, body, cause
):
    verify, upstream.reply = verifier(), Reply(body=json.dumps(body))
    with pytest.raises(Refusal, match="cannot be verified"):
        await verify(token())
    assert cause in caplog.text


def test_a_mounted_apps_401_names_metadata_that_it_serves(verifier):
    outer, app = Starlette(), create_app(registry, authenticate=bearer_auth(verifier()))
    outer.mount("/agent", app)
    outer.add_route(at_root := "/.well-known/oauth-protected-resource/agent/mcp", app)
    with running(outer, "/agent") as site:
        challenge = site.nobody.mcp("tools/list").headers["WWW-Authenticate"]
        named = urlsplit(re.search('resource_metadata="(.*?)"', challenge)[1])
        assert named.netloc == "tools.example.com"
        for path in (named.path, at_root):
            assert Caller(site.port).get(path).json["resource"] == AUDIENCE
