"""One line of JSON for each call, approved run and decision."""

import json
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

import msgspec

from ..capacity.log import stderr_log
from ..errors import Refusal
from ..text import timestamp
from .events import Activity, Events, Step

AuditSink = Callable[[str], object]

AUDIT_UNAVAILABLE = "audit-unavailable"

_quickly = msgspec.json.Encoder().encode
_in_ascii = json.JSONEncoder(separators=(",", ":")).encode


def to_stderr(line: str) -> None:
    stderr_log().write_soon(f"{line}\n".encode())


def audit(events: Events, sink: AuditSink | None, is_required: bool = False) -> None:
    """Write a line for each activity to `sink`."""
    if is_required:
        RequiredAudit(events, sink)
    elif sink is not None:
        events.listen(Step.FINISHED, lambda activity: sink(_line(activity)))


class RequiredAudit:
    """An audit log that loses no line. While lines cannot be written, `check` refuses calls."""

    def __init__(self, events: Events, sink: AuditSink | None) -> None:
        if sink is None:
            raise ValueError("audit_required needs an audit log, and `audit` is None.")
        self._sink = sink
        self._unwritten: deque[str] = deque()
        events.listen(Step.FINISHED, self._write)
        events.guards.append(self.check)

    def check(self) -> None:
        with suppress(Exception):
            self._catch_up()
        if self._unwritten or (self._sink is to_stderr and stderr_log().is_stuck):
            message = "The audit log takes no lines, so nothing was done (audit_required)."
            raise Refusal(AUDIT_UNAVAILABLE, f"{message} Try again later.")

    def _write(self, activity: Activity) -> None:
        # There is no end to refusals, so their lines cannot all be kept.
        must_keep = activity.facts.get("outcome") != AUDIT_UNAVAILABLE
        if self._sink is to_stderr:
            stderr_log().write(f"{_line(activity)}\n".encode(), must_keep=must_keep)
        elif must_keep:
            self._unwritten.append(_line(activity))
            self._catch_up()

    def _catch_up(self) -> None:
        while self._unwritten:
            self._sink(self._unwritten[0])
            self._unwritten.popleft()


def _line(activity: Activity) -> str:
    """Write an audit line, in ASCII so that no name from a caller can look like a line break."""
    facts = {"time": timestamp(time.time()), **activity.facts}
    try:
        return _quickly(facts).decode("ascii")
    except UnicodeError:
        return _in_ascii(facts)
