"""What a server will take on."""

from dataclasses import dataclass, fields

from .calls import Refusal
from .tool import MAX_RESPONSE_BYTES

_DAY = 24 * 60 * 60


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    max_request_bytes: int = 8 * 1024 * 1024
    max_response_bytes: int = MAX_RESPONSE_BYTES
    max_calls: int = 1024
    max_calls_per_caller: int = 512
    max_pending: int = 1000
    approval_seconds: float = _DAY
    retention_seconds: float = 7 * _DAY
    lease_seconds: float = 30

    def __post_init__(self) -> None:
        for limit in fields(self):
            if not 0 < getattr(self, limit.name) < float("inf"):
                raise ValueError(f"{limit.name} must be a number above zero.")


class InFlight:
    """Counts the calls in progress, and refuses at once where a queue would only grow."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._total = 0
        self._by_caller: dict[str, int] = {}

    def enter(self, caller: str) -> None:
        own = self._by_caller.get(caller, 0)
        if own >= self._limits.max_calls_per_caller:
            message = f"You have {own} calls in flight (max_calls_per_caller). Try again shortly."
            raise Refusal("too-many-calls", message)
        if self._total >= self._limits.max_calls:
            message = (
                f"The server has {self._total} calls in flight (max_calls). Try again shortly."
            )
            raise Refusal("overloaded", message)
        self._by_caller[caller] = own + 1
        self._total += 1

    def leave(self, caller: str) -> None:
        self._total -= 1
        if remaining := self._by_caller.pop(caller) - 1:
            self._by_caller[caller] = remaining
