"""How a call ends: with a result, or paused until its caller resumes it."""

from typing import Any

from msgspec import Struct

from ..tools.result import ToolResult

# The statuses of a call that waits for an operation, and of a script that sleeps or waits.
WAITING_STATUSES = ("accepted", "waiting")


class Done(Struct):
    """A call that ran. A `cached` one ran earlier, and its result comes from the store."""

    tool: str
    run_id: str
    call_id: str
    result: ToolResult
    select: str | None = None
    cached: bool = False
    approval_id: str | None = None
    notes: tuple[str, ...] = ()

    def describe(self, facts: dict[str, Any]) -> None:
        """Add how the call ended to the facts of its audit line."""
        result = self.result
        if self.cached:
            facts["outcome"] = "replayed"
        elif result.is_error:
            facts["outcome"] = result.error_kind or "tool-error"
        else:
            facts["outcome"] = "accepted" if result.is_accepted else "ok"
        facts["call_id"] = self.call_id
        if self.approval_id is not None:
            facts["approval_id"] = self.approval_id
        if result.metadata and "status" in result.metadata:
            facts["status"] = result.metadata["status"]
        if result.change_id:
            facts["change_id"] = result.change_id
        if result.outcome_unknown:
            facts["outcome_unknown"] = True


class Pause(Struct):
    """A call that has no result yet. Its caller resumes it by `approval_id`.

    status: that of its approval. A script's call has "gathered", and no approval of its own.
        It is "accepted" while the API works on it, and "waiting" while a script sleeps or waits.
    reason: why it waits, or what its reviewer said.
    is_script: it is a script, which has therefore run in part.
    has_just_run: the call that gets this outcome is the one that set the work going.
    """

    tool: str
    run_id: str
    call_id: str
    approval_id: str
    status: str
    reason: str | None = None
    is_script: bool = False
    has_just_run: bool = False

    @property
    def goes_on_by_itself(self) -> bool:
        return self.status in WAITING_STATUSES

    def describe(self, facts: dict[str, Any]) -> None:
        decided = f"approval-{self.status if self.approval_id else 'required'}"
        facts["outcome"] = self.status if self.goes_on_by_itself else decided
        facts["call_id"] = self.call_id
        if self.approval_id:
            facts["approval_id"] = self.approval_id


Outcome = Done | Pause
