"""Why an approval cannot be decided or used, in words for whoever asked."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ..errors import NOT_RUN, Refusal
from ..gateway.budgets import WAIT_ADVICE
from ..gateway.checks import DENIAL_ADVICE
from .record import Approval

_MOST_LINES = 100


def about(approval: Approval, kind: str, message: str) -> Refusal:
    return Refusal(kind, message, approval_id=approval.id, tool=approval.tool)


def not_run(approval: Approval) -> str:
    """Say what has not happened. A script may have written before it paused."""
    if approval.script is None or approval.script.is_undo:
        return f"{NOT_RUN}."
    text = "The calls for which the script paused were not made."
    if approval.wait:
        text = "The script did not go on after its wait."
    if writes := approval.script.writes:
        text += f" It had made these writes, so do not run it again as it is:\n{listed(writes)}"
    return text


def listed(lines: Sequence[str]) -> str:
    """Indent lines as a list, and only count those past a limit. Unknown outcomes come first."""
    named = sorted(lines, key=lambda line: not line.endswith("unknown"))[:_MOST_LINES]
    more = [f"and {len(lines) - len(named):,} more"] * (len(lines) > len(named))
    return textwrap.indent("\n".join([*named, *more]), "    ")


def not_found() -> Refusal:
    return Refusal("approval-not-found", "No approval has that id.")


def stale(approval: Approval, why: str) -> Refusal:
    message = f"Approval {approval.id} cannot be used: {why}. {not_run(approval)}"
    return about(approval, "approval-stale", message)


@contextmanager
def worded_for_reviewer(subject: str) -> Iterator[None]:
    """Reword a rule's or a budget's refusal of `subject`, without its advice to a model."""
    try:
        yield
    except Refusal as refusal:
        if refusal.kind not in ("policy-denied", "budget-exceeded"):
            raise
        message = str(refusal).replace(NOT_RUN, f"{subject} cannot be approved")
        message = message.replace(WAIT_ADVICE, "").removesuffix(DENIAL_ADVICE)
        raise Refusal(refusal.kind, message.strip(), **refusal.facts) from None


def not_pending(approval: Approval) -> Refusal:
    if approval.status == "expired":
        return final_refusal(approval)
    message = f"Approval {approval.id} has already been decided. Its status is {approval.status}."
    return about(approval, "approval-already-decided", message)


def final_refusal(approval: Approval) -> Refusal:
    if approval.status == "expired":
        message = f"Approval {approval.id} has expired. {not_run(approval)}"
        return about(approval, "approval-expired", message)
    if approval.status == "cancelled":
        message = f"{approval.id} was withdrawn by its caller. {not_run(approval)}"
        return about(approval, "approval-cancelled", message)
    if approval.status == "unknown":
        message = (
            f"The server stopped while it ran approval {approval.id}, so the outcome is unknown. "
            "It will not run again. Check whether the API carried it out."
        )
        return about(approval, "outcome-unknown", message)
    reason = approval.decision and approval.decision.reason
    message = "A reviewer denied this call, so it was not run. Do not ask for it again."
    return about(approval, "approval-denied", f"{message} Reason: {reason}" if reason else message)
