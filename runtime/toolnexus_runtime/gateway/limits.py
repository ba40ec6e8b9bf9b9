"""What a server will take on."""

from dataclasses import dataclass, fields

from ..tools.context import MAX_RESPONSE_BYTES

_MIB = 1024 * 1024
_DAY = 24 * 60 * 60


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    max_request_bytes: int = 8 * _MIB
    max_response_bytes: int = MAX_RESPONSE_BYTES
    max_calls: int = 1024
    max_calls_per_caller: int = 512
    max_waiters: int = 2048
    max_pending: int = 1000
    max_pages: int = 200
    paging_seconds: float = 50
    result_seconds: float = 60 * 60
    result_quota_bytes: int = 256 * _MIB
    max_scripts: int = 8
    script_seconds: float = 120
    script_cpu_seconds: float = 5
    script_memory_bytes: int = 128 * _MIB
    script_log_bytes: int = 16 * _MIB
    max_script_calls: int = 1000
    script_calls_at_once: int = 8
    approval_seconds: float = _DAY
    retention_seconds: float = 7 * _DAY
    lease_seconds: float = 30
    grace_seconds: float = 60

    def __post_init__(self) -> None:
        for limit in fields(self):
            if not 0 < getattr(self, limit.name) < float("inf"):
                raise ValueError(f"{limit.name} must be a number above zero.")
