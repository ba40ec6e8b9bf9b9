"""Retries."""

import time
from email.utils import formatdate

import pytest

from tests.support.declaring import declare
from tests.support.sockets import scripted
from tests.support.upstream import Reply
from toolnexus_runtime import Effects
from toolnexus_runtime.http import exchange

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The pauses between attempts, recorded in place of being waited out."""
    recorded = []

    async def record(seconds):
        recorded.append(seconds)

    monkeypatch.setattr(exchange, "sleep", record)
    return recorded


def in_turn(*replies):
    remaining = iter(replies)
    return lambda request: next(remaining)


async def test_nothing_is_retried_unless_declared(upstream):
    upstream.reply = Reply(503, "busy", {"Retry-After": "0"})
    assert (await declare("GET", upstream.url).execute()).output == "HTTP 503: busy"
    assert len(upstream.requests) == 1


@pytest.mark.parametrize("status", [408, 429, 502, 503, 504])
async def test_a_passing_status_is_retried(upstream, status):
    upstream.reply = in_turn(Reply(status), Reply(200, "done"))
    assert (await declare("PUT", upstream.url, retries=3).execute({"a": 1})).output == "done"
    assert [request.json for request in upstream.requests] == [{"a": 1}] * 2


@pytest.mark.parametrize("status", [400, 404, 500])
async def test_a_lasting_status_is_not(upstream, status):
    upstream.reply = Reply(status)
    await declare("GET", upstream.url, retries=3).execute()
    assert len(upstream.requests) == 1


async def test_pauses_grow_and_the_last_answer_is_reported(upstream, pauses):
    upstream.reply = Reply(503, "busy")
    tool = declare("POST", upstream.url, retries=7, effects=Effects(idempotent=True))
    assert (await tool.execute()).output == "HTTP 503: busy"
    assert len(upstream.requests) == 8
    for pause, ceiling in zip(pauses, [0.25, 0.5, 1, 2, 4, 8, 8], strict=True):
        assert ceiling / 2 <= pause <= ceiling


@pytest.mark.parametrize(
    ("value", "least", "most"),
    [
        (lambda: "7", 7, 7),
        (lambda: "1.5", 1.5, 1.5),
        (lambda: formatdate(time.time() + 20, usegmt=True), 10, 20),
        (lambda: "soon", 0.125, 0.25),
    ],
)
async def test_retry_after_sets_the_pause(upstream, pauses, value, least, most):
    upstream.reply = in_turn(Reply(429, "", {"Retry-After": value()}), Reply())
    assert not (await declare("GET", upstream.url, retries=1).execute()).is_error
    assert least <= pauses[0] <= most


@pytest.mark.parametrize("value", ["31", "9" * 400])
async def test_a_pause_beyond_the_time_out_is_left_to_the_caller(upstream, pauses, value):
    upstream.reply = Reply(429, "", {"Retry-After": value})
    result = await declare("GET", upstream.url, retries=3).execute()
    assert result.metadata == {"status": 429, "headers": {"retry-after": value}}
    assert pauses == []


async def test_a_reset_is_retried():
    async def fail_once(peer):
        await (peer.reset() if len(peer.server.heads) == 1 else peer.begin(status=204))

    async with scripted(fail_once) as server:
        result = await declare("DELETE", server.url, retries=1).execute()
    assert (result.metadata, len(server.heads)) == ({"status": 204}, 2)


async def test_an_outcome_stays_unknown_when_the_retry_cannot_connect():
    async def die(peer):
        peer.server.stop_listening()
        await peer.reset()

    async with scripted(die) as server:
        result = await declare("DELETE", server.url, retries=1).execute()
    assert result.output.startswith("Could not connect")
    assert result.outcome_unknown
