"""Make random moves on real servers, and after each compare all that can be seen with the model.

Undisturbed, a move has exactly its promised effect. After a fault its sender tries again, and must
get that same effect. Only a server that died, or a script that lost its store, may end otherwise:
then the answer says so, and the API has received no more than was promised.
"""

import re
import time
from collections import Counter
from dataclasses import replace

from tests.support.model import moves
from tests.support.model.deployment import NO_ANSWER, Seen
from tests.support.model.moves import AGENTS
from tests.support.model.promises import ASK_ABOVE, BUDGET, Job, Write, spent_by

UNKNOWN, DECIDED, UNAVAILABLE = "outcome-unknown", "approval-already-decided", "store-unavailable"
CHEAP_FAULTS = ("race", "race", "brief_stall", "hang_up")
# What a move's sender may get at first, in place of its answer.
EXCUSES = dict.fromkeys(["brief_stall", "long_stall", "outage"], UNAVAILABLE)
EXCUSES |= {"crash": NO_ANSWER, "hang_up": NO_ANSWER, "pause": "request-in-progress"}
_RECOVERY_SECONDS = 20


class Trial:
    def __init__(self, deployment, random):
        self._deployment, self._random = deployment, random
        self._jobs = {}
        self._left = dict.fromkeys(AGENTS, BUDGET)
        # The writes that the API must have, and those that it may have.
        self._sent, self._perhaps_sent = set(), set()
        # A pending payment shows what is left of its caller's budget.
        self._gauges = {caller: self._park_a_gauge(caller) for caller in AGENTS}
        self._strays = set(self._gauges.values())
        self.answers = Counter()

    def run(self, steps, faults, answers):
        """Go on beyond `steps` until each of `answers` was given, since races decide the course.

        Each of `faults` is its name, and whether it strikes while the API holds a request.
        """
        due, step = list(faults), 0
        while step < steps or due or (step < 10 * steps and answers - self.answers.keys()):
            step += 1
            number, move = self._choose(step)
            fault, at_api = None, self._random.random() < 0.5
            is_time = due and step > steps * (1 - len(due) / len(faults))
            if is_time and move.effect.job != move.job and (move.effect.sent or not due[0][1]):
                if move.is_repeatable or due[0][0] != "pause":
                    fault, at_api = due.pop(0)
            elif move.is_repeatable and self._random.random() < 0.25:
                fault = self._random.choice(CHEAP_FAULTS)
            write = self._random.choice(move.effect.sent or [None]) if at_api else None
            self.step(number, move, fault, write)
        # Whatever was reported as unknown must not come back to life.
        for number, job in list(self._jobs.items()):
            if job.state == UNKNOWN and (job.key or job.approvals):
                self.step(number, moves.ask(self._random, job, self._left[job.caller]))

    def step(self, number, move, fault=None, write=None):
        """Make one move on the job of this number, and give the job as it is then."""
        # pytest shows these lines when the test fails.
        print(f"job {number} ({move.job.state}): {move.sender} {move.path} {move.body}")
        print(f"    expecting {move.effect.answer}", f"despite {fault} at {write}" * bool(fault))
        if fault is None:
            seen = self._deployment.make(move)
            assert seen.kind == move.effect.answer, seen
        elif fault == "race":
            move, seen = self._race(move)
        else:
            seen = self._recover(move, fault, getattr(self._deployment, fault)(move, write))
        print(f"    {seen}")
        self.answers[seen.kind] += 1
        may_be_cut_short = fault == "crash" or (move.job.is_script and fault is not None)
        is_cut_short = seen.kind != move.effect.answer or (
            may_be_cut_short and seen.kind == "script-failed"
        )
        self._jobs[number] = (self._cut_short if is_cut_short else self._as_promised)(move, seen)
        self._check_report(self._jobs[number], seen)
        _soon(self._check, _RECOVERY_SECONDS if fault else 0)
        return self._jobs[number]

    def _choose(self, step):
        random = self._random
        known = [n for n, job in self._jobs.items() if job.key or job.approvals]
        still_open = [n for n in known if self._jobs[n].is_open]
        number = random.choice(random.choices([[], still_open, known], [3, 5, 2])[0] or [step])
        job = self._jobs.get(number) or moves.new_job(random, number)
        return number, moves.next_move(random, job, self._left[job.caller])

    def _race(self, move):
        rivals = [move] * 6
        if move.sender == moves.REVIEWER:
            left = self._left[move.job.caller]
            rivals = [moves.decide(self._random, move.job, left) for _ in rivals]
        outcomes = list(zip(rivals, self._deployment.race(rivals), strict=True))
        winners = [(one, seen) for one, seen in outcomes if seen.kind == one.effect.answer]
        losses = {seen.kind for one, seen in outcomes if seen.kind != one.effect.answer}
        # A claim that a budget then refuses is given back, and a loser may see it either way.
        busy = {DECIDED, "request-in-progress", "running", "approved"}
        assert winners and losses <= busy, outcomes
        changes = [(one, seen) for one, seen in winners if one.effect.job != one.job]
        assert len(changes) <= 1 or not move.is_decision, changes
        return (changes or winners)[0]

    def _recover(self, move, fault, first):
        """The answer that stands, once the move's sender has tried again for long enough."""
        print(f"    at first {first}")
        job, endings = move.job, {move.effect.answer}
        if fault == "crash" or (job.is_script and fault in ("pause", "long_stall", "outage")):
            endings |= {UNKNOWN, "script-failed"} if job.is_script else {UNKNOWN}
        assert first.kind in {*endings, EXCUSES[fault]}, first
        if first.kind == UNAVAILABLE and not job.is_script:
            assert set(move.effect.sent).isdisjoint(self._deployment.api.writes), "503, yet sent"
        elif first.kind != UNAVAILABLE and not move.is_repeatable:
            return first
        if first.kind in endings and fault != "pause":
            endings = {first.kind}

        def try_again():
            seen = self._deployment.make(move)
            if seen.kind == DECIDED not in endings and (first.kind != UNAVAILABLE or job.is_script):
                seen = self._outcome_of_decision(move)
            if seen.kind == UNKNOWN not in endings:
                raise RuntimeError(f"{seen} is final, and none of {endings}")
            assert seen.kind in endings, f"{seen} is none of {endings}"
            assert seen.kind != "pending" or job.state == "new" or self._is_next(move, seen)
            return seen

        return _soon(try_again, _RECOVERY_SECONDS)

    def _outcome_of_decision(self, move):
        if move.effect.answer in ("approved", "denied"):
            return Seen(self._deployment.get(f"/approvals/{move.job.approvals[-1]}")["status"])
        return self._deployment.make(moves.ask(self._random, move.job, left=0))

    def _is_next(self, move, seen):
        """Whether a pending answer names a new approval exactly if the job has moved on to one."""
        return (seen.approval_id in move.job.approvals) == (move.effect.job == move.job)

    def _as_promised(self, move, seen):
        job = move.effect.job
        self._sent.update(move.effect.sent)
        self._left[job.caller] -= spent_by(move.effect.sent)
        if seen.kind == "pending":
            assert self._is_next(move, seen), seen
            job = replace(job, approvals=tuple(dict.fromkeys([*job.approvals, seen.approval_id])))
        return job

    def _cut_short(self, move, seen):
        """Take over what the servers say of the budget and of approvals, if it is within bounds."""
        job, sent = move.job, move.effect.sent
        self._perhaps_sent.update(sent)
        self._deployment.await_overdue_writes()
        before, left = self._left[job.caller], self._left_of(job.caller)
        received = set(sent).intersection(self._deployment.api.writes)
        assert spent_by(received) <= before - left <= sum(write.price for write in sent)
        self._left[job.caller] = left
        if move.effect.answer == "pending":
            unheard_of = self._pending() - self._expected_pending()
            assert len(unheard_of) <= (seen.kind != "script-failed"), unheard_of
            self._strays |= unheard_of
        return replace(job, state=seen.kind)

    def _check_report(self, job, seen):
        """A script that has stopped names each write that took effect, and none that was declined.

        If a fault cost it the API's refusal, it can only say that the outcome is unknown.
        """
        if seen.text.startswith("The script"):
            lost = {
                write
                for write in self._perhaps_sent
                if re.search(f'(?m)"{write.order}".*: outcome unknown$', seen.text)
            }
            orders = (write.order for write in self._deployment.api.writes if write not in lost)
            own = (order for order in orders if repr(order) in job.arguments["code"])
            wrong = [one for one in own if (f'"{one}"' in seen.text) == one.startswith("declined")]
            assert not wrong, f"The report is wrong about {wrong}: {seen.text}"

    def _check(self):
        received = Counter(self._deployment.api.writes)
        assert not [write for write, count in received.items() if count > 1], "sent twice"
        assert not received.keys() - self._sent - self._perhaps_sent, "sent, but never promised"
        assert not self._sent - received.keys(), "promised, but never sent"
        assert {caller: self._left_of(caller) for caller in AGENTS} == self._left
        assert self._pending() == self._expected_pending()

    def _expected_pending(self):
        waiting = (job for job in self._jobs.values() if job.state == "pending")
        return self._strays | {job.approvals[-1] for job in waiting}

    def _pending(self):
        ids, cursor = set(), ""
        while cursor is not None:
            page = self._deployment.get(f"/approvals?view=summary&cursor={cursor}")
            ids |= {one["approval_id"] for one in page["approvals"]}
            cursor = page["next_cursor"]
        return ids

    def _left_of(self, caller):
        return self._deployment.get(f"/approvals/{self._gauges[caller]}")["budgets"][0]["left"]

    def _park_a_gauge(self, caller):
        write = Write(caller, "pay", "gauge", ASK_ABOVE + 1)
        job = Job(caller, "rest", None, write.tool, write.arguments, ((write,),))
        return self._deployment.make(moves.ask(self._random, job, BUDGET)).approval_id


def _soon(check, seconds):
    """The value of `check`, as soon as it holds. Unlike `eventually`, this tells why it did not."""
    give_up = time.monotonic() + seconds
    while True:
        try:
            return check()
        except (AssertionError, KeyError):
            if time.monotonic() > give_up:
                raise
        time.sleep(0.05)
