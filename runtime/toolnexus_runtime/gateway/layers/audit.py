"""Open the call's activity, whose events become its audit line, its metrics and its span."""

from typing import Any

from ..call import Call, Handler
from ..core import CorePart
from ..events import Activity
from ..outcome import Outcome
from ..subsets import LONGEST_NAME


class Audit(CorePart):
    async def __call__(self, call: Call, next: Handler) -> Outcome:
        origin, parent = call.origin, call.origin.parent
        facts: dict[str, Any] = {
            "event": "run" if origin.kind == "approval" else "call",
            "caller": call.principal.name,
            "surface": origin.surface,
            "tool": call.tool[:LONGEST_NAME],
        }
        if parent is not None and (origin.is_inner or origin.kind == "poll"):
            facts["parent_call_id"] = parent.call_id
        if origin.approval_id is not None:
            facts["approval_id"] = origin.approval_id
        call.activity = activity = Activity(
            self._core.events, facts, parent.activity if parent and origin.kind != "poll" else None
        )
        activity.carrier, activity.asked_in = call.meta, origin.asked_in
        with activity:
            activity.require_record()
            outcome = await next(call)
            outcome.describe(facts)
            return outcome
