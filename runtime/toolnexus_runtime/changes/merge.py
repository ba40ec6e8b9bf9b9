"""The layer that completes a PUT with `merge` from the current record."""

import hashlib
from collections.abc import Awaitable

from ..capacity.offload import offload, work_on
from ..errors import NOT_RUN, Refusal
from ..gateway.call import Call, Handler, Held
from ..gateway.core import CorePart
from ..gateway.outcome import Outcome
from ..screening.restoring import may_hold_handles
from ..text import compact
from ..tools.tool import normalised
from .bodies import WriteBody
from .diff import merged
from .targets import Snapshot, Targets


class MergeRecord(CorePart):
    """Fills in the fields that a call leaves out, and then has the whole call checked."""

    def __call__(self, call: Call, next: Handler) -> Awaitable[Outcome]:
        if call.target.merge_argument not in call.arguments:
            return next(call)
        return self._merge(call, next)

    async def _merge(self, call: Call, next: Handler) -> Outcome:
        tool, targets = call.target, Targets(self._core)
        call.arguments = {k: v for k, v in call.arguments.items() if k != tool.merge_argument}
        snapshot = await targets.read(call, tool, targets.of(tool, call.arguments))
        await offload(work_on([call.arguments, snapshot.record]), _merge, call, snapshot)
        if may_hold_handles(call.arguments):
            call.held = call.held or Held({}, {})
        return await self._core.checks(call, next)


def _merge(call: Call, snapshot: Snapshot) -> None:
    def refusal(why: str) -> Refusal:
        message = f"{NOT_RUN}: it cannot be merged, because {why}."
        return Refusal("tool-args-invalid", message, tool=call.tool)

    if snapshot.fault:
        raise refusal(f"the record could not be read: {snapshot.fault}")
    if not snapshot.is_visible:
        raise refusal("you may not read the record freely. Give every field")
    if snapshot.record is None:
        raise refusal("there is no such record")
    body = WriteBody(call.target)
    given, record = body.sent(call.arguments) or {}, body.writable(snapshot.record)
    if not isinstance(given, dict) or not isinstance(record, dict):
        raise refusal("only an object has fields to fill in")
    if lost := [name for name in body.unwritable(snapshot.record) if name not in given]:
        raise refusal(f"the record has {', '.join(lost)} in another form. Give that too")
    digest = hashlib.sha256(compact(normalised(call.arguments)).encode(errors="replace"))
    call.merged_from, call.snapshot = digest.hexdigest(), snapshot
    call.arguments = body.with_record(call.arguments, merged(record, given, by_item=True))
