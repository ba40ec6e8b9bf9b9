"""Why an approval cannot be decided or used, in words for whoever asked."""

from ..errors import Refusal
from .record import Approval


def about(approval: Approval, kind: str, message: str) -> Refusal:
    return Refusal(kind, message, approval_id=approval.id, tool=approval.tool)


def not_found() -> Refusal:
    return Refusal("approval-not-found", "No approval has that id.")


def stale(approval: Approval, why: str) -> Refusal:
    message = f"Approval {approval.id} cannot be used: {why}. The call was not run."
    return about(approval, "approval-stale", message)


def not_pending(approval: Approval) -> Refusal:
    if approval.status == "expired":
        return dead_end(approval)
    message = f"Approval {approval.id} has already been decided. Its status is {approval.status}."
    return about(approval, "approval-already-decided", message)


def dead_end(approval: Approval) -> Refusal:
    if approval.status == "expired":
        message = f"Approval {approval.id} has expired, and the call was not run."
        return about(approval, "approval-expired", message)
    if approval.status == "unknown":
        message = (
            f"The server stopped while it ran approval {approval.id}, so the outcome is unknown. "
            "It will not run again. Check whether the API carried it out."
        )
        return about(approval, "outcome-unknown", message)
    reason = approval.decision and approval.decision.reason
    message = "A reviewer denied this call, so it was not run. Do not ask for it again."
    return about(approval, "approval-denied", f"{message} Reason: {reason}" if reason else message)
