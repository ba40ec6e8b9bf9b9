"""One run of a script, from its start: replay the calls in its log, and make the rest."""

import asyncio
import hashlib
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace

from ..approvals.parking import Compare, propose
from ..approvals.record import PausedScript, PendingScriptCall, Wait
from ..approvals.resuming import Resumption, is_current
from ..approvals.store import ApprovalStore
from ..capacity import slices
from ..capacity.memory import COPIES, RESERVATION, SMALL_BYTES
from ..capacity.offload import offload
from ..errors import CallError, Refusal
from ..gateway.call import Call
from ..gateway.core import Core
from ..gateway.outcome import Pause
from ..gateway.progress import report_progress
from ..gateway.stopping import SHUTTING_DOWN
from ..results.at_rest import masked
from ..text import clipped, compact
from ..tools.result import REPLY_WITHHELD, ToolResult, kept_files, split_status
from ..tools.select import apply_select, check_select, work_to_select
from .files import MAKE_FILE, READ_FILE, answer_file_call
from .log import DENIED, CallEnding, LoggedCall, ScriptLog
from .sandbox import Round, Stop

_LONGEST_SUMMARY = 200
# A call is parsed, summarised and digested.
_WORK_FOR_A_BYTE = 4
_REFUSED = ("policy-denied", "budget-exceeded", "forbidden")
# Giving up the process and replaying costs more than a short sleep does.
_LONGEST_SLEEP_IN_PLACE = 1
_MOST_SLEEP_IN_PLACE = 3
DIVERGED = "its replay took another course than its first run"


class Paused(Stop):
    """Calls of the script need approval."""


class Waiting(Stop):
    """The script sleeps, or the API still works on some of its calls."""

    def __init__(self, wait: Wait) -> None:
        self.wait = wait


class UnknownOutcome(Stop):
    """A write may or may not have been made, so nothing can be built on it."""


class ScriptRun:
    """One run of a script.

    `script` says where it last paused, and `resumed` what has happened since.
    `before_writing` is awaited before each write, and may raise `Stop`.
    """

    def __init__(
        self,
        core: Core,
        records: ApprovalStore,
        compare: Compare,
        call: Call,
        log: ScriptLog,
        script: PausedScript,
        resumed: Resumption | None,
        before_writing: Callable[[], Awaitable[None]] | None,
    ) -> None:
        assert call.context is not None
        self._core, self._limits, self._records, self._compare = core, core.limits, records, compare
        self._call, self._context, self._log, self._script = call, call.context, log, script
        self._before_writing = before_writing
        self._decision = resumed.decision if resumed else None
        self._sleeps_over = resumed.wait.sleeps if resumed and resumed.wait else 0
        self._sleeps, self._slept, self._slept_in_place = 0, 0.0, 0.0
        self._wants_full: set[str] = set()
        self._takes_part: set[str] = set()
        self._sure_to_ask: set[int] = set()
        self._decided = {one.number: one for one in script.gathered}
        self._replay_until = max([*log.entries, *self._decided], default=-1)
        self._give_up = time.monotonic() + self._limits.script_seconds
        self._at_once = asyncio.Semaphore(self._limits.script_calls_at_once)
        self._count = 0
        self._log_bytes = 0
        self._reservation, self._counted = RESERVATION.get(), SMALL_BYTES
        self._stop: Exception | None = None
        self.gathered: list[PendingScriptCall] = []

    @property
    def replay_diverged(self) -> bool:
        """Whether it ended before the point that it had once reached."""
        return self._count <= self._replay_until

    @property
    def has_written(self) -> bool:
        return bool(self._log.writes() or self._log.failed_writes())

    def notes(self) -> list[str]:
        replies = (entry.reply for entry in self._log.entries.values() if entry.reply)
        notes = [note for reply in replies for note in reply.notes]
        return list(dict.fromkeys([*notes, *self._log.shortfalls()]))

    def paused(self) -> PausedScript:
        gathered = tuple(sorted(self.gathered, key=lambda one: one.number))
        made = len(self._log.entries)
        return replace(
            self._script, calls_made=made, writes=tuple(self._log.writes()), gathered=gathered
        )

    async def answer(self, waiting: Round) -> list[tuple[str, str]]:
        """The replies to one round of calls. Raises `Stop`, or `Refusal` if the store fails."""
        # The sandbox's thread starts each round, so a round has no context of its own.
        RESERVATION.set(self._reservation)
        numbered = dict(enumerate(waiting.calls, self._count))
        if waiting.sleep_seconds > 0:
            await self._sleep(waiting.sleep_seconds)
        self._count += len(numbered)
        if self._count > self._limits.max_script_calls:
            raise Stop(f"it may make {self._limits.max_script_calls:,} calls (max_script_calls)")
        calls = await offload(
            sum(map(len, waiting.calls)) * _WORK_FOR_A_BYTE,
            lambda: {number: self._inner(number, text) for number, text in numbered.items()},
        )
        # Before anything of this round is sent, all of it must be as it was and as it was approved.
        for number, (call, request) in calls.items():
            self._check(number, call, request)
        await asyncio.gather(*(self._settle(n, *pair) for n, pair in calls.items()))
        if self._stop is not None:
            raise self._stop
        if self.gathered:
            raise Paused
        replies = [reply for number in calls if (reply := self._log.entries[number].reply)]
        if operations := tuple(reply.text for reply in replies if reply.kind == "accepted"):
            raise Waiting(Wait(sleeps=self._sleeps, operations=operations))
        report_progress(f"The script's calls so far: {len(self._log.entries):,}")
        return [("ok" if one.kind == "unfollowed" else one.kind, one.text) for one in replies]

    async def _sleep(self, seconds: float) -> None:
        self._sleeps += 1
        self._slept += seconds
        if self._sleeps <= self._sleeps_over or self._count <= self._replay_until:
            return
        if self._slept > (most := self._limits.max_wait_seconds):
            raise Stop(f"it may sleep for {most:g} s in all (max_wait_seconds)")
        self._slept_in_place += seconds
        is_short = seconds <= _LONGEST_SLEEP_IN_PLACE and time.monotonic() + seconds < self._give_up
        if not is_short or self._slept_in_place > _MOST_SLEEP_IN_PLACE:
            raise Waiting(Wait(sleeps=self._sleeps, until=time.time() + seconds))
        await asyncio.sleep(seconds)

    def _inner(self, number: int, text: str) -> tuple[Call, LoggedCall]:
        try:
            name, arguments, max_pages, select, *flags = slices.loads(text)
            if not isinstance(name, str) or not isinstance(arguments, dict):
                raise TypeError
        except (ValueError, TypeError, RecursionError):
            raise Stop("call() takes a tool's name and a dict of arguments") from None
        call = self._call.inner(name, arguments, self._context, kind="script")
        call.max_pages, call.select = max_pages, select
        tool = self._core.checks.tool_meant(call)
        summary = clipped(f"{name} {masked(slices.dumps(arguments, compact))}", _LONGEST_SUMMARY)
        digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()
        self._log_bytes += len(text)
        if tool is not None and tool.confirm:
            self._sure_to_ask.add(number)
        if any(flags[:1]):
            self._takes_part.add(digest)
        if any(flags[1:]):
            self._wants_full.add(digest)
        return call, LoggedCall(digest, summary, tool is not None and not tool.effects.read_only)

    def _check(self, number: int, call: Call, request: LoggedCall) -> None:
        if entry := self._log.entries.get(number):
            if entry.request.digest != request.digest:
                raise Stop(DIVERGED)
            if entry.reply is None or entry.reply.kind == "unknown":
                raise _unknown(request)
        elif asked := self._decided.get(number):
            if asked.digest != request.digest:
                raise Stop(DIVERGED)
        elif number < self._script.calls_made + len(self._decided):
            raise Stop("the log of its earlier calls is no longer whole")

    async def _settle(self, number: int, call: Call, request: LoggedCall) -> None:
        try:
            if number not in self._log.entries:
                async with self._at_once:
                    if self._stop is None:
                        await self._make(number, call, request)
            elif (reply := self._log.entries[number].reply) and reply.kind == "accepted":
                await self._collect(number, call, request, reply.text)
        except (Stop, Refusal) as stop:
            # The calls in flight finish, so that each is known. No further one starts.
            self._stop = stop if isinstance(stop, UnknownOutcome) else self._stop or stop
        if (entry := self._log.entries.get(number)) and entry.reply:
            self._log_bytes += len(entry.reply.text)
            if self._log_bytes > self._counted:
                # Counted but never refused: the limits on scripts bound it.
                self._reservation.add((self._log_bytes - self._counted) * COPIES)
                self._counted = self._log_bytes
            if self._log_bytes > (most := self._limits.script_log_bytes):
                advice = "Pass `select` to call() to keep less of each"
                self._stop = self._stop or Stop(
                    f"its replies are over {most:,} bytes (script_log_bytes). {advice}"
                )

    async def _make(self, number: int, call: Call, request: LoggedCall) -> None:
        if (remaining := self._give_up - time.monotonic()) <= 0:
            raise self._too_slow()
        if asked := self._decided.get(number):
            assert self._decision is not None
            place = list(self._decided).index(number) + 1
            if not self._decision.approved or place in self._decision.left_out:
                reason = f" Reason: {self._decision.reason}" if self._decision.reason else ""
                denial = CallEnding("refused", f"{DENIED} {request.summary}.{reason}")
                return await self._log.end(number, request, denial)
            if not await is_current(asked, self._core, self._call.principal, self._context):
                raise Stop(f"the approval of {request.summary} is stale: the tool has changed")
            call.max_pages, call.select = asked.max_pages, asked.select or call.select
            call.tool, call.arguments = asked.tool, asked.proposal.arguments
            call.compared = asked.proposal.comparison
            call.origin = replace(call.origin, approval_id=self._call.origin.approval_id)
        # A call that is sure to ask is only gathered.
        if request.is_write and (call.origin.is_approved or number not in self._sure_to_ask):
            if self._before_writing:
                await self._before_writing()
            if not await self._log.begin(number, request):
                raise Refusal("request-in-progress", "Another server has taken this script on.")
        try:
            # A write is left to finish within its own timeout, or its outcome would be unknown.
            async with asyncio.timeout(None if request.is_write else remaining):
                reply = await self._reply_to(number, call, request)
        except TimeoutError:
            raise self._too_slow() from None
        except Refusal:
            await self._log.forget(number)
            raise
        if reply is None:
            return await self._log.forget(number)
        await self._log.end(number, request, reply)
        if reply.kind == "unknown":
            raise _unknown(request)

    async def _reply_to(self, number: int, call: Call, request: LoggedCall) -> CallEnding | None:
        """Make the call. Return None if it needs approval, and has been gathered for that."""
        try:
            if call.tool in (MAKE_FILE, READ_FILE):
                return await answer_file_call(self._core, call)
            if call.select is not None:
                check_select(call.select)
            outcome = await self._call.invoke(call)
            if isinstance(outcome, Pause) and outcome.goes_on_by_itself:
                return CallEnding("accepted", outcome.approval_id, True)
            if isinstance(outcome, Pause):
                await self._gather(number, call, request)
                return None
        except (Refusal, CallError) as error:
            if error.kind == SHUTTING_DOWN:
                raise
            return CallEnding(
                "refused" if error.kind in _REFUSED else "failed", f"{call.tool}: {error}"
            )
        return await self._ending(outcome.result, call, request)

    async def _collect(self, number: int, call: Call, request: LoggedCall, record_id: str) -> None:
        """Log the result of a call's operation, if that has ended."""
        record = await self._records.get(record_id, owner=call.principal.name)
        if record is None or record.result is None:
            raise _unknown(request)
        if record.status != "accepted":
            call.tool, call.select = record.tool, record.select
            await self._log.end(number, request, await self._ending(record.result, call, request))

    async def _ending(self, result: ToolResult, call: Call, request: LoggedCall) -> CallEnding:
        seconds = self._limits.select_seconds
        work = work_to_select(len(result.output), call.select) if call.select else 0
        takes_part = request.digest in self._takes_part
        with self._reservation.counting(result.size):
            reply = await offload(work, _reply_of, result, call, request, seconds, takes_part)
            if request.digest in self._wants_full and reply.kind in ("ok", "unfollowed"):
                reply.text = await offload(len(reply.text), _in_full, result, reply.text)
            reply.is_sensitive = result.is_sensitive
            return reply

    async def _gather(self, number: int, call: Call, request: LoggedCall) -> None:
        proposal = await propose(call.target, call.arguments, self._context)
        proposal.comparison = await self._compare(call, None)
        self.gathered.append(PendingScriptCall.of(call, number, request.digest, proposal))

    def _too_slow(self) -> Stop:
        return Stop(f"it may run for {self._limits.script_seconds:g} s (script_seconds)")


def _reply_of(
    result: ToolResult, call: Call, request: LoggedCall, seconds: float, takes_part: bool
) -> CallEnding:
    """Turn a result into what the script is given.

    takes_part: whether the script has said that it can do with part of a list.
    """
    metadata = result.metadata or {}
    if result.is_error:
        kind = "half-done" if metadata.get("writes") else "failed"
        kind = "withheld" if result.error_kind == REPLY_WITHHELD else kind
        kind = "unknown" if result.outcome_unknown else kind
        may_have_acted = result.sent and not result.declined
        return CallEnding(kind, f"{call.tool}: {clipped(result.output)}", may_have_acted)
    if result.parts and (kept := kept_files(result)):
        return CallEnding("ok", compact(kept if kept[1:] else kept[0]), True)
    if result.parts:
        files = ", ".join(part.summary() for part in result.parts)
        message = f"{call.tool} succeeded, but its file could not be kept, {files}."
        return CallEnding("withheld", message, True)
    shortfall = " ".join(result.notes) if metadata.get("complete") is False else None
    if shortfall and not takes_part:
        advice = "To work with part of a list, pass partial=True."
        return CallEnding("failed", f"{call.tool}: {shortfall}\n{advice}")
    text, note = split_status(result.output)[1], None
    if call.select and text:
        text, note = apply_select(text, call.select, seconds)
    # The script sees only the data, so what would mislead it is told with its result.
    notes = [f"{request.summary}: {note}"] if note else []
    has_more = bool(result.page and result.page.is_promised)
    kind = "unfollowed" if result.is_accepted and request.is_write else "ok"
    return CallEnding(kind, text, True, notes, shortfall, has_more)


def _in_full(result: ToolResult, text: str) -> str:
    """The reply with its status and headers, as JSON."""
    metadata = result.metadata or {}
    body = slices.loads_or(text, text) if text else None
    reply = {"status": metadata.get("status"), "headers": metadata.get("headers", {}), "body": body}
    if files := kept_files(result):
        reply["file"] = files[0]
    return slices.dumps(reply, compact)


def _unknown(request: LoggedCall) -> UnknownOutcome:
    return UnknownOutcome(
        f"the outcome of {request.summary} is unknown. It will not be sent again. Check whether "
        "the API carried it out"
    )
