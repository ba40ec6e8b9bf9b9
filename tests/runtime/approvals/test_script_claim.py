import asyncio
import time

import pytest

from toolnexus_runtime.approvals.script_claim import ScriptClaim
from toolnexus_runtime.gateway.outcome import Done
from toolnexus_runtime.storage import open_store
from toolnexus_runtime.tools.result import ToolResult


@pytest.mark.anyio
async def test_an_ending_that_a_store_outage_held_up_is_not_lost_to_another_worker(database):
    store = open_store(database.location)
    try:
        holder, rival = (ScriptClaim(store, "apr_1", None, is_open=False) for _ in range(2))
        assert await holder.take(lease_until=time.time() - 1)
        taking = asyncio.create_task(rival.take(time.time() + 30))
        await asyncio.wait([taking], timeout=0.2)
        await holder.finish(Done("run_script", "run_1", "call_1", ToolResult("ended")))
        assert not await taking
        assert (await rival.earlier_outcome())["result"].output == "ended"
    finally:
        store.close()
