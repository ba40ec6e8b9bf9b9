"""Move waiting records on when their time comes: poll an operation, or go on with a script.

One task in a worker serves all the calls that wait for one record. Every worker also looks for the
records that nobody waits for. Whoever moves a record's `wake_at` on does the work.
"""

import asyncio
import contextvars
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from ..capacity.memory import RESERVATION, MemoryReservation
from ..errors import Refusal
from ..gateway.call import Call, Handler, Origin
from ..gateway.core import Core
from ..gateway.operations import Ended, Lost, OnEnd, Operation, final_result, poll
from ..gateway.principal import Principal
from ..gateway.progress import LISTENER
from ..tools.builtin_names import RUN_SCRIPT, unused
from .runs import ApprovedRuns
from .waits import Alarm, WaitStore
from .watcher import Watcher

_LOOK_SECONDS = 1
_RETRY_SECONDS = 1
# How long a worker leaves alone a record that only another can move on.
_SKIP_SECONDS = 30
_MOST_UNATTENDED = 32

CallerLookup = Callable[[Principal], Awaitable[Principal | None]]


class _Visit(NamedTuple):
    """`waiter` is the call with which the record's caller waits, if it does."""

    invoke: Handler
    waiter: Call | None = None


class Follower:
    def __init__(
        self,
        core: Core,
        runs: ApprovedRuns,
        watcher: Watcher,
        lookup: CallerLookup,
        on_end: OnEnd | None,
    ) -> None:
        self._on_end = on_end
        self._runs_scripts = unused(RUN_SCRIPT, core.tools) in core.access.builtins
        self._core, self._runs, self._records = core, runs, runs.records
        self._watcher, self._lookup = watcher, lookup
        self._waits = WaitStore(core.store)
        self._waiters: Counter[str] = Counter()
        self._attending: dict[str, asyncio.Task[None]] = {}
        self._steps: dict[str, asyncio.Task[float | None]] = {}
        self._skipped: dict[str, float] = {}

    @contextmanager
    def attending(self, approval_id: str, waiter: Call) -> Iterator[None]:
        """Move a record on, as the caller who waits for it, until the block ends."""
        if not self._waiters[approval_id]:
            visit = _Visit(waiter.invoke, waiter)
            first = self._start(approval_id, visit)
            self._attending[approval_id] = asyncio.create_task(
                self._attend(approval_id, visit, first)
            )
        self._waiters[approval_id] += 1
        try:
            yield
        finally:
            self._waiters[approval_id] -= 1
            if not self._waiters[approval_id]:
                del self._waiters[approval_id]
                self._attending.pop(approval_id).cancel()

    async def run(self, invoke: Handler) -> None:
        """Keep moving on the records whose callers are away."""
        places = asyncio.Semaphore(_MOST_UNATTENDED)
        while not self._watcher.is_stopping:
            now = time.time()
            self._skipped = {one: until for one, until in self._skipped.items() if until > now}
            with suppress(Refusal):
                for one in await self._waits.due(now) if self._records.store.exists() else ():
                    if not (one in self._waiters or one in self._steps or one in self._skipped):
                        await places.acquire()
                        step = contextvars.Context().run(self._start, one, _Visit(invoke))
                        step.add_done_callback(lambda _: places.release())
            await asyncio.sleep(_LOOK_SECONDS)

    async def _attend(self, approval_id: str, visit: _Visit, step: Awaitable[float | None]) -> None:
        while (wake_at := await asyncio.shield(step)) is not None:
            await asyncio.sleep(wake_at - time.time())
            step = self._start(approval_id, visit)

    def _start(self, approval_id: str, visit: _Visit) -> "asyncio.Task[float | None]":
        """Start a step, or return the one under way. It ends even if its caller leaves."""
        step = self._steps.get(approval_id)
        if step is None or step.done():
            step = self._core.claims.start(self._step(approval_id, visit))
            self._steps[approval_id] = step
        return step

    async def _step(self, approval_id: str, visit: _Visit) -> float | None:
        """Do what is due. Return when to look again, or None if the record no longer waits."""
        try:
            if self._watcher.is_stopping or not (alarm := await self._waits.alarm(approval_id)):
                return None
            if alarm.status not in ("accepted", "waiting", "running", "unknown"):
                await self._waits.move(alarm, None)
                return None
            if alarm.wake_at > (now := time.time()):
                # It may be another worker's lease, which usually ends early.
                return min(alarm.wake_at, now + max(_RETRY_SECONDS, (alarm.wake_at - now) / 4))
            reservation = MemoryReservation(self._core.bytes_in_flight, alarm.caller.name)
            RESERVATION.set(reservation)
            with reservation:
                if alarm.wait.operation:
                    LISTENER.set(None)
                    return await self._poll(alarm, alarm.wait.operation, visit)
                return await self._wake_script(alarm, visit)
        except Refusal as refusal:
            if refusal.kind == "credentials-unavailable":
                return self._skip(approval_id)
            return time.time() + _RETRY_SECONDS
        finally:
            del self._steps[approval_id]

    async def _poll(self, alarm: Alarm, operation: Operation, visit: _Visit) -> float | None:
        if (caller := await self._caller(alarm, visit)) is None:
            reason = f"'{alarm.caller.name}' no longer has access."
            await self._end(alarm, operation, Lost(reason))
            return None
        context = await self._core.access.context(caller)
        if not operation.is_same_read(self._core, context):
            return self._skip(alarm.id)
        if not (held := await self._take(alarm)):
            return time.time()
        origin = Origin(alarm.surface, "approval", approval_id=alarm.id)
        started = Call("", {}, caller, origin, *alarm.ids)
        started.invoke = visit.invoke
        answer = await poll(operation, started, context)
        if isinstance(answer, Ended | Lost):
            await self._end(alarm, operation, answer)
            return None
        await self._waits.move(held, wake_at := time.time() + answer)
        return wake_at

    async def _end(self, alarm: Alarm, operation: Operation, end: Ended | Lost) -> None:
        if (approval := await self._records.get(alarm.id)) and approval.result:
            result = final_result(approval.result, operation, end)
            if self._on_end:
                await self._on_end(result)
            await self._waits.end(approval, result)
            self._watcher.wake(alarm.id)

    async def _wake_script(self, alarm: Alarm, visit: _Visit) -> float | None:
        caller = await self._caller(alarm, visit)
        needs_caller = alarm.wait.needs_token and visit.waiter is None
        if caller is None or needs_caller or not self._runs_scripts:
            return self._skip(alarm.id)
        if alarm.status == "running":
            later = time.time() + _RETRY_SECONDS
            await self._waits.move(alarm, later)
            return later
        steps = [self._start(one, visit) for one in alarm.wait.operations]
        times = [await asyncio.shield(step) for step in steps]
        if running := [wake_at for wake_at in times if wake_at is not None]:
            await self._waits.move(alarm, max(running))
            return max(running)
        # A short lease will do, since the run takes a claim of its own.
        is_ours = not self._watcher.is_stopping and await self._take(alarm, _RETRY_SECONDS)
        if is_ours and (approval := await self._records.get(alarm.id)):
            await self._runs.continue_script(approval, caller, visit.invoke, visit.waiter)
            self._watcher.wake(alarm.id)
        return time.time()

    async def _take(self, alarm: Alarm, seconds: float | None = None) -> Alarm | None:
        lease = seconds or self._core.limits.lease_seconds
        return await self._waits.move(alarm, time.time() + lease)

    async def _caller(self, alarm: Alarm, visit: _Visit) -> Principal | None:
        return visit.waiter.principal if visit.waiter else await self._lookup(alarm.caller)

    def _skip(self, approval_id: str) -> float:
        self._skipped[approval_id] = time.time() + _SKIP_SECONDS
        return time.time() + _RETRY_SECONDS
