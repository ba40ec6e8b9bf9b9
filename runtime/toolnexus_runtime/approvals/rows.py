"""An approval as a row of its table, and back."""

import json
from collections.abc import Sized
from contextlib import suppress
from dataclasses import fields
from typing import Any, TypedDict

import msgspec
from msgspec import Raw

from ..gateway.call import Charge
from ..gateway.principal import Principal
from ..results.serialise import result_from_data
from ..storage.store import Transaction
from ..tools.result import ToolResult
from .raw_json import to_json
from .record import Approval, Decision, Gathered, PausedScript, Proposal, outcome_of_run

# A deadline counts from the moment it passes, whether or not any server is running.
STATUS = """CASE WHEN a.deadline > ? THEN a.status
    WHEN a.status IN ('pending', 'approved') THEN 'expired'
    WHEN a.status = 'running' THEN 'unknown' ELSE a.status END"""
WITH_SUMMARIES = """toolnexus_approvals a
    LEFT JOIN toolnexus_summaries s ON s.id = a.id AND s.status = a.status"""

_PLAIN = ("tool", "surface", "run_id", "call_id", "thread_id", "select", "rule", "message")
# Release 0.1.0 did not store whether a call had left, but its messages tell.
_NEVER_LEFT = (
    "Could not connect to ",
    "TLS with ",
    "The proxy refused to connect ",
    "The request cannot be sent",
)


class _Proposal(TypedDict, total=False):
    """The shapes below lead msgspec to these, whose large parts it then skips without parsing.

    It takes `Raw` only for a key that is not required.
    """

    arguments: Raw
    request: Raw
    fingerprint: str


class _Gathered(TypedDict):
    number: int
    digest: str
    tool: str
    proposal: _Proposal
    rule: str | None
    message: str | None
    charges: Any


class _Script(TypedDict):
    id: str
    started_at: float
    calls_made: int
    writes: list[str]
    gathered: list[_Gathered]


class _Parked(TypedDict, total=False):
    tool: str
    surface: str
    run_id: str
    call_id: str
    thread_id: str | None
    select: str | None
    rule: str | None
    message: str | None
    asked: _Proposal
    charges: Any
    script: _Script | None
    caller: Any


class _Decision(TypedDict):
    approved: bool
    decided_by: str
    decided_at: float
    reason: str | None
    edit: _Proposal | None


def parked_column(approval: Approval) -> str:
    names = (*_PLAIN, "asked", "charges", "script")
    parked = {name: _data(getattr(approval, name)) for name in names}
    return to_json(parked | {"caller": approval.caller.as_json()}).decode()


def decision_column(approval: Approval) -> str | None:
    return to_json(_data(approval.decision)).decode() if approval.decision else None


def read_approval(
    transaction: Transaction, approval_id: str, *, now: float, oldest: float, with_result: bool
) -> Approval | None:
    """The approval as it stands at `now`, unless its deadline is not after `oldest`."""
    rows = transaction.execute(
        f"""SELECT {STATUS}, a.created_at, a.deadline, a.ran_at, s.outcome, a.parked, a.decision,
            {"a.result" if with_result else "NULL"}
        FROM {WITH_SUMMARIES} WHERE a.id = ? AND a.deadline > ?""",
        *(now, approval_id, oldest),
    ).rows
    if not rows:
        return None
    status, created_at, deadline, ran_at, outcome, parked, decision, result = rows[0]
    facts = _decoded(parked, _Parked)
    facts |= {"asked": Proposal(**facts["asked"]), "caller": Principal(**facts["caller"])}
    facts |= {"charges": _charges(facts), "script": _script(facts.get("script"))}
    result = _result(json.loads(result)) if result else None
    return Approval(
        id=approval_id,
        status=status,
        created_at=created_at,
        deadline=deadline,
        decision=_decision(_decoded(decision, _Decision)) if decision else None,
        # Release 0.1.0 stored only when a run ended.
        ran_at=ran_at or (deadline if status in ("done", "unknown") else None),
        outcome=outcome_of_run(status, result) or outcome,
        result=result,
        **facts,
    )


def marks(values: Sized) -> str:
    return ", ".join("?" * len(values))


def _data(value: object) -> object:
    if isinstance(value, Proposal):
        texts = {"arguments": value.arguments_json, "request": value.request_json}
        return texts | {"fingerprint": value.fingerprint}
    if isinstance(value, Decision | PausedScript | Gathered):
        return {field.name: _data(getattr(value, field.name)) for field in fields(value)}
    return [_data(item) for item in value] if isinstance(value, tuple) else value


def _decoded(text: str, shape: type) -> Any:
    # msgspec refuses half a surrogate pair, which JSON can spell.
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(text, type=shape)
    return json.loads(text)


def _charges(data: dict[str, Any]) -> tuple[Charge, ...]:
    return tuple(Charge(*charge) for charge in data.get("charges", ()))


def _script(data: dict[str, Any] | None) -> PausedScript | None:
    if data is None:
        return None
    gathered = tuple(
        Gathered(**one | {"proposal": Proposal(**one["proposal"]), "charges": _charges(one)})
        for one in data["gathered"]
    )
    data |= {"writes": tuple(data["writes"]), "gathered": gathered}
    return PausedScript(**data)


def _decision(data: dict[str, Any]) -> Decision:
    return Decision(**{**data, "edit": data["edit"] and Proposal(**data["edit"])})


def _result(data: dict[str, Any]) -> ToolResult:
    if "sent" not in data:
        is_ours = data["is_error"] and data["metadata"] is None and not data["outcome_unknown"]
        data["sent"] = not (is_ours and data["output"].startswith(_NEVER_LEFT))
    return result_from_data(data)
