"""A lease ends while the store is down, and its holder is alive and has something to store."""

import asyncio
import time
from contextlib import closing

import pytest

from tests.support.apps import CALLERS
from tests.support.serving import AGENT, eventually
from tests.support.shop import park_over_mcp, status_of
from toolnexus_runtime.approvals.idempotency import _Key
from toolnexus_runtime.approvals.script_claim import ScriptClaim
from toolnexus_runtime.approvals.store import RunClaim
from toolnexus_runtime.gateway.call import MCP, Call
from toolnexus_runtime.gateway.outcome import Done
from toolnexus_runtime.storage import lease, open_store
from toolnexus_runtime.tools.result import ToolResult

pytestmark = pytest.mark.anyio

ENDING = Done("tool", "run_1", "call_1", ToolResult("ended"))
UNKNOWN = 409, "outcome-unknown"


@pytest.fixture(params=["key", "approval"])
async def lapsed(request, site, shop):
    """The holder's claim, the request that comes back for it, and what the API has received."""
    order = shop.order()
    if request.param == "key":
        call = Call("update_order", order, CALLERS[AGENT], MCP, idempotency_key="k")
        claim = _Key(site.app.service.store, call, oldest=0)
        repeat = "/tools/update_order/invoke", {"arguments": order}, {"Idempotency-Key": "k"}
    else:
        approval_id, records = (
            park_over_mcp(site.agent, order)[0],
            site.app.service.approvals.records,
        )
        site.reviewer.decide(approval_id)
        approval = await records.get(approval_id)
        claim = RunClaim(records, approval, approval.decision)
        repeat = f"/approvals/{approval_id}/resume", {}
    assert await claim.take(lease_until=time.time() - 1)
    return claim, lambda: site.agent.post(*repeat), lambda: shop.hits(order)


async def test_a_call_that_never_began_runs_if_its_holder_says_so_in_time(lapsed):
    claim, repeat, hits = lapsed
    repeating = asyncio.create_task(asyncio.to_thread(repeat))
    await asyncio.wait([repeating], timeout=0.2)
    await claim.release()
    assert (await repeating).status == 200 and len(hits()) == 1


async def test_a_call_that_was_reported_as_unknown_never_runs_again(lapsed, monkeypatch):
    monkeypatch.setattr(lease, "GRACE_SECONDS", 0)
    claim, repeat, hits = lapsed
    assert repeat().problem == UNKNOWN
    await claim.renew(time.time() + 30)
    await claim.release()
    assert repeat().problem == UNKNOWN and not hits()

    await claim.finish(ENDING)
    assert repeat().json["result"] == "ended" and not hits()


async def test_a_release_that_is_tried_again_leaves_the_next_claim_alone(site, shop):
    approval_id = park_over_mcp(site.agent, shop.order())[0]
    records = site.app.service.approvals.records
    approval = await records.get(approval_id)
    first = RunClaim(records, approval, None)
    assert await first.take(time.time() + 30)
    await first.release()
    assert await RunClaim(records, approval, None).take(time.time() + 30)
    await first.release()
    assert status_of(site.agent, approval_id) == "running"


def test_a_write_that_an_outage_held_up_needs_no_other_write(site):
    written = []
    # The first may go with the sweep that a server begins with.
    for count in (1, 2, 3):
        site.app.service.store.write_first(written.append)
        eventually(lambda count=count: len(written) == count)


async def test_a_scripts_ending_is_not_lost_to_another_worker(database):
    with closing(open_store(database.location)) as store:
        holder, rival = (ScriptClaim(store, "apr_1", None, is_open=False) for _ in range(2))
        assert await holder.take(lease_until=time.time() - 1)
        taking = asyncio.create_task(rival.take(time.time() + 30))
        await asyncio.wait([taking], timeout=0.2)
        await holder.finish(ENDING)
        assert not await taking
        assert (await rival.earlier_outcome())["result"].output == "ended"
