"""A call on its way through the gateway, and the ways in which it can end."""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from .principal import Principal
from .tool import Arguments, ToolContext, ToolResult

if TYPE_CHECKING:
    from .approvals.record import Approval


def new_id(prefix: str) -> str:
    return f"{prefix}_{os.urandom(12).hex()}"


@dataclass(slots=True)
class Call:
    """`resumes` is the id of the approval that the caller says this call continues."""

    tool: str
    arguments: Arguments
    principal: Principal
    surface: str
    run_id: str = field(default_factory=lambda: new_id("run"))
    call_id: str = field(default_factory=lambda: new_id("call"))
    thread_id: str | None = None
    select: str | None = None
    resumes: str | None = None
    idempotency_key: str | None = None
    context: ToolContext | None = None


@dataclass(slots=True)
class Outcome:
    """Without a `result`, the call waits on its `approval`. A `cached` one comes from the store."""

    run_id: str
    call_id: str
    result: ToolResult | None = None
    select: str | None = None
    approval: "Approval | None" = None
    cached: bool = False

    @property
    def label(self) -> str:
        if self.result is not None:
            failure = self.result.error_kind or "tool-error"
            return "replayed" if self.cached else failure if self.result.is_error else "ok"
        assert self.approval is not None
        return f"approval-{self.approval.status}"


class Refusal(Exception):
    """The request was not carried out. The message and the `facts` are safe to show its sender."""

    def __init__(self, kind: str, message: str, **facts: Any) -> None:
        super().__init__(message)
        self.kind = kind
        self.facts = facts
