"""The tool with which a model comes back for a call that waits."""

from ..gateway.builtins import BuiltinTool
from ..gateway.call import DEFAULT_WAIT_SECONDS, Call, Origin
from ..gateway.outcome import Outcome
from ..gateway.principal import Principal
from ..tools.builtin_names import RESUME_APPROVAL
from ..tools.tool import closed_object
from .service import LONGEST_WAIT_SECONDS, ApprovalService

_WAIT = f"Default {DEFAULT_WAIT_SECONDS}, at most {LONGEST_WAIT_SECONDS}."
RESUME_TOOL = BuiltinTool(
    RESUME_APPROVAL,
    "Continue a call that answered `approval required: <id>`, `accepted: <id>` or "
    "`waiting: <id>`. Waits for the decision or the work, and returns the result. Safe to repeat.",
    closed_object(
        "approval_id",
        approval_id={"type": "string"},
        reason={"type": "string", "description": "Why you want the call, for the reviewer."},
        wait_seconds={"type": "number", "minimum": 0, "description": _WAIT},
    ),
    destructive=True,
    idempotent=True,
)


def resume_call(approval_id: str, caller: Principal, origin: Origin, seconds: float = 0) -> Call:
    """Build a call of the tool, which waits `seconds` for a decision."""
    arguments = {"approval_id": approval_id, "wait_seconds": seconds}
    return Call(RESUME_APPROVAL, arguments, caller, origin)


async def resume_approval(approvals: ApprovalService, call: Call) -> Outcome:
    seconds = min(LONGEST_WAIT_SECONDS, call.arguments.get("wait_seconds", call.wait_seconds))
    approval_id = call.arguments["approval_id"]
    if reason := call.arguments.get("reason", "").strip():
        await approvals.records.add_reason(approval_id, call.principal.name, reason)
    return await approvals.resume(call, approval_id, seconds)
