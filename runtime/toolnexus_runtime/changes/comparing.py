"""Work out what a write would do to its target, and whether that is still what was approved."""

from dataclasses import replace
from typing import Any

from ..capacity.offload import offload, work_on
from ..gateway.call import Call
from ..gateway.comparison import Comparison
from ..gateway.core import Core
from ..text import clipped
from ..tools.tool import Arguments, Tool
from .bodies import WriteBody, field_of
from .diff import Edit, edits, is_counter
from .records import is_another, title_of
from .targets import Snapshot, Targets

NEW_ID = "It is made again as a new record: its id may be new, and what hung on it is not back."
NO_PAIRING = "No read is paired with this tool, so only the request can be shown."
_LONGEST_DESCRIPTION = 300
_ABSENT: Any = object()


class Comparer:
    """Makes the comparisons of approvals. `can_undo` is false where changes are not recorded."""

    def __init__(self, core: Core, *, can_undo: bool) -> None:
        self._targets = Targets(core)
        self._can_undo = can_undo

    async def __call__(self, call: Call, earlier: Comparison | None = None) -> Comparison | None:
        """Compare a checked call. An edit uses the record of `earlier`, if it has the same target."""
        tool = call.target
        if tool.effects.read_only:
            return None
        snapshot = None
        if tool.pairing and tool.pairing.action != "create":
            target = self._targets.of(tool, call.arguments)
            if earlier and earlier.is_read and earlier.target == target:
                snapshot = Snapshot(target, earlier.record, is_visible=earlier.is_visible)
            elif isinstance(call.snapshot, Snapshot):
                snapshot = call.snapshot
            elif hasattr(call, "invoke"):
                snapshot = await self._targets.read(call, tool, target)
            else:
                snapshot = Snapshot(target, fault="the edit names another, and only a server reads")
        work = work_on([call.arguments, snapshot and snapshot.record])
        comparison = await offload(work, compare, tool, call.arguments, snapshot)
        if comparison.can_undo and not self._can_undo:
            comparison = replace(comparison, can_undo=False, undo_note="Changes are not recorded.")
        return replace(comparison, merged_from=call.merged_from)


def compare(tool: Tool, arguments: Arguments, snapshot: Snapshot | None) -> Comparison:
    pairing = tool.pairing
    description = " ".join(tool.description.partition("\n\n")[0].split())
    shown = Comparison(description=clipped(description, _LONGEST_DESCRIPTION))
    if pairing is None:
        return replace(shown, note=NO_PAIRING)
    shown.action, shown.can_undo = pairing.action, pairing.undo is not None
    if snapshot is not None:
        shown.target, shown.is_visible = snapshot.target, snapshot.is_visible
        if snapshot.fault:
            note = f"The record could not be read: {snapshot.fault}."
            return replace(shown, note=note, can_undo=False)
        shown.is_read, shown.record = True, snapshot.record
    if snapshot is None or (shown.record is None and pairing.action == "replace"):
        sent = WriteBody(tool).sent(arguments)
        shown.action, shown.title = "create", title_of(sent)
        shown.fields = [edit.as_json() for edit in edits(None, sent, as_sent=True)]
        if snapshot is None:
            return replace(shown, is_visible=True)
        return replace(shown, can_undo=pairing.delete is not None, note="It does not exist yet.")
    if shown.record is None:
        return replace(shown, note="The API says that there is no such record.", can_undo=False)
    shown.title = title_of(shown.record)
    if pairing.action == "delete" and shown.can_undo:
        shown.undo_note = NEW_ID
    if pairing.action in ("update", "replace"):
        try:
            shown.fields = [
                edit.as_json() for edit in _edits(tool, arguments, shown.record, as_sent=True)
            ]
        except (ValueError, RecursionError) as error:
            return replace(shown, note=f"The fields cannot be compared: {error}.", can_undo=False)
        shown.note = None if shown.fields else "It changes no field that the record shows."
        if shown.can_undo and (unseen := unreadable(tool, arguments, shown.record)):
            shown.can_undo = any(one["field"] not in unseen for one in shown.fields)
            shown.undo_note = f"The record does not show {', '.join(unseen)}, which may stay."
    return shown


def unreadable(tool: Tool, arguments: Arguments, *records: Any) -> list[str]:
    """The fields that a call sets and no record shows, such as a password."""
    body = WriteBody(tool)
    sent = body.sent(arguments)
    if not isinstance(sent, dict) or not all(isinstance(record, dict) for record in records):
        return []
    lost = body.unwritable(records[0])
    return [
        name
        for name in sent
        if name in lost or all(field_of(one, name, _ABSENT) is _ABSENT for one in records)
    ]


def why_stale(tool: Tool, arguments: Arguments, approved: Comparison, now: Any) -> str | None:
    """Say how the record `now` makes the write another than the one approved, if it does."""
    then = approved.record
    if then is None or now is None:
        return None if then is now else f"the record is {'gone' if now is None else 'there'} now"
    if is_another(then, now):
        return "another record has taken its place"
    if approved.action not in ("update", "replace"):
        return None if title_of(then) == title_of(now) else "the record has another name now"
    try:
        old = {edit.field: edit for edit in _edits(tool, arguments, then)}
    except (ValueError, RecursionError):
        return None
    try:
        new = {edit.field: edit for edit in _edits(tool, arguments, now)}
    except (ValueError, RecursionError) as error:
        return str(error)
    # A counter matters only to a write that was approved to set it.
    names = [
        name
        for name, edit in (new | old).items()
        if not is_counter(edit) or (name in old and edit.after is not None)
        if name not in old or name not in new or edits(old[name].before, new[name].before)
    ]
    if not names:
        return None
    return f"these have changed: {', '.join(names[:10])}" if approved.is_visible else "it changed"


def _edits(tool: Tool, arguments: Arguments, record: Any, *, as_sent: bool = False) -> list[Edit]:
    body = WriteBody(tool)
    return edits(body.writable(record), body.predicted(record, arguments), as_sent=as_sent)
