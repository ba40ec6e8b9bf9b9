import asyncio
import json
import subprocess

import jwt
import pytest
import trustme
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from tests.support.declaring import declare
from tests.support.issuer import CLIENT_SECRET, GRANT, PASSWORD, Issuer, answer
from tests.support.serving import QUICK_PYTHON, environment
from tests.support.upstream import Reply
from toolnexus_runtime import ApiKey, Basic, Bearer, OAuth2, ToolContext
from toolnexus_runtime.http.auth import passwords
from toolnexus_runtime.testing import MockApi

pytestmark = pytest.mark.anyio

RSA = rsa.generate_private_key(65537, 2048)


@pytest.fixture
def issuer():
    with Issuer() as server:
        yield server


@pytest.fixture
def env(monkeypatch, issuer):
    """Sets the variables API_..., beside a client id that no other test has."""

    def set_all(**values):
        for name, value in values.items():
            monkeypatch.setenv(f"API_{name}", str(value))

    set_all(CLIENT_ID=issuer.client_id)
    return set_all


def me(issuer, auth=None, **options):
    auth = auth or OAuth2("API", token_url="/token")
    return declare("GET", issuer.url + "/api/me", auth=auth, **options)


async def user_of(tool):
    result = await tool.execute()
    assert not result.is_error, result.output
    return json.loads(result.output)["user"]


def pem(key):
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    ).decode()


async def test_a_password_is_exchanged_once(issuer, env):
    env(USERNAME="ada", PASSWORD=PASSWORD)
    assert await asyncio.gather(*(user_of(me(issuer)) for _ in range(10))) == ["ada"] * 10
    assert len(issuer.forms("password")) == 1


async def test_a_wrong_password_is_tried_once_whatever_the_scopes(issuer, env):
    env(USERNAME="ada", PASSWORD="wrong horse 41", CLIENT_SECRET=CLIENT_SECRET)
    scheme = OAuth2("API", token_url="/token")
    tools = [me(issuer, scheme.needing(f"scope-{n % 3}")) for n in range(9)]
    results = [*await asyncio.gather(*(tool.execute() for tool in tools)), await tools[0].execute()]
    for result in results:
        assert "Check API_USERNAME and API_PASSWORD" in result.output
        assert "invalid_grant That does not work." in result.output
        assert "horse" not in result.output and not result.sent
    assert len(issuer.requests) == 1
    env(PASSWORD=PASSWORD)
    assert await user_of(tools[0]) == "ada"


async def test_a_refused_password_is_tried_again_after_its_pause(issuer, env, monkeypatch):
    monkeypatch.setattr(passwords, "_FIRST_PAUSE_SECONDS", 0)
    env(USERNAME="ada", PASSWORD=PASSWORD)
    issuer.reply = answer(400, error="invalid_grant")
    assert (await me(issuer).execute()).is_error
    issuer.reply = issuer.answer
    assert await user_of(me(issuer)) == "ada"


async def test_an_issuer_that_was_down_costs_a_password_no_pause(issuer, env):
    env(USERNAME="ada", PASSWORD=PASSWORD)
    issuer.reply = Reply(503)
    assert (await me(issuer).execute()).is_error
    issuer.reply = issuer.answer
    assert await user_of(me(issuer)) == "ada"


async def test_a_token_request_takes_further_fields(issuer, env):
    env(CLIENT_SECRET=CLIENT_SECRET, AUDIENCE="https://api/", RESOURCE="urn:a urn:b")
    env(TOKEN_FIELDS="organization=org%201")
    await user_of(me(issuer))
    assert issuer.requests[0].form == [
        ("grant_type", "client_credentials"),
        ("audience", "https://api/"),
        ("resource", "urn:a"),
        ("resource", "urn:b"),
        ("organization", "org 1"),
    ]


async def test_a_client_that_may_only_read_can_read_and_is_told_why_it_cannot_write(issuer, env):
    env(CLIENT_SECRET=CLIENT_SECRET)
    issuer.scopes, scheme = {"read"}, OAuth2("API", token_url="/token", scopes=["read", "write"])
    await user_of(me(issuer, scheme.needing("read")))
    refusal = (await me(issuer, scheme.needing("write")).execute()).output
    assert "Set API_SCOPES" in refusal and refusal.endswith("invalid_scope")
    assert [form["scope"] for form in issuer.forms()] == ["read", "write"]


async def test_a_first_refusal_of_the_scopes_is_not_hidden_by_a_second_attempt(issuer, env):
    env(CLIENT_SECRET=CLIENT_SECRET, SCOPES="all")
    issuer.scopes = set()
    assert (await me(issuer).execute()).output.endswith("invalid_scope")
    assert len(issuer.requests) == 1


@pytest.mark.parametrize("is_declared", [True, False])
async def test_discovery_finds_the_token_url(issuer, env, is_declared):
    env(CLIENT_SECRET=CLIENT_SECRET, ISSUER="" if is_declared else issuer.url)
    declared = OAuth2("API", discovery_url="/.well-known/openid-configuration")
    assert await user_of(me(issuer, declared if is_declared else Bearer("API"))) == "the client"


async def test_an_issuer_without_metadata_names_what_to_set(issuer, env, upstream):
    env(CLIENT_SECRET=CLIENT_SECRET, ISSUER=upstream.url)
    upstream.reply = Reply(404)
    assert (
        "Set API_ISSUER to the issuer's URL, or API_TOKEN_URL"
        in (await me(issuer).execute()).output
    )


async def test_a_header_that_was_given_by_hand_gets_fetched_tokens_too(issuer, env):
    env(CLIENT_SECRET=CLIENT_SECRET, TOKEN_URL=issuer.url + "/token")
    tool = declare("GET", issuer.url + "/api/me", headers={"Authorization": "Bearer ${API}"})
    assert await user_of(tool) == "the client"
    assert tool.preview({}, ToolContext()).endswith("Authorization: Bearer ***")


@pytest.mark.parametrize(
    ("key", "algorithm"),
    [
        (RSA, "RS256"),
        (ec.generate_private_key(ec.SECP384R1()), "ES384"),
        (ed25519.Ed25519PrivateKey.generate(), "EdDSA"),
    ],
)
async def test_a_client_proves_itself_with_its_private_key(issuer, env, key, algorithm):
    env(PRIVATE_KEY=pem(key), KEY_ID="k1")
    await user_of(me(issuer))
    [form] = issuer.forms("client_credentials")
    assert form["client_assertion_type"].endswith("client-assertion-type:jwt-bearer")
    signed = form["client_assertion"]
    claims = jwt.decode(signed, key.public_key(), [algorithm], audience=issuer.url + "/token")
    assert claims["iss"] == claims["sub"] == issuer.client_id and claims["jti"]
    assert jwt.get_unverified_header(signed)["kid"] == "k1"


async def test_a_certificate_beside_the_key_gives_its_thumbprints(issuer, env):
    issued = trustme.CA().issue_cert("client.example")
    env(PRIVATE_KEY=issued.private_key_and_cert_chain_pem.bytes().decode())
    await user_of(me(issuer))
    assert jwt.get_unverified_header(issuer.forms()[0]["client_assertion"]).keys() >= {"x5t#S256"}


async def test_a_key_that_is_none_is_named_and_not_shown(issuer, env):
    env(PRIVATE_KEY="not-a-key-at-all")
    result = await me(issuer).execute()
    assert "API_PRIVATE_KEY must hold" in result.output and "not-a-key" not in result.output
    assert issuer.requests == []


async def test_a_service_accounts_file_is_enough(issuer, monkeypatch, tmp_path):
    account = {"client_email": "robot@example.com", "private_key": pem(RSA)}
    (file := tmp_path / "account.json").write_text(
        json.dumps(account | {"token_uri": issuer.url + "/token"})
    )
    monkeypatch.setenv("API_SERVICE_ACCOUNT_FILE", str(file))
    assert await user_of(me(issuer, OAuth2("API", login_scopes=["sheets"]))) == "robot@example.com"
    [form] = issuer.forms(f"{GRANT}jwt-bearer")
    claims = jwt.decode(
        form["assertion"], RSA.public_key(), ["RS256"], audience=issuer.url + "/token"
    )
    assert claims["scope"] == "sheets"


async def test_a_signed_grant_acts_for_its_subject(issuer, env):
    env(PRIVATE_KEY=pem(RSA), SUBJECT="ada", CLAIMS='{"box_sub_type": "user"}')
    assert await user_of(me(issuer)) == "ada"
    [form] = issuer.forms()
    assert "client_assertion" not in form
    assert jwt.decode(form["assertion"], options={"verify_signature": False})["box_sub_type"]


async def test_a_credential_in_a_file_is_read_again_when_it_changes(
    upstream, monkeypatch, tmp_path
):
    monkeypatch.setenv("KEY_FILE", str(file := tmp_path / "key"))
    tool = declare("GET", upstream.url, auth=ApiKey("KEY", header="X-Key"))
    for key in ("first-key", "later-key"):
        file.write_text(f"{key}\n")
        await tool.execute()
        assert upstream.last.headers["X-Key"] == key
    await tool.execute({}, ToolContext(credentials={}))
    assert upstream.last.headers["X-Key"] is None


@pytest.mark.parametrize(
    ("content", "fault"),
    [(None, "no such file"), (b"\n", "empty"), (b"\xff", "not UTF-8"), (b"k" * 70_000, "over")],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_file_of_no_use_is_named_by_its_variable(upstream, env, tmp_path, content, fault):
    env(FILE=(file := tmp_path / "perhaps-the-secret"))
    if content:
        file.write_bytes(content)
    result = await declare("GET", upstream.url, auth=Bearer("API")).execute()
    assert "API_FILE" in result.output and fault in result.output
    assert "perhaps" not in result.output and upstream.requests == []


async def test_basic_takes_a_user_name_and_a_password(upstream, env):
    env(USERNAME="a", PASSWORD="b:c")
    await declare("GET", upstream.url, auth=Basic("API")).execute()
    assert upstream.last.headers["Authorization"] == "Basic YTpiOmM="


CALLS = """
import asyncio, sys
from toolnexus_runtime import OAuth2, http_tool
tool = http_tool(
    name="me", description="", method="GET", url=sys.argv[1], auth=OAuth2("API", token_url="/token")
)
for _ in range(3):
    result = asyncio.run(tool.execute())
    assert not result.is_error, result.output
"""


def test_single_use_refresh_tokens_outlast_several_processes_and_a_restart(issuer, database):
    issuer.refresh["the-first-refresh-token"], issuer.lifetime = "ada", 0
    given = {"API_REFRESH_TOKEN": "the-first-refresh-token"}
    given = environment(given | {"TOOLNEXUS_TOKEN_STORE": database.location})
    command = [*QUICK_PYTHON, "-c", CALLS, issuer.url + "/api/me"]
    for count in (3, 1):
        processes = [subprocess.Popen(command, env=given) for _ in range(count)]
        assert [process.wait() for process in processes] == [0] * count
    spent = [form["refresh_token"] for form in issuer.forms()]
    assert len(spent) == len(set(spent)) == 12
    with database.connect() as connection:
        assert "refresh-" not in repr(
            connection.execute("SELECT * FROM toolnexus_logins").fetchall()
        )


async def test_without_a_folder_to_write_to_refresh_tokens_are_followed_in_memory(
    issuer, env, monkeypatch, tmp_path, caplog
):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "file"))
    issuer.refresh["first-one"], issuer.lifetime = "ada", 0
    env(REFRESH_TOKEN="first-one")
    assert [await user_of(me(issuer)) for _ in range(3)] == ["ada"] * 3
    assert caplog.text.count("Set TOOLNEXUS_TOKEN_STORE") == 1


async def test_no_stored_token_passes_from_one_users_test_to_the_next(issuer):
    for token in ("first", "second"):
        with MockApi(variables={"API": "", "API_REFRESH_TOKEN": "always-the-same"}) as api:
            api.stub("POST /token", {"access_token": token})
            api.stub("GET /api/me", {})
            await me(issuer).execute()
        assert api.requests[-1].headers["Authorization"] == f"Bearer {token}"
