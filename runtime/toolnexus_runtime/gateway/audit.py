"""One line of JSON for each call, approved run and decision."""

import json
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from ..text import timestamp
from .events import Activity, Events, Step

AuditSink = Callable[[str], object]

_encode = json.JSONEncoder(separators=(",", ":")).encode


def to_stderr(line: str) -> None:
    with suppress(OSError):
        sys.stderr.write(line + "\n")


def audit(events: Events, sink: AuditSink) -> None:
    def write(activity: Activity) -> None:
        sink(_encode({"time": timestamp(time.time()), **activity.facts}))

    events.listen(Step.FINISHED, write)
