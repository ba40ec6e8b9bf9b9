"""Who is calling."""

from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from ..tools.rules import Rules

APPROVER_SCOPE = "approvals:decide"


@dataclass(frozen=True, slots=True)
class Principal:
    """A caller. Approvals, idempotency keys and limits belong to its `name`.

    `tools` narrows it to the tools that match these selectors, and `hosted` to those that need no
    approval, and `read_only` to reads. `rules` maps selectors to further rules, each with the keys
    confirm_when, deny_when, budget and message. `token` is the one that it came with, for an issuer
    to exchange. It is never stored.
    """

    name: str
    scopes: Collection[str] = frozenset()
    _: KW_ONLY
    tools: Collection[str] | None = None
    hosted: bool = False
    read_only: bool = False
    rules: Mapping[str, Any] | tuple[tuple[str, Rules], ...] = ()
    token: str = field(default="", compare=False, repr=False)
    # Set by `bearer_auth`, so that taking a token off its table also stops that caller's approvals.
    from_table: bool = field(default=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        if not self.name or not self.name.isprintable():
            raise ValueError(f"A caller's name must be printable text, not {self.name!r}.")
        object.__setattr__(self, "scopes", frozenset(_each(self.scopes)))
        if self.tools is not None:
            object.__setattr__(self, "tools", _each(self.tools))
        rules = tuple((one, _rules(one, given)) for one, given in dict(self.rules).items())
        object.__setattr__(self, "rules", rules)

    def as_json(self) -> dict[str, Any]:
        """The keywords that make this caller again."""
        data = {"name": self.name, "scopes": sorted(self.scopes), "tools": self.tools}
        rules = {selector: rules.as_json() for selector, rules in dict(self.rules).items()}
        narrowed = {"read_only": self.read_only, "rules": rules}
        flags = {"hosted": self.hosted, "from_table": self.from_table}
        return {**data, **flags, **{key: value for key, value in narrowed.items() if value}}

    @property
    def is_reviewer(self) -> bool:
        return APPROVER_SCOPE in self.scopes


def _rules(selector: str, given: Any) -> Rules:
    if isinstance(given, Rules):
        return given
    keys = ("confirm_when", "deny_when", "budget", "message")
    try:
        if not isinstance(given, Mapping) or given.keys() - keys:
            raise ValueError(f"A caller's rule is a table that takes {', '.join(keys)}.")
        return Rules.of(**given, name=f"caller {selector}")
    except ValueError as error:
        raise ValueError(f"The rule for '{selector}': {error}") from None


def _each(values: Collection[str]) -> tuple[str, ...]:
    return (values,) if isinstance(values, str) else tuple(values)


LOCAL_CALLER = Principal("local")
