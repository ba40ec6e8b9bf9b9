"""What a server will take on."""

from dataclasses import dataclass, fields

from ..tools.context import MAX_RESPONSE_BYTES

_DAY = 24 * 60 * 60


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    max_request_bytes: int = 8 * 1024 * 1024
    max_response_bytes: int = MAX_RESPONSE_BYTES
    max_calls: int = 1024
    max_calls_per_caller: int = 512
    max_waiters: int = 2048
    max_pending: int = 1000
    approval_seconds: float = _DAY
    retention_seconds: float = 7 * _DAY
    lease_seconds: float = 30
    grace_seconds: float = 60

    def __post_init__(self) -> None:
        for limit in fields(self):
            if not 0 < getattr(self, limit.name) < float("inf"):
                raise ValueError(f"{limit.name} must be a number above zero.")
