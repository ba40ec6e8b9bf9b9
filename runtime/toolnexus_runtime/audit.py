"""One line of JSON for each call and each decision. It never holds an argument or a result."""

import json
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from .calls import Outcome, Refusal

AuditSink = Callable[[str], object]

_encode = json.JSONEncoder(separators=(",", ":")).encode


def to_stderr(line: str) -> None:
    # A closed log must not turn a finished call into a failed one.
    with suppress(OSError):
        sys.stderr.write(line + "\n")


def timestamp(seconds: float) -> str:
    return f"{_whole_second(int(seconds))}.{int(seconds % 1 * 1000):03}Z"


@lru_cache(maxsize=1)
def _whole_second(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))


async def audited(
    sink: AuditSink | None, facts: dict[str, Any], work: Awaitable[Outcome]
) -> Outcome:
    """Await `work`, which may add to `facts`, and write one line however it ends."""
    if sink is None:
        return await work
    started = time.perf_counter()
    facts["outcome"] = "cancelled"
    try:
        outcome = await work
        _describe(outcome, facts)
        return outcome
    except Refusal as refusal:
        facts["outcome"] = refusal.kind
        if "approval_id" in refusal.facts:
            facts["approval_id"] = refusal.facts["approval_id"]
        raise
    except Exception:
        facts["outcome"] = "internal-error"
        raise
    finally:
        facts["duration_ms"] = round((time.perf_counter() - started) * 1000, 1)
        sink(_encode({"time": timestamp(time.time()), **facts}))


def _describe(outcome: Outcome, facts: dict[str, Any]) -> None:
    facts["outcome"] = outcome.label
    facts["call_id"] = outcome.call_id
    if outcome.approval is not None:
        facts["approval_id"] = outcome.approval.id
    if outcome.result is not None:
        if outcome.result.metadata and "status" in outcome.result.metadata:
            facts["status"] = outcome.result.metadata["status"]
        if outcome.result.outcome_unknown:
            facts["outcome_unknown"] = True
