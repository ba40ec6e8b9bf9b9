"""What can go wrong: errors stop a run, and warnings are collected while it goes on."""

import difflib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass


class GenerationError(Exception):
    """The input cannot be used. The message says where, why and what to do."""


@dataclass(frozen=True, slots=True)
class Problem:
    """Something that was loosened, guessed or skipped. Problems are grouped by `kind`."""

    kind: str
    place: str
    detail: str = ""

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
        yield f"  {kind} ({len(members)})"
        yield from (f"    {' '.join(str(problem).split())[:300]}" for problem in members[:examples])


class Problems:
    def __init__(self) -> None:
        self._found: dict[Problem, None] = {}

    def warn(self, kind: str, place: str, detail: str = "") -> None:
        self._found[Problem(kind, place, detail)] = None

    def __iter__(self) -> Iterator[Problem]:
        return iter(self._found)


def suggestion(word: str, known: Iterable[str]) -> str:
    near = difflib.get_close_matches(word, list(known), n=1)
    return f" Did you mean '{near[0]}'?" if near else ""
