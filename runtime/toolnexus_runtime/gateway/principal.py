"""Who is calling."""

from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass, field

APPROVER_SCOPE = "approvals:decide"


@dataclass(frozen=True, slots=True)
class Principal:
    """A caller. Approvals, idempotency keys and limits belong to its `name`.

    `tools` narrows it to the tools that match these selectors, and `hosted` to those that need no
    approval.
    """

    name: str
    scopes: Collection[str] = frozenset()
    _: KW_ONLY
    tools: Collection[str] | None = None
    hosted: bool = False
    # Set by `bearer_auth`, so that taking a token off its table also stops that caller's approvals.
    from_table: bool = field(default=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        if not self.name or not self.name.isprintable():
            raise ValueError(f"A caller's name must be printable text, not {self.name!r}.")
        object.__setattr__(self, "scopes", frozenset(_each(self.scopes)))
        if self.tools is not None:
            object.__setattr__(self, "tools", _each(self.tools))

    @property
    def is_reviewer(self) -> bool:
        return APPROVER_SCOPE in self.scopes


def _each(values: Collection[str]) -> tuple[str, ...]:
    return (values,) if isinstance(values, str) else tuple(values)


LOCAL_CALLER = Principal("local")
