"""What a server promises, as pure functions: each gives the `Effect` of one request about a job."""

from dataclasses import dataclass, replace
from typing import NamedTuple

ASK_ABOVE, DENY_ABOVE, BUDGET = 100, 5000, 3000
DECLINED = "declined"


class Write(NamedTuple):
    """A request to the API. No two have the same order, and only `pay` spends from a budget."""

    caller: str
    tool: str
    order: str
    amount: int

    @property
    def arguments(self):
        return {"order_id": self.order, "amount": self.amount}

    @property
    def is_declined(self):
        return self.order.startswith(DECLINED)

    @property
    def price(self):
        return self.amount if self.tool == "pay" else 0


@dataclass(frozen=True)
class Job:
    """A call or a script. `rounds` are the writes still to come, of which a script gathers several.

    state: new, pending, approved, denied, or the answer with which it ended.
    """

    caller: str
    surface: str
    key: str | None
    tool: str
    arguments: dict
    rounds: tuple[tuple[Write, ...], ...]
    state: str = "new"
    approvals: tuple[str, ...] = ()

    @property
    def is_script(self):
        return self.tool == "run_script"

    @property
    def is_open(self):
        return self.state in ("new", "pending", "approved", "denied")


class Effect(NamedTuple):
    """The kind of answer, the job afterwards, and all that the API receives."""

    answer: str
    job: Job
    sent: tuple[Write, ...] = ()


def spent_by(writes):
    return sum(write.price for write in writes if not write.is_declined)


def ask(job, left):
    """Its caller makes the call, repeats it with its key, or resumes it. `left` is of the budget."""
    if job.state in ("new", "approved"):
        return _run(job, left, is_approved=job.state == "approved")
    if job.state == "denied":
        return _end(job, "script-failed" if job.is_script else "approval-denied")
    return Effect(job.state, job)


def decide(job, left, approved, amount=None):
    """A reviewer decides its last approval, perhaps with another amount."""
    if job.state != "pending":
        return Effect("approval-already-decided", job)
    if not approved:
        return Effect("denied", replace(job, state="denied"))
    agreed = job
    if amount is not None:
        if job.is_script:
            return Effect("bad-request", job)
        if amount > DENY_ABOVE:
            return Effect("policy-denied", job)
        agreed = replace(job, rounds=((job.rounds[0][0]._replace(amount=amount),),))
    if job.surface == "mcp":
        return Effect("approved", replace(agreed, state="approved"))
    effect = _run(agreed, left, is_approved=True)
    return effect._replace(job=job) if effect.answer == "budget-exceeded" else effect


def _run(job, left, is_approved):
    sent = ()
    for place, writes in enumerate(job.rounds):
        first = writes[0]
        if first.amount > DENY_ABOVE:
            return _refuse(job, "policy-denied", sent)
        if first.amount > ASK_ABOVE and not (is_approved and place == 0):
            return Effect("pending", replace(job, state="pending", rounds=job.rounds[place:]), sent)
        if first.price > left - spent_by(sent):
            return _refuse(job, "budget-exceeded", sent)
        sent += writes
        if any(write.is_declined for write in writes):
            return _end(job, "script-failed" if job.is_script else "tool-error", sent)
    return _end(job, "ok", sent)


def _refuse(job, kind, sent):
    """A refusal ends a script, but leaves a call as it was."""
    return _end(job, "script-failed", sent) if job.is_script else Effect(kind, job)


def _end(job, answer, sent=()):
    return Effect(answer, replace(job, state=answer), sent)
