"""`undo_change`: reverse a recorded write, or all those of a script, the newest first.

Its writes wait for approval as a script's do, so that another server can finish what one began.
"""

import time
from dataclasses import dataclass, replace
from typing import Any

from ..approvals.parking import park, propose
from ..approvals.record import FAILED_WRITES, PausedScript, PendingScriptCall, Proposal
from ..approvals.resuming import ResumableTool, Resumption, is_current
from ..approvals.store import ApprovalStore
from ..capacity.offload import in_thread
from ..errors import Refusal
from ..gateway.builtins import BuiltinTool
from ..gateway.call import Call, Verdict, new_id
from ..gateway.core import Core
from ..gateway.outcome import Done, Outcome
from ..gateway.stopping import SHUTTING_DOWN
from ..storage.store import StoreUnavailable
from ..text import clipped, compact
from ..tools.result import ToolResult
from ..tools.tool import Tool, closed_object
from .change import Change
from .comparing import NEW_ID, compare
from .inverse import CannotUndo, NothingToUndo, differences, inverse_of
from .store import ChangeStore
from .targets import Snapshot, Targets


def undo_tool(name: str) -> Tool:
    schema = closed_object("change_id", change_id={"type": "string"})
    text = "Take back a write, or all of a script's."
    return BuiltinTool(name, text, schema, destructive=True, idempotent=True)


@dataclass(slots=True)
class _Plan:
    """The writes to make, each with its change's id as `digest`, and what became of the rest."""

    calls: list[PendingScriptCall]
    reports: dict[str, dict[str, Any]]
    asks: bool = False


class UndoService(ResumableTool):
    def __init__(
        self, tool: Tool, core: Core, records: ApprovalStore, changes: ChangeStore
    ) -> None:
        super().__init__(tool, core, records)
        self._changes = changes
        self._targets = Targets(core)

    async def answer(self, call: Call) -> Outcome:
        changes = await self._changes.get(call.arguments["change_id"], call.principal.name)
        call.context = await self._core.access.context(call.principal)
        if isinstance(resumed := call.origin.resumption, Resumption):
            call.batch, decision = resumed.script.id, resumed.decision
            assert decision is not None
            reason = f" Reason: {decision.reason}" if decision.reason else ""
            if not decision.approved:
                raise Refusal("approval-denied", f"A reviewer denied this undo.{reason}")
            plan = _Plan([], {})
            skipped = dict(line.split(": ", 1) for line in resumed.script.skipped)
            for place, one in enumerate(resumed.script.gathered, 1):
                if place in decision.left_out:
                    skipped[one.digest] = f"not undone: A reviewer left it out.{reason}"
                else:
                    plan.calls.append(one)
            for change in changes:
                if change.id in skipped:
                    plan.reports[change.id] = _report(change, *skipped[change.id].split(": ", 1))
            return call.done(await self._carry_out(call, changes, plan))
        call.batch = new_id("chg")
        plan = await self._plan(call, changes)
        if plan.calls and (plan.asks or call.origin.requested_by):
            return await self._park(call, plan)
        return call.done(await self._carry_out(call, changes, plan))

    async def _plan(self, call: Call, changes: list[Change]) -> _Plan:
        plan = _Plan([], {})
        # Each record as it will be once the newer changes are undone.
        states: dict[str, Snapshot] = {}
        for place, change in enumerate(changes):
            if change.id in plan.reports:
                continue
            try:
                tool = self._undoable(change)
                key = self._key(change)
                if key not in states:
                    states[key] = await self._targets.read(call, tool, change.summary.target or {})
                if change.summary.action == "delete":
                    older = [one for one in changes[place + 1 :] if self._key(one) == key]
                    _absorb(change, older, plan)
                await self._add(call, change, states[key], plan)
            except CannotUndo as why:
                status = "unchanged" if isinstance(why, NothingToUndo) else "not undone"
                plan.reports[change.id] = _report(change, status, str(why))
        return plan

    def _undoable(self, change: Change) -> Tool:
        tool = self._core.tools.get(change.tool)
        if change.undone_by:
            raise NothingToUndo(f"Its undo has been sent already, as {change.undone_by}.")
        if change.outcome == "failed":
            raise NothingToUndo("The write itself failed.")
        if not change.summary.can_undo:
            raise CannotUndo(change.summary.undo_note)
        if tool is None or tool.pairing is None:
            raise CannotUndo(f"'{change.tool}' is no longer served with a pairing.")
        return tool

    def _key(self, change: Change) -> str:
        """What the changes of one record have in common."""
        tool, target = self._core.tools.get(change.tool), change.summary.target
        if tool is None or tool.pairing is None or target is None:
            return change.id
        return compact([tool.pairing.read, sorted((k, str(v)) for k, v in target.items())])

    async def _add(self, call: Call, change: Change, now: Snapshot, plan: _Plan) -> None:
        if now.fault:
            raise CannotUndo(f"The record could not be read: {now.fault}.")
        assert call.context is not None
        inverse = await in_thread(inverse_of, change, now.record, self._core.tools)
        write = call.inner(inverse.tool.name, inverse.arguments, call.context, kind="trial")
        try:
            await call.invoke(write)
            proposal = await propose(write.target, write.arguments, call.context)
        except Refusal as refusal:
            cause = refusal if now.is_visible else refusal.kind
            raise CannotUndo(f"'{write.tool}' cannot be called for it: {cause}") from None
        creates = write.target.pairing is None or write.target.pairing.action == "create"
        shown = await in_thread(compare, write.target, write.arguments, None if creates else now)
        proposal.comparison = replace(shown, is_visible=now.is_visible)
        if change.summary.action == "delete":
            proposal.comparison.note = NEW_ID
        now.record = inverse.record
        plan.asks |= write.verdict.action == "ask"
        plan.calls.append(PendingScriptCall.of(write, len(plan.calls), change.id, proposal))

    async def _park(self, call: Call, plan: _Plan) -> Outcome:
        assert call.batch is not None
        skipped = [f"{key}: {one['status']}: {one['detail']}" for key, one in plan.reports.items()]
        paused = PausedScript(
            call.batch, time.time(), 0, (), tuple(plan.calls), is_undo=True, skipped=tuple(skipped)
        )
        message = "This undo makes a write that needs approval."
        if call.origin.requested_by:
            message = f"{call.origin.requested_by} asks for this undo."
        charges = tuple(charge for one in plan.calls for charge in one.charges)
        call.verdict = Verdict("ask", None, message, charges)
        requests = "\n\n".join([message, *(one.proposal.request for one in plan.calls)])
        asked = Proposal(dict(call.arguments), requests, call.batch)
        return await park(self._records, call, asked, paused)

    async def _carry_out(self, call: Call, changes: list[Change], plan: _Plan) -> ToolResult:
        by_id, caller = {change.id: change for change in changes}, call.principal.name
        # What an earlier server began of this very undo is not sent again.
        begun = {one.undoes: one for one in await self._changes.find(caller, batch=call.batch)}
        for asked in plan.calls:
            if change := by_id.get(asked.digest):
                try:
                    made = begun.get(change.id) or await self._write(call, asked)
                    plan.reports[change.id] = await self._verified(call, change, made)
                except CannotUndo as why:
                    plan.reports[change.id] = _report(change, "not undone", str(why))
        reports = [plan.reports[change.id] for change in changes if change.id in plan.reports]
        undone = sum(report["status"] == "undone" for report in reports)
        is_error = not undone and any(report["status"] != "unchanged" for report in reports)
        text = compact({"undone": undone, "of": len(reports), "changes": reports})
        kind = "undo-failed" if is_error else None
        tried = (plan.reports.get(asked.digest) for asked in plan.calls)
        failed = sum(report is None or report["status"] != "undone" for report in tried)
        metadata = {FAILED_WRITES: failed} if failed else None
        return ToolResult(text, is_error, metadata, error_kind=kind, sent=bool(plan.calls))

    async def _write(self, call: Call, asked: PendingScriptCall) -> Change:
        assert call.context is not None
        if not await is_current(asked, self._core, call.principal, call.context):
            raise CannotUndo(f"'{asked.tool}' has changed since this was asked for.")
        write = call.inner(asked.tool, asked.proposal.arguments, call.context, kind="undo")
        # An approval of `undo_change` itself shows no write, and so covers none.
        if call.origin.resumption:
            write.origin = replace(write.origin, approval_id=call.origin.approval_id)
        write.undoes, write.compared = asked.digest, asked.proposal.comparison
        try:
            outcome = await call.invoke(write)
        except Refusal as refusal:
            is_passing = refusal.kind == SHUTTING_DOWN or isinstance(refusal, StoreUnavailable)
            if is_passing and call.origin.resumption:
                raise
            raise CannotUndo(str(refusal)) from None
        if not isinstance(outcome, Done):
            raise CannotUndo("The API has not finished it.")
        result = outcome.result
        if result.change_id is None or (result.is_error and result.declined):
            raise CannotUndo(f"'{asked.tool}' failed: {clipped(result.output, 500)}")
        return (await self._changes.get(result.change_id, call.principal.name))[0]

    async def _verified(self, call: Call, change: Change, made: Change) -> dict[str, Any]:
        """Read the record after its undo, and say whether it is as before."""
        tool, undo = self._core.tools.get(change.tool), self._core.tools.get(made.tool)
        is_new = change.summary.action == "delete"
        target = made.summary.target if is_new else change.summary.target
        now = await self._targets.read(call, tool, target) if tool and target is not None else None
        again = f" {NEW_ID}" * is_new
        if now is None or now.fault or undo is None:
            if made.outcome == "succeeded":
                return _report(change, "unverified", f"It could not be read afterwards.{again}")
            left = None
        else:
            left = await in_thread(differences, change, now.record, self._core.tools, undo)
        if left == []:
            detail = f"The record is as it was before.{again} {_caveat(change)}".strip()
            return _report(change, "undone", detail) | ({"read_with": target} if is_new else {})
        if made.outcome != "succeeded":
            detail = f"The outcome of its undo is: {made.outcome}. It will not be sent again."
            return _report(change, "unverified", detail)
        named = f": {', '.join(left[:10])}" if left and change.summary.is_visible else ""
        return _report(change, "partly undone", f"The record is not as before{named}.{again}")


def _absorb(deletion: Change, older: list[Change], plan: _Plan) -> None:
    """Have a deleted record come back as it was before the same batch first changed it."""
    older = [one for one in older if one.outcome == "succeeded" and not one.undone_by]
    for one in older:
        plan.reports[one.id] = _report(one, "unchanged", f"See {deletion.id}, which deleted it.")
    if older and older[-1].summary.action == "create":
        raise NothingToUndo("The record was made and deleted in the same batch.")
    if older and older[-1].details.before is not None:
        deletion.details.before = older[-1].details.before


def _caveat(change: Change) -> str:
    return "" if change.summary.action == "delete" else change.summary.undo_note or ""


def _report(change: Change, status: str, detail: str) -> dict[str, Any]:
    report: dict[str, Any] = {"change_id": change.id, "change": change.headline(for_reviewer=False)}
    report |= {"status": status, "detail": detail}
    is_owed = status not in ("undone", "unchanged") and change.details.before is not None
    if is_owed and change.summary.is_visible:
        report["saved_record"] = change.details.before
    return report
