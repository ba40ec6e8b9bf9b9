"""What happens in the gateway, told to listeners such as the audit line.

An event holds names, ids and outcomes. It never holds an argument, a result or a secret.
"""

import logging
import time
from collections.abc import Callable, Mapping
from enum import StrEnum
from typing import Any, Self

from ..errors import Refusal

logger = logging.getLogger("toolnexus.events")


class Step(StrEnum):
    STARTED = "started"
    PARKED = "parked"
    SENDING = "sending"
    RECEIVED = "received"
    FINISHED = "finished"


class Activity:
    """One call, approved run, decision or request to the API. Its `facts` grow with each step.

    As a context manager it emits `STARTED`, and `FINISHED` however the block ends.
    """

    # Whether `facts["tool"]` is known to name a tool, and what policy answered.
    is_routed = False
    action: str | None = None
    # The trace's headers: those that came with a call, or those that go with a request.
    carrier: Mapping[str, Any] | None = None
    # Its own span, and that of the call which asked for its approval, in the W3C's form.
    traceparent: str | None = None
    asked_in: str | None = None

    def __init__(
        self, events: "Events", facts: dict[str, Any], parent: "Activity | None" = None
    ) -> None:
        self._listeners, self._guards = events.listeners, events.guards
        self.facts = facts
        self.parent = parent

    def __enter__(self) -> Self:
        self._started = time.perf_counter()
        self.emit(Step.STARTED)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        facts = self.facts
        if isinstance(error, Refusal):
            facts["outcome"] = error.kind
            facts |= {
                key: error.facts[key] for key in ("approval_id", "rule") if key in error.facts
            }
        elif error is not None:
            facts["outcome"] = "internal-error" if isinstance(error, Exception) else "cancelled"
        # Rounding to a decimal place would go through text, which is slow.
        facts["duration_ms"] = round((time.perf_counter() - self._started) * 10_000) / 10
        self.emit(Step.FINISHED)

    def require_record(self) -> None:
        """Raise `Refusal` unless every listener that must record this activity can."""
        for guard in self._guards:
            guard()

    def emit(self, step: Step) -> None:
        for listener in self._listeners.get(step, ()):
            try:
                listener(self)
            except Exception:
                # A call that the API has carried out must not fail here, which invites a repeat.
                logger.exception("A listener failed at the step '%s'.", step)


Listener = Callable[[Activity], object]


class Events:
    def __init__(self) -> None:
        self.listeners: dict[Step, list[Listener]] = {}
        # Each raises `Refusal` while its listener could not record one more activity.
        self.guards: list[Callable[[], None]] = []

    def listen(self, step: Step, listener: Listener) -> None:
        """A listener runs on the event loop, so it must not block."""
        self.listeners.setdefault(step, []).append(listener)
