"""`run_script`: start a script, park it when it needs approval or waits, and resume it."""

import asyncio
import hashlib
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from ..approvals.parking import Compare, park, park_waiting
from ..approvals.record import FAILED_WRITES, Approval, PausedScript, Proposal, Wait, approval_id_of
from ..approvals.resuming import ResumableTool, Resumption
from ..approvals.service import ApprovalService
from ..approvals.store import ApprovalStore
from ..approvals.views import outcome_of
from ..capacity.offload import offload
from ..errors import Refusal
from ..gateway.admission import Pool
from ..gateway.builtins import BuiltinTool
from ..gateway.call import Call, Verdict, new_id
from ..gateway.core import Core
from ..gateway.outcome import Outcome, Pause
from ..gateway.stopping import SHUTTING_DOWN, Interrupted, Interruptible, Stage
from ..storage.sweeping import sweep
from ..text import clipped
from ..tools.tool import Tool, closed_object
from .log import ScriptLog
from .repeats import RepeatGuard
from .reports import request_of, script_result
from .run import DIVERGED, Paused, ScriptRun, Waiting
from .sandbox import Ending, Sandbox, Stop

_DESCRIPTION = (
    "Run Python for a job of many calls. `await call(name, args, max_pages=None, select=None)` "
    "gives the parsed reply (with max_pages, the whole list) or raises, and waits for accepted "
    "work. full=True gives {status, headers, body}. The last expression is the result. time.sleep "
    "may last hours. Approval pauses it: `await asyncio.gather(*coroutines)` asks once, and takes "
    "no return_exceptions. Has json, re, math, datetime, collections, itertools. No network, "
    "yield, del, next(generator), key=d.get or exception subclasses. A file argument takes a "
    "binary reply or `await make_file(data, name)`. `await read_file(file)` gives bytes."
)


def script_tool(name: str) -> Tool:
    schema = closed_object("code", code={"type": "string", "maxLength": 50_000})
    return BuiltinTool(name, _DESCRIPTION, schema, destructive=True)


def _call_id_after(approval_id: str) -> str:
    """It is derived, so that a run which died just after pausing does not ask a second time."""
    return f"call_{hashlib.sha256(approval_id.encode()).hexdigest()[:24]}"


def _proposal(call: Call, script: PausedScript, shortfalls: list[str]) -> Proposal:
    request = request_of(call.arguments["code"], script, shortfalls)
    return Proposal(dict(call.arguments), request, script.id)


class ScriptService(ResumableTool):
    def __init__(self, tool: Tool, core: Core, records: ApprovalStore, compare: Compare) -> None:
        super().__init__(tool, core, records)
        self._compare = compare
        self._sandbox = Sandbox(self._limits)
        most = self._limits.max_scripts
        self._running = Pool(
            "scripts running", (most, "max_scripts"), (most / 2, "half of max_scripts")
        )

    async def answer(self, approvals: ApprovalService, call: Call) -> Outcome:
        if call.origin.approval_id:
            call.call_id = _call_id_after(call.origin.approval_id)
        if isinstance(resumed := call.origin.resumption, Resumption):
            log = ScriptLog(self._store, resumed.script.id, self._limits, resumed.claim.holder)
            await log.load()
            return await self._run(call, resumed.script, resumed, log)
        with self._running.held(call.principal.name):
            script = PausedScript(new_id("scr"), time.time(), 0, (), ())
            log = ScriptLog(self._store, script.id, self._limits)
            guard = RepeatGuard(self._store, self._limits, call, script)
            try:
                outcome = await self._run(call, script, None, log, guard.mark)
            except Refusal:
                self._core.claims.start(guard.release(log, is_paused=False))
                raise
        is_paused = isinstance(outcome, Pause)
        if call.origin.kind == "caller":
            remaining = script.started_at + call.wait_seconds - time.time()
            outcome = await approvals.wait_for(call, outcome, remaining)
        await guard.release(log, is_paused=is_paused)
        return outcome

    async def continued_as(self, approval: Approval) -> str | None:
        if stored := await super().continued_as(approval):
            return stored
        # Its next approval can be seen a moment before the outcome that names it is stored.
        following = approval_id_of(_call_id_after(approval.id))
        return following if await self._records.get(following, with_result=False) else None

    async def sweep(self) -> None:
        await sweep(self._store, "toolnexus_script_calls", time.time())
        await super().sweep()

    async def close(self) -> None:
        await asyncio.to_thread(self._sandbox.close)

    @contextmanager
    def _held(self, run: Call) -> Iterator[None]:
        with super()._held(run), self._running.held(run.principal.name):
            yield

    async def _run(
        self,
        call: Call,
        script: PausedScript,
        resumed: Resumption | None,
        log: ScriptLog,
        before_writing: Callable[[], Awaitable[None]] | None = None,
    ) -> Outcome:
        call.batch = script.id.replace("scr_", "chg_")
        call.context = await self._core.access.context(call.principal)
        decision = resumed.decision if resumed else None
        run = ScriptRun(
            self._core, self._records, self._compare, call, log, script, resumed, before_writing
        )
        ending = await self._ending_of(run, call.arguments["code"], script, resumed is not None)
        if isinstance(ending.stop, Paused | Waiting):
            try:
                if isinstance(ending.stop, Waiting):
                    return await self._wait(call, log, run.paused(), ending.stop.wait, resumed)
                return await self._park(call, log, run.paused())
            except Refusal as refusal:
                if resumed is not None:
                    raise
                # Nobody can come back for it, so its caller must learn what it has done.
                need = "wait" if isinstance(ending.stop, Waiting) else "pause for approval"
                ending.stop = Stop(f"it could not {need}. {str(refusal).removesuffix('.')}")
        elif ending.value is not None and run.replay_diverged:
            ending.value, ending.stop = None, Stop(DIVERGED)
        result = script_result(ending, log, run.notes())
        if decision and decision.approved and (failed := log.unsuccessful_writes(script.earlier)):
            result = replace(result, metadata={**(result.metadata or {}), FAILED_WRITES: failed})
        return call.done(result)

    async def _ending_of(
        self, run: ScriptRun, code: str, script: PausedScript, is_resumed: bool
    ) -> Ending:
        try:
            with Interruptible(self._core.stopping, Stage.SCRIPTS):
                return await self._sandbox.run(code, script.id, script.started_at, run.answer)
        except (Interrupted, Refusal) as error:
            if isinstance(error, Refusal) and error.kind != SHUTTING_DOWN:
                # A refusal invites a repeat, which only a resumed script can take without harm.
                if is_resumed or not run.has_written:
                    raise
                return Ending(stop=Stop(str(error).removesuffix(".")))
        if is_resumed:
            # Its log is in the store, so another server can take it on.
            message = "The server is stopping. Resume the script again shortly, and it goes on."
            raise Refusal(SHUTTING_DOWN, message, outcome_unknown=False)
        return Ending(stop=Stop("the server is stopping"))

    async def _wait(
        self,
        call: Call,
        log: ScriptLog,
        script: PausedScript,
        wait: Wait,
        resumed: Resumption | None,
    ) -> Outcome:
        """Store that the script waits. It keeps its id, unless that is of a denied approval."""
        await log.save()
        running_id = None
        if resumed and (resumed.decision is None or resumed.decision.approved):
            running_id = call.origin.approval_id
            await resumed.claim.release()
        elif parked := await self._records.get(approval_id_of(call.call_id)):
            return outcome_of(parked)

        async def asked() -> Proposal:
            return _proposal(call, script, log.shortfalls())

        return await park_waiting(
            self._records,
            call,
            # With a hook for credentials, the caller's own token may be what signs it in.
            replace(wait, needs_token=self._core.access.has_hook and bool(call.principal.token)),
            wait.until or time.time(),
            asked,
            script=script,
            running_id=running_id,
        )

    async def _park(self, call: Call, log: ScriptLog, script: PausedScript) -> Outcome:
        await log.save()
        if parked := await self._records.get(approval_id_of(call.call_id)):
            return outcome_of(parked)
        counts = Counter(one.tool for one in script.gathered)
        calls = ", ".join(f"{tool} ({count})" for tool, count in counts.items())
        charges = tuple(charge for one in script.gathered for charge in one.charges)
        message = (
            f"The script is paused before these calls: {calls}. It has made "
            f"{len(script.writes)} write{'s' * (len(script.writes) != 1)} so far, and goes on "
            "from here when it is resumed."
        )
        if shortfalls := log.shortfalls():
            message += f" It has read only part of a list. {clipped(shortfalls[0], 1000)}"
        call.verdict = Verdict("ask", None, message, charges)
        size = sum(one.proposal.size for one in script.gathered)
        asked = await offload(size, _proposal, call, script, shortfalls)
        return await park(self._records, call, asked, script)
