"""Describe what a reviewer's edit changed in a call's arguments."""

from collections.abc import Iterator
from itertools import islice
from os.path import commonprefix

from ..exact import write_json
from ..text import readable_json

_MOST_LINES = 50
_LONGEST_VALUE = 300
_CONTEXT = 40
_ABSENT = object()


def edit_lines(asked: object, edited: object) -> tuple[str, ...]:
    """Return a line for each changed field, such as `items[2].quantity: 3 -> 1`."""
    changes = _changes(asked, edited, "")
    lines = [_line(*change) for change in islice(changes, _MOST_LINES)]
    if more := sum(1 for _ in changes):
        lines.append(f"and {more:,} more")
    return tuple(lines)


def _changes(before: object, after: object, path: str) -> Iterator[tuple[str, object, object]]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            step = f".{key}" if key.isidentifier() else f"[{_shown(key)}]"
            yield from _changes(before.get(key, _ABSENT), after.get(key, _ABSENT), path + step)
    elif isinstance(before, list) and isinstance(after, list):
        # A common end is left out, so that removing one item does not change all that follow it.
        sides = [list(before), list(after)]
        while len(before) != len(after) and all(sides) and sides[0][-1] == sides[1][-1]:
            for side in sides:
                side.pop()
        for at in range(max(map(len, sides))):
            one, other = (side[at] if at < len(side) else _ABSENT for side in sides)
            yield from _changes(one, other, f"{path}[{at}]")
    elif before != after or isinstance(before, bool) != isinstance(after, bool):
        yield path.removeprefix("."), before, after


def _line(path: str, before: object, after: object) -> str:
    if before is _ABSENT:
        return f"{path}: added, {_shown(after)}"
    if after is _ABSENT:
        return f"{path}: removed, was {_shown(before)}"
    if isinstance(before, str) and isinstance(after, str) and len(before + after) > _LONGEST_VALUE:
        return f"{path}{_passage(before, after)}"
    return f"{path}: {_shown(before)} -> {_shown(after)}"


def _passage(before: str, after: str) -> str:
    """Show the part of a long text that differs, with a little of what surrounds it."""
    start = len(commonprefix([before, after]))
    end = len(commonprefix([before[start:][::-1], after[start:][::-1]]))
    start, end = max(0, start - _CONTEXT), max(0, end - _CONTEXT)
    old, new = (_shown(text[start : len(text) - end]) for text in (before, after))
    return f", from character {start + 1:,}: {old} -> {new}"


def _shown(value: object) -> str:
    text = write_json(value, readable_json)
    if (cut := len(text) - _LONGEST_VALUE) <= 0:
        return text
    half = _LONGEST_VALUE // 2
    return f"{text[:half]} [{cut:,} characters left out] {text[-half:]}"
