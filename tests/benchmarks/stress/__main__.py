"""Put servers under stress, and print each figure beside its limit. Exits 1 on a miss.

Each scenario runs in a process of its own, under a cap on time and on the memory of all that it
starts. They need Linux, and PostgreSQL's programs.
"""

import asyncio
import multiprocessing
import signal
import sys
import time
from contextlib import suppress

import click
import psutil

from tests.benchmarks.soak import soak
from tests.benchmarks.stress import capacity, fairness, growth, long_runs, signals, stores
from tests.benchmarks.stress.stage import Stage

SCENARIOS = {
    scenario.__name__: scenario
    for scenario in (
        fairness.nested_unions,
        fairness.heavy_calls,
        fairness.large_catalog,
        capacity.hanging_api,
        capacity.memory,
        capacity.descriptors,
        capacity.unread_log,
        stores.stalled_store,
        stores.backlog,
        growth.budget_rows,
        growth.many_callers,
        growth.large_over_stdio,
        fairness.waiters,
        fairness.large_listing,
        stores.full_disk,
        signals.shutdown,
        signals.killed_workers,
        signals.interrupted_generation,
        long_runs.generator_scale,
        long_runs.store_model,
        long_runs.fuzzing,
        soak,
    )
}
CLEAN_UP_SECONDS = 20


def perform(name):
    async def misses():
        count = 0
        async with Stage() as stage:
            async for figure in SCENARIOS[name](stage):
                print(figure, flush=True)
                count += figure.is_missed
        return count

    sys.exit(asyncio.run(misses()) > 0)


def passes(name, most_seconds, most_megabytes):
    child = multiprocessing.get_context("fork").Process(target=perform, args=(name,))
    child.start()
    root, started = psutil.Process(child.pid), time.monotonic()
    family, peak, seconds = {root}, 0, 0
    try:
        while child.is_alive() and peak <= most_megabytes and seconds <= most_seconds:
            family = _with_descendants(family)
            peak = max(peak, sum(map(_megabytes, family)))
            child.join(0.25)
            seconds = time.monotonic() - started
    finally:
        is_stopped, family = child.is_alive(), _with_descendants(family)
        child.terminate()
        _kill(family - {root})
        child.join(CLEAN_UP_SECONDS)
        child.kill()
    verdict = "STOPPED AT ITS CAP" if is_stopped else "FAILED" if child.exitcode else "Passed"
    print(f"  {verdict} after {seconds:.0f} s, with {peak:,.0f} MB in all.\n", flush=True)
    return not is_stopped and child.exitcode == 0


def _with_descendants(family):
    """Those that still run, and all that they have started, also if a parent has since ended."""
    found = set()
    for process in sorted(family, key=psutil.Process.create_time):
        if process not in found and process.is_running():
            with suppress(psutil.NoSuchProcess):
                found.update([process, *process.children(recursive=True)])
    return found


def _megabytes(process):
    with suppress(psutil.NoSuchProcess):
        return process.memory_info().rss / 1e6
    return 0


def _kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


@click.command(help=__doc__, epilog=f"Scenarios: {', '.join(SCENARIOS)}.")
@click.argument("names", metavar="[SCENARIO]...", nargs=-1, type=click.Choice(list(SCENARIOS)))
@click.option("--seconds", default=600, show_default=True, help="The cap on a scenario's time.")
@click.option("--megabytes", default=4000, show_default=True, help="The cap on its memory.")
def main(names, seconds, megabytes):
    # Raised wherever a scenario is, so that it still stops its servers and its database.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    # A shell's background job ignores it, and so would the processes that are to be interrupted.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    failed = []
    print(f"{'figure':>96}{'at most':>11}")
    for name in names or SCENARIOS:
        print(f"{name}: {SCENARIOS[name].__doc__}", flush=True)
        if not passes(name, seconds, megabytes):
            failed.append(name)
    print(f"FAILED: {' '.join(failed)}" if failed else "All passed.")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
