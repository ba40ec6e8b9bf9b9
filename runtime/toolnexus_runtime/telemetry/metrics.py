"""Counts and durations in Prometheus's format, summed over the workers that share a folder."""

import asyncio
import os
from collections.abc import Callable, Collection, Iterable
from functools import cache
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, multiprocess
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.metrics_core import Metric

from ..capacity.log import stderr_log
from ..gateway.core import Core
from ..gateway.events import Activity, Step
from ..gateway.principal import Principal
from ..storage.store import Store
from .names import tool_label
from .settings import METRICS_FOLDER
from .stored import stored_metrics

MEDIA_TYPE = CONTENT_TYPE_PLAIN_0_0_4

_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_SYNC_SECONDS = 1


class Metrics:
    def __init__(self, core: Core, stores: Collection[Store]) -> None:
        """Count the calls of a core, and the errors of all `stores`."""
        self._core = core
        self._registry = registry = CollectorRegistry()

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(name, text, labels, "toolnexus", registry=registry)

        def histogram(name: str, text: str) -> Callable[[str], Histogram]:
            made = Histogram(name, text, ["tool"], "toolnexus", registry=registry, buckets=_BUCKETS)
            return cache(made.labels)

        self._calls = cache(
            counter("calls", "Calls that were answered.", "tool", "outcome", "surface").labels
        )
        self._runs = counter("approved_runs", "Runs of approved calls.", "tool", "outcome")
        self._decisions = counter("decisions", "Reviewers' decisions.", "tool", "decision")
        verdicts = counter("rule_decisions", "What the rules answered.", "tool", "action", "rule")
        self._verdicts = cache(verdicts.labels)
        self._call_seconds = histogram("call_duration_seconds", "From admission to the result.")
        self._request_seconds = histogram("api_request_duration_seconds", "Requests to the API.")
        self._in_flight = Gauge(
            "toolnexus_calls_in_flight",
            "Calls that have not been answered yet.",
            registry=registry,
            multiprocess_mode="livesum",
        )
        self._mirrored = [
            _MirroredCounter(
                counter("store_errors", "Statements that a store refused or did not answer."),
                lambda: sum(one.failures for one in stores),
            ),
            _MirroredCounter(
                counter("dropped_log_lines", "Log lines that nobody read in time."),
                lambda: stderr_log().dropped,
            ),
        ]
        listen = core.events.listen
        listen(Step.STARTED, self._started)
        listen(Step.RECEIVED, self._received)
        listen(Step.FINISHED, self._finished)

    async def keep_current(self) -> None:
        """Keep writing this worker's counts to its file, for another worker's scrape."""
        while True:
            self._sync_counters()
            await asyncio.sleep(_SYNC_SECONDS)

    async def text(self, callers: Iterable[Principal]) -> bytes:
        """Render all metrics, including those for the budgets of `callers`."""
        stored = await stored_metrics(self._core, callers)
        self._sync_counters()
        return await asyncio.to_thread(generate_latest, _Collected(self._counted, stored))

    def _counted(self) -> Iterable[Metric]:
        if not (folder := os.environ.get(METRICS_FOLDER)):
            return self._registry.collect()
        _forget_dead_workers(folder)
        return multiprocess.MultiProcessCollector(None, folder).collect()  # type: ignore[no-untyped-call,no-any-return]

    def _sync_counters(self) -> None:
        for counter in self._mirrored:
            counter.sync()

    def _started(self, activity: Activity) -> None:
        if activity.facts["event"] == "call" and activity.parent is None:
            self._in_flight.inc()

    def _received(self, request: Activity) -> None:
        self._request_seconds(tool_label(self._core, request)).observe(
            request.facts["duration_ms"] / 1000
        )

    def _finished(self, activity: Activity) -> None:
        facts, tool = activity.facts, tool_label(self._core, activity)
        outcome = facts.get("outcome", "")
        if facts["event"] == "run":
            self._runs.labels(tool, outcome).inc()
            return
        # A decision that was refused, and so not recorded, has no call.
        if facts["event"] == "decision" and "call_id" in facts:
            self._decisions.labels(tool, "approved" if facts["approved"] else "denied").inc()
        if facts["event"] == "call":
            if activity.parent is None:
                self._in_flight.dec()
            self._calls(tool, outcome, "inner" if activity.parent else facts["surface"]).inc()
            self._call_seconds(tool).observe(facts["duration_ms"] / 1000)
        if action := "deny" if outcome == "budget-exceeded" else activity.action:
            self._verdicts(tool, action, facts.get("rule", "")).inc()


class _MirroredCounter:
    """A counter that follows a number which is kept elsewhere."""

    def __init__(self, counter: Counter, read: Callable[[], int]) -> None:
        self._counter, self._read = counter, read
        self._counted = 0

    def sync(self) -> None:
        before, self._counted = self._counted, self._read()
        self._counter.inc(max(0, self._counted - before))


class _Collected:
    def __init__(self, counted: Callable[[], Iterable[Metric]], stored: list[Metric]) -> None:
        self._counted, self._stored = counted, stored

    def collect(self) -> Iterable[Metric]:
        for metric in self._counted():
            # Prometheus would store each of these as one more series.
            metric.samples = [one for one in metric.samples if not one.name.endswith("_created")]
            yield metric
        yield from self._stored


def _forget_dead_workers(folder: str) -> None:
    """Remove the gauges of killed workers, whose calls would count as in flight for ever."""
    for file in Path(folder).glob("gauge_livesum_*.db") if os.name == "posix" else ():
        pid = int(file.stem.rpartition("_")[2])
        try:
            os.kill(pid, 0)
        except (ProcessLookupError, PermissionError):
            file.unlink(missing_ok=True)
