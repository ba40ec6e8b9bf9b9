"""What is stored about a call that needs approval, and how results are stored."""

import base64
from dataclasses import dataclass
from typing import Any

from ..principal import Principal
from ..tool import Attachment, ToolResult

STATUSES = ("pending", "approved", "running", "done", "denied", "expired", "unknown")


@dataclass(frozen=True, slots=True)
class Proposal:
    """Arguments, the request that they make as a reviewer sees it, and the digest of both."""

    arguments: dict[str, Any]
    request: str
    fingerprint: str


@dataclass(frozen=True, slots=True)
class Decision:
    approved: bool
    decided_by: str
    decided_at: float
    reason: str | None = None
    edit: Proposal | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Approval:
    """`deadline` is when it expires, when a running call's lease ends, or when it finished."""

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
    decision: Decision | None = None
    result: ToolResult | None = None

    @property
    def proposal(self) -> Proposal:
        """What runs if it is approved."""
        return self.decision.edit if self.decision and self.decision.edit else self.asked


def approval_id_of(call_id: str) -> str:
    return "apr_" + call_id.removeprefix("call_")


def result_to_data(result: ToolResult) -> dict[str, Any]:
    result = result.redacted()
    return {
        "output": result.output,
        "is_error": result.is_error,
        "metadata": result.metadata,
        "parts": [[part.media_type, base64.b64encode(part.data).decode()] for part in result.parts],
        "notes": result.notes,
        "error_kind": result.error_kind,
        "outcome_unknown": result.outcome_unknown,
    }


def result_from_data(data: dict[str, Any]) -> ToolResult:
    parts = [Attachment(media_type, base64.b64decode(text)) for media_type, text in data["parts"]]
    return ToolResult(**{**data, "parts": parts})
