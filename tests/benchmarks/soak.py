"""Many callers on one server, over both MCP generations and REST. Exits 1 on any fault or growth."""

import asyncio
import tempfile
import time
from collections import Counter
from pathlib import Path

import aiohttp
import click

from tests.benchmarks.speed import rig
from tests.support.serving import LEGACY, MODERN

PROTOCOLS = (LEGACY, MODERN, rig.REST)
STAGES = 10
MOST_GROWTH = 1.1


async def soak(server, calls, callers):
    counts, samples, started = Counter(), [], time.monotonic()

    async def call(number):
        key = f"{len(samples)}-{number}"
        request = rig.call_request(PROTOCOLS[number % len(PROTOCOLS)], key, 1000)
        try:
            echoed = rig.key_in(await rig.post(session, server, *request))
        except (AssertionError, aiohttp.ClientError, KeyError, ValueError, TimeoutError):
            counts["errors"] += 1
        else:
            counts["right" if echoed == key else "mixed up"] += 1

    print(f"{'calls':>8}{'errors':>8}{'mixed up':>10}{'MB':>7}{'descriptors':>13}{'seconds':>9}")
    async with rig.client() as session:
        for _ in range(STAGES):
            await rig.repeated(calls // STAGES, callers, call)
            samples.append((server.megabytes(), server.process.num_fds()))
            print(
                f"{counts.total():>8}{counts['errors']:>8}{counts['mixed up']:>10}"
                f"{samples[-1][0]:>7.0f}{samples[-1][1]:>13}{time.monotonic() - started:>9.0f}",
                flush=True,
            )
    # The first stages fill the pools. Each caller needs at most two sockets.
    is_flat = samples[-1][0] <= samples[1][0] * MOST_GROWTH and samples[-1][1] <= 2 * callers + 50
    return counts["right"] == counts.total() and is_flat


@click.command(help=__doc__)
@click.option("--calls", default=200_000)
@click.option("--callers", default=500)
def main(calls, callers):
    with tempfile.TemporaryDirectory() as folder, rig.listening(*rig.PLAIN) as api:
        _, package = rig.crates(Path(folder), api.url)
        with rig.ours(package) as server:
            passed = asyncio.run(soak(server, calls, callers))
    print("Passed." if passed else "FAILED.")
    raise SystemExit(not passed)


if __name__ == "__main__":
    main()
