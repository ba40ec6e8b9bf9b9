"""Mixed traffic from many callers on one server. Exits 1 on any wrong answer, or on growth.

Each job checks that its answers are its own. Records and results are kept for a few seconds only,
so that clean-up is part of the traffic.
"""

import asyncio
import json
import sys
import time
from collections import Counter
from random import Random
from statistics import fmean

import click

from tests.benchmarks.speed import rig
from tests.benchmarks.stress.stage import Figure, Stage, encoded
from tests.support.serving import LEGACY, MODERN

# Pools and caches go on filling for about 60,000 jobs, which must lie in the first half.
JOBS, CALLERS, STAGES = 120_000, 500, 10
MOST_GROWTH_PERCENT = 2
FLAGS = ("--scripts", "--retention-seconds", 20, "--result-seconds", 20)


def parsed(answer):
    assert answer.kind == "ok", answer
    result = answer.body["result"]
    return json.loads(result if isinstance(result, str) else result["content"][0]["text"])


async def plain(server, key):
    arguments = {"key": key, "size": 1000}
    version = Random(key).choice([LEGACY, MODERN, None])
    call = server.mcp("read", arguments, version) if version else server.call("read", arguments)
    assert parsed(await call)["key"] == key


async def rules(server, key):
    assert parsed(await server.call("pay", {"key": key, "amount": 1}))["key"] == key
    assert (await server.mcp("pay", {"key": key, "amount": 9000})).kind == "policy-denied"
    assert (await server.mcp("pay", {"key": key, "amount": []})).kind == "tool-args-invalid"


async def idempotency(server, key):
    for is_cached in (False, True):
        answer = await server.call("write", {"key": key}, key=key)
        assert parsed(answer)["key"] == key and answer.body["cached"] is is_cached


async def approval(server, key):
    parked = await server.mcp("delete", {"key": key})
    approval_id = parked.body["result"]["_meta"]["agent-adapter/approval_id"]
    waiting = server.mcp("resume_approval", {"approval_id": approval_id, "wait_seconds": 50})
    answer, _ = await asyncio.gather(waiting, server.approve(approval_id))
    assert parsed(answer)["key"] == key


async def paging(server, key):
    pages = encoded({"key": key, "size": 1500, "pages": 3}, max_pages=5)
    assert len(parsed(await server.call("list_items", pages))) == 30


async def stored_result(server, key):
    """True if it got no id: a server gives the cut result alone, rather than wait for its store."""
    cut = await server.call("read", {"key": key, "size": 200_000})
    assert parsed(cut)["key"] == key
    if result_id := cut.body.get("result_id"):
        rest = await server.mcp("read_result", {"result_id": result_id, "select": "[key]"})
        assert parsed(rest) == [key]
    return result_id is None


async def script(server, key):
    code = f"found = await call('read', {{'key': '{key}'}})\n"
    code += "[(await call('delete', {'key': found['key']}))['key']]"
    paused = await server.call("run_script", {"code": code})
    assert parsed(await server.approve(paused.body["approval_id"])) == [key]


# Of a thousand jobs.
SHARES = {plain: 890, rules: 30, paging: 30, idempotency: 20, approval: 20}
SHARES |= {stored_result: 7, script: 3}


async def soak(stage, jobs=JOBS, callers=CALLERS):
    """Mixed traffic: plain calls, rules, keys, approvals, paging, stored results and scripts."""
    server = await stage.serve(*FLAGS)
    random, started = Random(0), time.monotonic()
    faults, samples, unstored = Counter(), [], []
    # These stay within one caller's shares of --max-calls and --max-scripts.
    turns = {approval: asyncio.Semaphore(6), script: asyncio.Semaphore(2)}
    anyone = asyncio.Semaphore(callers)

    async def work(number):
        (job,) = random.choices(list(SHARES), SHARES.values())
        try:
            async with turns.get(job, anyone):
                outcome = await job(server, f"{len(samples)}-{number}")
            if job is stored_result:
                unstored.append(outcome)
        except (AssertionError, KeyError, ValueError) as error:
            faults[f"{job.__name__}: {error!r:.120}"] += 1

    print(f"  {'jobs':>9}{'faults':>8}{'MB':>8}{'descriptors':>13}{'seconds':>9}")
    for done in range(1, STAGES + 1):
        await rig.repeated(jobs // STAGES, callers, work)
        megabytes, descriptors = server.process.memory_info().rss / 1e6, server.process.num_fds()
        samples.append(megabytes)
        print(
            f"  {done * (jobs // STAGES):>9,}{faults.total():>8}{megabytes:>8.1f}"
            f"{descriptors:>13}{time.monotonic() - started:>9.0f}",
            flush=True,
        )
    yield Figure("Jobs that failed or got another's answer", faults.total(), 0, str([*faults][:3]))
    yield Figure(
        "Cut results that were not stored in time, percent", fmean(unstored or [0]) * 100, 5
    )
    growth = max(samples[STAGES // 2 :]) / max(samples[: STAGES // 2]) - 1
    yield Figure("Growth of memory in the second half, percent", growth * 100, MOST_GROWTH_PERCENT)
    # Each caller needs at most two sockets.
    yield Figure("Open descriptors at the end", descriptors, 2 * callers + 100)


@click.command(help=__doc__)
@click.option("--jobs", default=200_000, show_default=True)
@click.option("--callers", default=CALLERS, show_default=True)
def main(jobs, callers):
    async def figures():
        async with Stage() as stage:
            return [figure async for figure in soak(stage, jobs, callers)]

    found = asyncio.run(figures())
    print(*found, sep="\n")
    sys.exit(any(figure.is_missed for figure in found))


if __name__ == "__main__":
    main()
