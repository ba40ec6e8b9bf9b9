"""A store that a release wrote opens whole."""

import json

import pytest

from tests.released.yard import RELEASE, serve_yard
from tests.support.serving import AGENT, REVIEWER
from tests.support.shop import error_kind, resume, texts


@pytest.fixture
def shown(database):
    """Fills the test's database, and gives what the release showed of it."""
    database.load((RELEASE / f"{database.kind}.sql").read_text())
    return json.loads((RELEASE / f"{database.kind}.json").read_text())


@pytest.fixture
def callers(shown, database, upstream):
    with serve_yard(upstream, database.location) as server:
        yield server.caller(AGENT), server.caller(REVIEWER)


def test_records_read_as_before(shown, callers):
    agent, reviewer = callers
    for then in shown["records"].values():
        now = reviewer.get(f"/approvals/{then['approval_id']}").json
        assert {field: now[field] for field in then} == then
    assert len(agent.get("/approvals?status=all").json["approvals"]) == len(shown["records"])


def test_open_approvals_run_once_and_closed_ones_never(shown, callers, upstream):
    agent, reviewer = callers
    ids = {name: record["approval_id"] for name, record in shown["records"].items()}
    for name in ("pending", "multipart", "function", "partial", "keyed"):
        assert reviewer.decide(ids[name]).json["status"] == "ok", name
    for _ in range(2):
        ends = {name: error_kind(resume(agent, one)) for name, one in ids.items()}
        assert ends == dict.fromkeys(ids) | {"denied": "approval-denied"}
    assert texts(resume(agent, ids["done"]))[0] == shown["records"]["done"]["result"]
    assert sorted(request.path.rpartition("/")[2] for request in upstream.requests) == [
        *("approved", "function", "keyed", "labels", "other", "partial", "pending")
    ]


def test_idempotency_keys_replay(shown, callers, upstream):
    agent, _ = callers
    again = agent.invoke("create_crate", {"wood": "oak"}, "first").json
    assert again == shown["keyed"] | {"cached": True}
    parked = agent.invoke("delete_crate", {"code": "keyed"}, "second").json
    assert parked["approval_id"] == shown["records"]["keyed"]["approval_id"]
    assert upstream.requests == []
