"""The layer round each write: read its target, check that against the approval, and record it."""

import logging
import time
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from ..capacity.offload import offload, size_of, work_on
from ..errors import NOT_RUN, CallError, Refusal
from ..gateway.builtins import BuiltinTool
from ..gateway.call import Call, Handler, new_id
from ..gateway.core import Core
from ..gateway.outcome import Done, Outcome
from ..screening.restoring import may_hold_handles
from ..storage.store import StoreUnavailable
from ..text import clipped, compact
from ..tools.result import REPLY_WITHHELD, ToolResult
from ..tools.tool import Tool
from .bodies import WriteBody
from .change import Change, Details, Summary
from .comparing import NEW_ID, unreadable, why_stale
from .diff import Edit, canonical, edits
from .records import created_at, identity_of, is_another, parsed, title_of, unwrapped
from .store import ChangeStore
from .targets import LARGEST_RECORD, Snapshot, Targets

logger = logging.getLogger("toolnexus.gateway")

_NOT_RECORDED = "This write was not recorded, because the store is down. It cannot be undone."
_NO_INVERSE = "No tool is known to reverse it."
# How far an API's clock may be behind ours.
_CLOCK_SECONDS = 15 * 60
_MOST_NAMED = 20


class RecordChanges:
    """`changes` is None where recording is off. `undo_tool` is the name to tell a model."""

    def __init__(self, core: Core, changes: ChangeStore | None, undo_tool: str) -> None:
        self._targets = Targets(core)
        self._changes = changes
        self._undo_tool = undo_tool

    def __call__(self, call: Call, next: Handler) -> Awaitable[Outcome]:
        if call.target.effects.read_only:
            return next(call)
        return self._record(call, next)

    async def _record(self, call: Call, next: Handler) -> Outcome:
        if isinstance(call.target, BuiltinTool):
            return await self._name_batch(call, await next(call))
        context = call.context
        try:
            return await self._write(call, next)
        finally:
            # The polls of an operation must not carry the write's If-Match.
            call.context = context

    async def _write(self, call: Call, next: Handler) -> Outcome:
        before = await self._read_before(call)
        if stale := await _stale(call, before):
            # A result, unlike a refusal, ends the approval, so that its caller hears of it.
            return call.done(ToolResult(stale, True, error_kind="approval-stale", sent=False))
        if self._changes is None:
            return await next(call)
        change = await offload(work_on(call.arguments), _begun, call, before)
        try:
            is_ours = await self._changes.begin(change)
        except StoreUnavailable:
            # A budget needs the store too, and its caller should not wait for it twice.
            if call.undoes or call.verdict.charges:
                raise
            if isinstance(outcome := await next(call), Done):
                outcome.result.notes.append(_NOT_RECORDED)
            return outcome
        if not is_ours:
            raise Refusal("change-already-undone", "Another undo has taken this change.")
        call.activity.facts["change_id"] = change.id
        try:
            outcome = await next(call)
        except Refusal:
            del call.activity.facts["change_id"]
            await self._changes.forget(change)
            raise
        if isinstance(outcome, Done):
            await self._finish(self._changes, call, change, before, outcome.result)
        return outcome

    async def _read_before(self, call: Call) -> Snapshot | None:
        """Read the target, if it is to be recorded or checked."""
        tool, approved = call.target, call.compared
        if approved and approved.is_sealed and tool.pairing:
            message = f"{NOT_RUN}: this server lacks the key to what was approved."
            raise Refusal("approval-stale", message, tool=call.tool)
        if tool.pairing is None or tool.pairing.action == "create":
            return None
        before, is_bound = call.snapshot, approved is not None and approved.is_read
        if not isinstance(before, Snapshot):
            if self._changes is None and not is_bound:
                return None
            before = await self._targets.read(call, tool, self._targets.of(tool, call.arguments))
        if (is_bound or call.snapshot) and call.context:
            call.context = replace(call.context, if_match=self._targets.if_match(tool, before))
        return before

    async def _finish(
        self,
        changes: ChangeStore,
        call: Call,
        change: Change,
        before: Snapshot | None,
        result: ToolResult,
    ) -> None:
        if not result.sent:
            del call.activity.facts["change_id"]
            return await changes.forget(change)
        summary = change.summary
        summary.status = (result.metadata or {}).get("status")
        if result.is_error and result.error_kind != REPLY_WITHHELD:
            change.outcome = "unknown" if result.outcome_unknown else "failed"
            summary.undo_note = "It did not succeed, or nobody knows whether it did."
            if summary.status == 412 and call.context and call.context.if_match:
                result.notes.append("The record has just changed. Read it, and ask again.")
        else:
            change.outcome = "accepted" if result.operation or result.is_accepted else "succeeded"
            try:
                after = await self._read_after(call, change, before, result)
                work = work_on([change.details.before, after and after.record])
                result.notes += await offload(work, _describe, call, change, before, after)
            except Exception:
                # The write was made, so its caller must get the result whatever the record is like.
                logger.exception("The change that '%s' made could not be worked out.", call.tool)
                summary.can_undo, summary.undo_note = False, "What it changed is not known."
        await changes.finish(change, did_nothing=result.declined)
        result.change_id = change.id
        if summary.can_undo and not call.origin.is_inner:
            result.notes.append(self._offer(change.id))

    async def _read_after(
        self, call: Call, change: Change, before: Snapshot | None, result: ToolResult
    ) -> Snapshot | None:
        tool = call.target
        pairing = tool.pairing
        if pairing is None or pairing.action == "delete" or (before and before.fault):
            return None
        if result.operation:
            work = work_on([call.arguments, before and before.record])
            return await offload(work, _expected, call, before) if before else None
        reply = await offload(result.size, parsed, result) if result.size < LARGEST_RECORD else None
        record = unwrapped(reply, pairing.record) or reply
        if before is not None:
            # A secret's handle depends on the route that gave it, so only two reads compare.
            record = None if may_hold_handles({"record": record}) else record
            # A reply that is the whole record saves a read, and has no later change in it.
            is_whole = isinstance(record, dict) and all(k in record for k in before.record or ())
            if (
                is_whole
                and (identity := identity_of(record))
                and identity == identity_of(before.record)
            ):
                return replace(before, record=record)
            return await self._targets.read(call, tool, before.target)
        ids = {name: unwrapped(record, field) for name, field in pairing.ids.items()}
        if not all(isinstance(one, str | int) for one in ids.values()):
            return None
        after = await self._targets.read(call, tool, self._targets.of(tool, call.arguments) | ids)
        # Some APIs answer a creation with a record that was there already.
        made = created_at(after.record) or datetime.now(UTC)
        is_old = made.timestamp() < change.created_at - _CLOCK_SECONDS
        return None if after.record is None or is_old or is_another(record, after.record) else after

    async def _name_batch(self, call: Call, outcome: Outcome) -> Outcome:
        """Give the result of a script or an undo the id of all its writes."""
        if call.batch and self._changes and isinstance(outcome, Done):
            with suppress(Refusal):
                if found := await self._changes.find(call.principal.name, batch=call.batch):
                    outcome.result.change_id = call.batch
                    if any(one.summary.can_undo and not one.undoes for one in found):
                        outcome.result.notes.append(self._offer(call.batch))
        return outcome

    def _offer(self, change_id: str) -> str:
        return f'To take this back, call {self._undo_tool} with change_id "{change_id}".'


async def _stale(call: Call, now: Snapshot | None) -> str | None:
    """Say why the target is not as the reviewer saw it. Raises `Refusal` if nobody can tell."""
    approved = call.compared
    if now is None or approved is None or not approved.is_read:
        return None
    facts = {"tool": call.tool}
    if call.origin.approval_id:
        facts["approval_id"] = call.origin.approval_id
    if now.fault:
        cause = f": {now.fault}" if now.is_visible else ""
        message = f"{NOT_RUN}, because its record could not be checked first{cause}. Try again."
        raise Refusal("target-unreadable", message, **facts)
    work = work_on([call.arguments, approved.record, now.record])
    if why := await offload(work, why_stale, call.target, call.arguments, approved, now.record):
        return (
            f"{NOT_RUN}: its record is no longer as it was when this was asked for ({why}). "
            "Read it, and ask again if the change still makes sense."
        )
    return None


def _expected(call: Call, before: Snapshot) -> Snapshot | None:
    """The record as it should be once the API has done the work that it accepted."""
    if call.target.pairing is None or call.target.pairing.action == "act":
        return None
    try:
        return replace(
            before, record=WriteBody(call.target).predicted(before.record, call.arguments)
        )
    except (ValueError, RecursionError):
        return None


def _begun(call: Call, before: Snapshot | None) -> Change:
    tool, details = call.target, Details(principal=call.principal.as_json())
    if size_of(call.arguments, LARGEST_RECORD) <= LARGEST_RECORD and call.context:
        details.arguments = dict(call.arguments)
        with suppress(CallError):
            details.request = tool.preview(call.arguments, call.context)
    summary = Summary(action=tool.pairing.action if tool.pairing else None)
    summary.approval_id, summary.undo_note = call.origin.approval_id, "Its outcome is not known."
    if before is not None:
        details.before, summary.title = before.record, title_of(before.record)
        summary.target, summary.is_visible = before.target, before.is_visible
    return Change(
        id=new_id("chg"),
        caller=call.principal.name,
        tool=call.tool,
        created_at=time.time(),
        batch=call.batch,
        undoes=call.undoes,
        summary=summary,
        details=details,
    )


def _describe(
    call: Call, change: Change, before: Snapshot | None, after: Snapshot | None
) -> list[str]:
    """Complete the record of a write that succeeded, and return the notes for its caller."""
    tool, summary, details = call.target, change.summary, change.details
    pairing, changed = tool.pairing, []
    inverse = pairing and pairing.undo
    if pairing and after and after.record is not None:
        details.after, summary.target = after.record, after.target
        summary.is_visible = after.is_visible
        if details.before is None:
            summary.action, summary.title = "create", title_of(after.record)
            inverse = pairing.delete if before else inverse
        else:
            changed = changed_fields(tool, call.arguments, details.before, details.after)
            details.fields = [edit.as_json() for edit in changed]
    summary.can_undo, summary.undo_note = False, _NO_INVERSE
    if not inverse:
        pass
    elif summary.action != "create" and details.before is None:
        summary.undo_note = "The record could not be read before the write."
    elif summary.action == "delete":
        summary.can_undo, summary.undo_note = True, NEW_ID
    elif details.after is None:
        summary.undo_note = "The record could not be found after the write."
    elif summary.action == "create":
        summary.can_undo, summary.undo_note = True, None
    else:
        unseen = unreadable(tool, call.arguments, details.before, details.after)
        summary.can_undo = bool(changed)
        summary.undo_note = None if changed else "It changed no field that the record shows."
        if changed and unseen:
            summary.undo_note = f"The record does not show {', '.join(unseen)}, which may stay."
    is_known = change.outcome == "succeeded" and summary.action != "act"
    return _erasure_notes(call, changed) if summary.is_visible and is_known else []


def changed_fields(tool: Tool, arguments: Any, before: Any, after: Any) -> list[Edit]:
    if tool.pairing and tool.pairing.action == "act":
        return edits(before, after)
    body = WriteBody(tool)
    return edits(*body.states(arguments, before, after))


def _erasure_notes(call: Call, changed: list[Edit]) -> list[str]:
    if not changed:
        return []
    sent = WriteBody(call.target).sent(call.arguments)
    names = [_erased(edit) for edit in changed if edit.erases and not _mentions(sent, edit)]
    more = f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
    listed = ", ".join(names[:_MOST_NAMED]) + more
    return [f"This write erased values that the call did not mention: {listed}."] if names else []


def _erased(edit: Edit) -> str:
    """The field, with the items that it lost if it is a list that still has others."""
    if not (isinstance(edit.before, list) and isinstance(edit.after, list)):
        return edit.field
    kept = set(map(canonical, edit.after))
    lost = compact([item for item in edit.before if canonical(item) not in kept])
    return f"{edit.field} {clipped(lost, 200)}"


def _mentions(sent: Any, edit: Edit) -> bool:
    """Whether the call itself says to clear that value. Leaving an item off a list does not."""
    if isinstance(sent, list):
        return any(isinstance(one, dict) and "op" in one for one in sent)
    for step in edit.path:
        if not isinstance(sent, dict) or step not in sent:
            return sent is None
        sent = sent[step]
    return not sent
