"""Random jobs, and the requests that callers and the reviewer make about them."""

from typing import NamedTuple

from tests.support.model import promises
from tests.support.model.promises import ASK_ABOVE, DECLINED, DENY_ABOVE, Effect, Job, Write
from tests.support.serving import mcp_request

AGENTS = ("ann", "bob")
REVIEWER = "rita"


class Move(NamedTuple):
    """A request, and the effect that it must have on `job`."""

    job: Job
    effect: Effect
    sender: str
    path: str
    body: dict
    headers: dict | None = None

    @property
    def is_decision(self):
        return self.path.endswith("/decide")

    @property
    def is_repeatable(self):
        return bool(self.job.key or self.job.approvals)


def new_job(random, number):
    caller, surface = random.choice(AGENTS), random.choice(["rest", "rest", "mcp"])
    key = f"key-{number}" if surface == "rest" and random.random() < 0.75 else None

    def round_of(place, most):
        tool, amount = random.choice(["pay", "ship"]), _amount(random)
        # Which of several gathered payments fits a budget is left to chance.
        count = 1 if tool == "pay" else random.randint(1, most)
        kinds = random.choices(["order", DECLINED], [12, 1], k=count)
        orders = (f"{kind}-{number}-{place}-{n}" for n, kind in enumerate(kinds))
        return tuple(Write(caller, tool, order, amount) for order in orders)

    if random.random() < 0.65:
        (write,) = round_of(0, 1)
        return Job(caller, surface, key, write.tool, write.arguments, ((write,),))
    rounds = tuple(round_of(place, 3) for place in range(random.randint(2, 4)))
    return script(caller, surface, key, rounds)


def script(caller, surface, key, rounds):
    lines = (", ".join(f"call({w.tool!r}, {w.arguments})" for w in writes) for writes in rounds)
    code = "".join(["import asyncio\n", *(f"await asyncio.gather({line})\n" for line in lines)])
    return Job(caller, surface, key, "run_script", {"code": f"{code}'finished'"}, rounds)


def next_move(random, job, left):
    """Mostly what takes the job further, and sometimes what must change nothing."""
    if job.state == "new":
        return ask(random, job, left)
    if random.random() < 0.1:
        return _intrusion(random, job)
    decides = random.random() < (0.8 if job.state == "pending" else 0.2)
    return (decide if decides and job.approvals else ask)(random, job, left)


def ask(random, job, left):
    effect = promises.ask(job, left)
    if job.approvals and not (job.key and random.random() < 0.4):
        # Any of a script's approvals leads on to where it is now.
        path = f"/approvals/{random.choice(job.approvals)}/resume"
        return Move(job, effect, job.caller, path, {})
    if job.surface == "mcp":
        params = {"name": job.tool, "arguments": job.arguments}
        return Move(job, effect, job.caller, "/mcp", *mcp_request("tools/call", params))
    return _invocation(job, effect, job.arguments)


def decide(random, job, left):
    approved = random.random() < 0.8
    amount = _amount(random) if approved and random.random() < 0.3 else None
    return decision(job, left, approved, amount)


def decision(job, left, approved, amount=None):
    body = {"approved": approved}
    if amount is not None:
        body["edited_arguments"] = job.rounds[0][0].arguments | {"amount": amount}
    effect = promises.decide(job, left, approved, amount)
    return Move(job, effect, REVIEWER, f"/approvals/{job.approvals[-1]}/decide", body)


def _intrusion(random, job):
    if not job.approvals:
        other = {"code": "1"} if job.is_script else {"order_id": "other", "amount": 1}
        return _invocation(job, Effect("idempotency-key-reused", job), other)
    path = f"/approvals/{job.approvals[-1]}"
    if random.random() < 0.5:
        return Move(job, Effect("forbidden", job), job.caller, f"{path}/decide", {"approved": True})
    (stranger,) = set(AGENTS) - {job.caller}
    return Move(job, Effect("approval-not-found", job), stranger, f"{path}/resume", {})


def _invocation(job, effect, arguments):
    headers = {"Idempotency-Key": job.key} if job.key else None
    path = f"/tools/{job.tool}/invoke"
    return Move(job, effect, job.caller, path, {"arguments": arguments}, headers)


def _amount(random):
    ranges = [(1, ASK_ABOVE), (ASK_ABOVE + 1, 900), (DENY_ABOVE + 1, 9000)]
    return random.randint(*random.choices(ranges, [9, 10, 1])[0])
