"""An approval as a row of its table, and back.

Arguments and requests stand on lines of their own in its JSON, to be found without parsing them.
"""

from collections.abc import Sized
from dataclasses import fields
from typing import Any

from msgspec import Raw

from ..capacity import slices
from ..gateway.call import Charge
from ..gateway.principal import Principal
from ..results.serialise import result_from_data
from ..storage.store import Transaction
from ..tools.result import ToolResult
from .raw_json import Span, own_lines, to_json, without_spans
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


def parked_column(approval: Approval) -> str:
    names = (*_PLAIN, "asked", "charges", "script", "traceparent")
    parked = {name: _data(getattr(approval, name)) for name in names}
    return to_json(parked | {"caller": approval.caller.as_json()}, margin=b"\n")


def decision_column(approval: Approval) -> str | None:
    return to_json(_data(approval.decision), margin=b"\n") if approval.decision else None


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
    facts, parts = _decoded(parked)
    facts |= {"asked": _proposal(facts["asked"], parts), "caller": Principal(**facts["caller"])}
    facts |= {"charges": _charges(facts), "script": _script(facts.get("script"), parts)}
    result = _result(slices.loads(result)) if result else None
    return Approval(
        id=approval_id,
        status=status,
        created_at=created_at,
        deadline=deadline,
        decision=_decision(*_decoded(decision)) if decision else None,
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


def _decoded(text: str) -> tuple[dict[str, Any], list[Raw]]:
    """A column's data, in which each proposal has numbers for its large parts, and those parts."""
    return without_spans(text, own_lines(text) or _spans_as_released(text))


def _spans_as_released(text: str) -> list[Span]:
    """Release 0.1.0 wrote one line, in which nothing with these keys followed the one proposal."""
    arguments, request = '{"arguments": ', ', "request": '
    if arguments not in text or '"gathered": [' in text:
        return []
    end = text.rindex(', "fingerprint": ')
    middle = text.rindex(request, 0, end)
    return [(text.index(arguments) + len(arguments), middle), (middle + len(request), end)]


def _proposal(data: dict[str, Any], parts: list[Raw]) -> Proposal:
    if not parts:
        return Proposal(**data)
    return Proposal(parts[data["arguments"]], parts[data["request"]], data["fingerprint"])


def _charges(data: dict[str, Any]) -> tuple[Charge, ...]:
    return tuple(Charge(*charge) for charge in data.get("charges", ()))


def _script(data: dict[str, Any] | None, parts: list[Raw]) -> PausedScript | None:
    if data is None:
        return None
    gathered = tuple(
        Gathered(**one | {"proposal": _proposal(one["proposal"], parts), "charges": _charges(one)})
        for one in data["gathered"]
    )
    data |= {"writes": tuple(data["writes"]), "gathered": gathered}
    return PausedScript(**data)


def _decision(data: dict[str, Any], parts: list[Raw]) -> Decision:
    return Decision(**{**data, "edit": data["edit"] and _proposal(data["edit"], parts)})


def _result(data: dict[str, Any]) -> ToolResult:
    if "sent" not in data:
        is_ours = data["is_error"] and data["metadata"] is None and not data["outcome_unknown"]
        data["sent"] = not (is_ours and data["output"].startswith(_NEVER_LEFT))
    return result_from_data(data)
