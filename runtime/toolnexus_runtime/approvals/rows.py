"""An approval as rows of its two tables, and back."""

import json
from collections.abc import Mapping, Sized
from dataclasses import fields
from typing import Any

from msgspec import Raw

from ..capacity import slices
from ..gateway.call import Charge
from ..gateway.comparison import Comparison
from ..gateway.operations import Operation
from ..gateway.principal import Principal
from ..results.at_rest import opened, sealed
from ..results.serialise import result_from_data
from ..storage.sealing import own_keys
from ..storage.store import Transaction
from .record import (
    EDIT,
    Approval,
    Decision,
    PausedScript,
    PendingScriptCall,
    Proposal,
    Wait,
    outcome_of_run,
)

# A deadline counts from the moment it passes, whether or not any server is running.
STATUS = """CASE WHEN a.deadline > ? THEN a.status
    WHEN a.status IN ('pending', 'approved', 'waiting') THEN 'expired'
    WHEN a.status = 'accepted' THEN 'done'
    WHEN a.status = 'running' THEN 'unknown' ELSE a.status END"""
WITH_SUMMARIES = """toolnexus_approvals a
    LEFT JOIN toolnexus_summaries s ON s.id = a.id AND s.status = a.status"""

_PLAIN = ("tool", "surface", "run_id", "call_id", "thread_id", "select", "rule", "message")


def details_column(approval: Approval) -> str:
    names = (*_PLAIN, "max_pages", "charges", "script", "wait", "traceparent")
    details = {name: getattr(approval, name) for name in names}
    return json.dumps(details | {"caller": approval.caller.as_json()}, default=_data)


def decision_column(approval: Approval) -> str | None:
    return json.dumps(approval.decision, default=_data) if approval.decision else None


def write_proposals(
    transaction: Transaction, approval_id: str, proposals: Mapping[int, Proposal]
) -> None:
    for place, one in proposals.items():
        texts = [str(one.arguments_json, "utf-8"), str(one.request_json, "utf-8")]
        if one.without_secrets is not one:
            texts = [sealed(approval_id, text) for text in texts]
        transaction.execute(
            """INSERT INTO toolnexus_proposals VALUES (?, ?, ?, ?, ?, ?)
            ON CONFLICT (approval, place) DO UPDATE SET fingerprint = excluded.fingerprint,
                arguments = excluded.arguments, request = excluded.request,
                comparison = excluded.comparison""",
            *(approval_id, place, one.fingerprint),
            *texts,
            one.comparison and own_keys().seal_json(approval_id, _data(one.comparison)),
        )


def read_approval(
    transaction: Transaction, approval_id: str, *, now: float, oldest: float, with_result: bool
) -> Approval | None:
    """The approval as it stands at `now`, unless its deadline is not after `oldest`."""
    rows = transaction.execute(
        f"""SELECT {STATUS}, a.created_at, a.deadline, a.ran_at, s.outcome, a.details, a.decision,
            {"a.result" if with_result else "NULL"}, a.is_old, a.is_unlogged, a.caller_reason
        FROM {WITH_SUMMARIES} WHERE a.id = ? AND a.deadline > ?""",
        *(now, approval_id, oldest),
    ).rows
    if not rows or not (proposals := _proposals(transaction, approval_id)):
        return None
    status, created_at, deadline, ran_at, outcome, details, decision, result, *flags = rows[0]
    facts = json.loads(details)
    facts |= {"caller": Principal(**facts["caller"]), "charges": _charges(facts)}
    facts["script"] = _script(facts.get("script"), proposals)
    facts["wait"] = wait_of(facts["wait"]) if facts.get("wait") else None
    if decision := decision and json.loads(decision):
        if decision.get("charges") is not None:
            decision["charges"] = _charges(decision)
        decision = Decision(**decision | {"edit": decision["edit"] and proposals[EDIT]})
    result = result_from_data(slices.loads(result)) if result else None
    return Approval(
        id=approval_id,
        status=status,
        asked=proposals[0],
        created_at=created_at,
        deadline=deadline,
        decision=decision,
        ran_at=ran_at,
        outcome=outcome_of_run(status, result) or outcome,
        result=result,
        is_old=bool(flags[0]),
        is_unlogged=bool(flags[1]),
        caller_reason=flags[2] and json.loads(flags[2]),
        **facts,
    )


def wait_of(data: dict[str, Any]) -> Wait:
    operation = data["operation"] and Operation.from_data(data["operation"])
    data = data | {"operation": operation, "operations": tuple(data["operations"])}
    return Wait(**data)


def marks(values: Sized) -> str:
    return ", ".join("?" * len(values))


def _data(value: Any) -> object:
    """A part of a record as JSON data. A proposal has a row of its own, so it is only marked."""
    if isinstance(value, Proposal):
        return True
    if isinstance(value, Operation):
        return value.as_data()
    return {field.name: getattr(value, field.name) for field in fields(value)}


def _proposals(transaction: Transaction, approval_id: str) -> dict[int, Proposal]:
    sql = """SELECT place, arguments, request, fingerprint, comparison FROM toolnexus_proposals
        WHERE approval = ?"""
    rows = transaction.execute(sql, approval_id).rows
    return {
        place: Proposal(
            Raw(opened(approval_id, arguments)),
            Raw(opened(approval_id, request)),
            fingerprint,
            _opened(approval_id, compared),
        )
        for place, arguments, request, fingerprint, compared in rows
    }


def _opened(approval_id: str, sealed: bytes | None) -> Comparison | None:
    if sealed is None:
        return None
    if (data := own_keys().open_json(approval_id, sealed)) is None:
        return Comparison(note="The comparison is sealed with another key.", is_sealed=True)
    return Comparison(**data)


def _charges(data: dict[str, Any]) -> tuple[Charge, ...]:
    return tuple(Charge(*charge) for charge in data.get("charges", ()))


def _script(data: dict[str, Any] | None, proposals: dict[int, Proposal]) -> PausedScript | None:
    if data is None:
        return None
    gathered = tuple(
        PendingScriptCall(**one | {"proposal": proposals[place], "charges": _charges(one)})
        for place, one in enumerate(data["gathered"], 1)
    )
    data |= {"writes": tuple(data["writes"]), "gathered": gathered}
    return PausedScript(**data)
