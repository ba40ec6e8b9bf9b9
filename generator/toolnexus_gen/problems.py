"""What can go wrong: errors stop a run, and warnings are collected while it goes on."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass


class GenerationError(Exception):
    """The input cannot be used. The message says where, why and what to do."""


@dataclass(frozen=True, slots=True)
class Problem:
    """Something that was loosened, guessed or skipped. Problems are grouped by `kind`.

    `repair` is the name by which a rule undoes it, if it is the repair of a framework's dialect.
    """

    kind: str
    place: str
    detail: str = ""
    repair: str = ""

    def __str__(self) -> str:
        return f"{self.place}: {self.detail}" if self.detail else self.place


class StrictError(GenerationError):
    """There were warnings, which `strict` makes errors."""

    def __init__(self, problems: list[Problem]) -> None:
        lines = ["--strict makes each warning an error:", *grouped(problems, examples=20)]
        super().__init__("\n".join(lines))
        self.problems = problems


def grouped(problems: Iterable[Problem], examples: int | None) -> Iterator[str]:
    """Lines for a person: each kind of problem, with its first few places."""
    kinds: dict[str, list[Problem]] = {}
    for problem in problems:
        kinds.setdefault(problem.kind, []).append(problem)
    for kind, members in kinds.items():
        name = members[0].repair
        yield f"  {name and f'{name}: '}{kind} ({len(members)})"
        yield from (f"    {' '.join(str(problem).split())[:300]}" for problem in members[:examples])


class Problems:
    def __init__(self) -> None:
        self._found: dict[Problem, None] = {}
        self.count = 0

    def warn(self, kind: str, place: str, detail: str = "", repair: str = "") -> None:
        self.count += 1
        self._found[Problem(kind, place, detail, repair)] = None

    def __iter__(self) -> Iterator[Problem]:
        return iter(self._found)


def suggestion(word: str, known: Iterable[str]) -> str:
    near = difflib.get_close_matches(word, list(known), n=1)
    return f" Did you mean '{near[0]}'?" if near else ""


def some(names: Sequence[str], most: int | None = 5) -> str:
    if most is None or len(names) <= most:
        return ", ".join(names)
    return f"{', '.join(names[:most])} and {len(names) - most} more"


def rule_error(selector: str, complaint: str) -> GenerationError:
    return GenerationError(f"The rule for '{selector}' {complaint}")
