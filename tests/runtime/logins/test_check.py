import pytest

from tests.support.account_tools import ENV, registry
from tests.support.declaring import declare
from toolnexus_runtime import Bearer
from toolnexus_runtime.logins.check import check_sign_in

pytestmark = pytest.mark.anyio


async def test_it_signs_in_once_and_calls_no_tool(issuer):
    [check] = await check_sign_in(registry)
    assert (check.tools, check.using) == (["me", "statements", "close_account"], [ENV])
    assert check.has_signed_in and not check.missing and not check.failure
    assert len(issuer.forms()) == 1 and issuer.api_calls == []


async def test_a_refusal_gives_the_reason_and_the_variable(issuer, monkeypatch):
    monkeypatch.setenv(f"{ENV}_CLIENT_SECRET", "a-wrong-secret")
    [check] = await check_sign_in(registry)
    assert "invalid_client" in check.failure and f"{ENV}_CLIENT_SECRET" in check.failure
    assert "a-wrong-secret" not in check.failure and not check.has_signed_in


async def test_what_is_unset_is_named_and_what_is_only_given_is_not_tried(upstream, monkeypatch):
    monkeypatch.setenv("GIVEN", "a-token")
    monkeypatch.setenv("LOST_FILE", "no-such-file")
    tools = [declare("GET", upstream.url, auth=Bearer(env)) for env in ("GIVEN", "UNSET", "LOST")]
    tools += [declare("GET", upstream.url, headers=h) for h in ({"X-Key": "${HEADER}"}, {})]
    given, unset, lost, header = await check_sign_in(tools)
    assert (given.using, given.has_signed_in, given.missing) == (["GIVEN"], False, "")
    assert (unset.missing, header.missing) == ("UNSET", "HEADER")
    assert "LOST_FILE" in lost.failure and upstream.requests == []
