"""What a paused script has done so far, for its reviewer."""

import json
import time
from typing import Any

from ..capacity import slices
from ..results.at_rest import opened
from ..results.serialise import outcome_from_json
from ..storage.store import Store, Transaction
from ..text import clipped
from .log import DENIED, EFFECTS, CallEnding

_LONGEST_DETAIL = 300


async def script_progress(store: Store, approval_id: str, status: str) -> dict[str, Any] | None:
    """Return the state and the writes of the script that paused at an approval of this status.

    A write `is_after` if the script made it, or tried to, since that pause.
    """
    sql = """SELECT a.details, r.deadline, r.outcome FROM toolnexus_approvals a
        LEFT JOIN toolnexus_script_runs r ON r.id = a.id WHERE a.id = ?"""
    rows = (await store.execute(sql, approval_id)).rows
    if not rows or not (script := json.loads(rows[0][0]).get("script")) or script.get("is_undo"):
        return None
    _, lease_until, outcome = rows[0]
    ended = await outcome_from_json(outcome) if outcome else {}
    if "approval_id" in ended:
        state = "paused_again"
    elif ended:
        state = "failed" if ended["result"].is_error else "finished"
    elif lease_until and lease_until > time.time():
        state = "running"
    else:
        state = "abandoned" if status in ("expired", "cancelled") else "waiting"
    is_running = state in ("running", "paused_again")
    writes = await store.read(lambda transaction: _writes(transaction, script, is_running))
    return {"state": state, "next_approval_id": ended.get("approval_id"), "writes": writes}


def _writes(
    transaction: Transaction, script: dict[str, Any], is_running: bool
) -> list[dict[str, Any]]:
    gathered = {one["number"] for one in script["gathered"]}
    # The replies to reads may be large, so the query leaves those rows out.
    rows = transaction.execute(
        """SELECT number, request, reply FROM toolnexus_script_calls
        WHERE script = ? AND request LIKE ? ORDER BY number""",
        *(script["id"], "%true]"),
    ).rows
    writes = []
    for number, request, reply in rows:
        outcome, detail = "running" if is_running else EFFECTS["unknown"], None
        if ending := reply and CallEnding(**slices.loads(opened(script["id"], reply))):
            outcome = EFFECTS.get(ending.kind, ending.kind)
            if ending.kind == "refused" and ending.text.startswith(DENIED):
                outcome = "denied"
            elif outcome not in ("done", "accepted"):
                detail = clipped(ending.text, _LONGEST_DETAIL)
        is_later = number >= script["calls_made"] + len(gathered)
        # A script that only waits has had no decision.
        is_after = number in gathered or (is_later and bool(gathered))
        call = json.loads(request)[1]
        writes.append({"call": call, "outcome": outcome, "detail": detail, "is_after": is_after})
    return writes
