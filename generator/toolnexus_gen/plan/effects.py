"""Tell what an operation does to the API's state, and whether a person must approve it."""

from dataclasses import dataclass, replace

from toolnexus_runtime import Effects

from ..model import Operation
from ..options import Confirm
from .arguments import Arguments
from .dangers.deletions import Deletions
from .dangers.risks import risk_of
from .dangers.searches import is_search
from .dangers.wording import Wording
from .shapes import Shape

EFFECTS = {
    "read": Effects(read_only=True, idempotent=True),
    "write": Effects(),
    "idempotent": Effects(idempotent=True),
    "destructive": Effects(destructive=True),
}


@dataclass(frozen=True, slots=True)
class Conduct:
    """What an operation does, by the document alone. `risk` says why it is dangerous, if it is."""

    effects: Effects
    risk: str | None = None
    searches: bool = False


def conduct_of(operation: Operation, arguments: Arguments, deletions: Deletions) -> Conduct:
    effects = Effects.of_method(operation.method)
    if effects.read_only or effects.destructive:
        return Conduct(effects, "deletes" if effects.destructive else None)
    wording, sent = Wording(operation), arguments.sent()
    if sign := deletions.sign(wording, sent):
        return Conduct(replace(effects, destructive=True), f"deletes ({sign})")
    shapes = {name: Shape(deletions.graph, schema) for name, schema in sent.items()}
    risk = risk_of(wording, shapes)
    return Conduct(effects, risk, searches=not risk and is_search(wording, shapes))


def needs_approval(method: str, conduct: Conduct, effects: Effects, policy: Confirm) -> bool:
    """`effects` may be a rule's. Calling a deletion a mere write does not lift its approval."""
    if policy == "none":
        return False
    if method == "DELETE" or effects.destructive:
        return True
    is_risky = policy == "risky" and conduct.risk is not None
    return not effects.read_only and (policy == "writes" or conduct.effects.destructive or is_risky)
