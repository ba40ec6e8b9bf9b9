"""What is stored about a call that needs approval."""

from dataclasses import dataclass
from typing import Any

from ..gateway.call import Charge
from ..gateway.principal import Principal
from ..tools.result import ToolResult

STATUSES = ("pending", "approved", "running", "done", "denied", "expired", "unknown")
# Those of a call that has had neither its run nor its refusal.
OPEN_STATUSES = ("pending", "approved", "expired")


@dataclass(frozen=True, slots=True)
class Proposal:
    """Arguments, the request that they make as a reviewer sees it, and the digest of both."""

    arguments: dict[str, Any]
    request: str
    fingerprint: str


@dataclass(frozen=True, slots=True)
class Gathered:
    """One of the calls for which a script has paused.

    `number` is its place among the script's calls, and `digest` stands for what the script passed.
    """

    number: int
    digest: str
    tool: str
    proposal: Proposal
    rule: str | None
    message: str | None
    charges: tuple[Charge, ...]


@dataclass(frozen=True, slots=True)
class PausedScript:
    """`calls_made` counts its calls so far, and `writes` describes those that changed something."""

    id: str
    started_at: float
    calls_made: int
    writes: tuple[str, ...]
    gathered: tuple[Gathered, ...]


@dataclass(frozen=True, slots=True)
class Decision:
    approved: bool
    decided_by: str
    decided_at: float
    reason: str | None = None
    edit: Proposal | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Approval:
    """`deadline` is the one column behind `expires_at`, `lease_until` and `finished_at`."""

    id: str
    status: str
    caller: Principal
    tool: str
    asked: Proposal
    surface: str
    run_id: str
    call_id: str
    thread_id: str | None
    select: str | None
    created_at: float
    deadline: float
    # The rule that asked, what it tells the reviewer, and what the call will spend if it runs.
    rule: str | None = None
    message: str | None = None
    charges: tuple[Charge, ...] = ()
    script: PausedScript | None = None
    decision: Decision | None = None
    result: ToolResult | None = None

    @property
    def proposal(self) -> Proposal:
        """What runs if it is approved."""
        return self.decision.edit if self.decision and self.decision.edit else self.asked

    @property
    def expires_at(self) -> float | None:
        return self.deadline if self.status in OPEN_STATUSES else None

    @property
    def lease_until(self) -> float | None:
        return self.deadline if self.status == "running" else None

    @property
    def finished_at(self) -> float | None:
        return self.deadline if self.status in ("done", "denied", "unknown") else None


def approval_id_of(call_id: str) -> str:
    return "apr_" + call_id.removeprefix("call_")
