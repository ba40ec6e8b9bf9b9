"""JSON and base64 of any size, in slices between which other threads get their turn.

A library reads or writes megabytes in one call, and holds the GIL for all of it. Here the same
library gets a slice at a time, so the outcome is the same as its own.
"""

import base64
import json
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from ..exact import parse_json, write_json
from ..schemas.pacing import pause
from .offload import size_of

Parse = Callable[[str], Any]
Write = Callable[[Any], str]

SLICE = 128 * 1024

_LEVELS_IN_A_RUN = 8
# The strictest of the parsers allows as many.
_DEEPEST = 200
_CLOSERS = {"[": "]", "{": "}"}
_BLANKS = re.compile(r"[ \t\r\n]*")
_SCALAR = re.compile(r"[^,\]} \t\r\n]*")
_CHARACTERS = re.compile(r'(?>(?:[^"\\]+|\\u....|\\[^u])*)', re.DOTALL)
_SECOND_HALF = re.compile(r"\\u[dD][c-fC-F]..")


class MalformedJson(ValueError):
    def __init__(self, at: int, is_within: bool = False) -> None:
        where = f"in the {SLICE:,} characters after" if is_within else "at"
        super().__init__(f"it is malformed or nested too deeply {where} character {at:,}")


def loads(text: str, parse: Parse = parse_json) -> Any:
    """What `parse(text)` gives. Raises `ValueError`."""
    if len(text) <= SLICE:
        return parse(text)
    reader = _Reader(text, parse)
    value = reader.value(0)
    reader.finish()
    return value


def loads_or(text: str, otherwise: Any = None) -> Any:
    """The JSON value of a text that may well be no JSON."""
    try:
        return loads(text)
    except (ValueError, RecursionError):
        return otherwise


def runs(text: str) -> Iterator[str]:
    """A list or an object as several, each of which is short or has one member.

    Raises `ValueError` for some faults. Parsing each of them finds the others.
    """
    reader = _Reader(text, str)
    opener = reader.peek()
    for start, is_run in reader.members(0):
        if not is_run:
            reader.member(opener, 1, keeps=False)
        yield f"{opener}{text[start : reader.at]}{_CLOSERS[opener]}"
    reader.finish()


def dumps(value: Any, write: Write = json.dumps, *, sort_keys: bool = False) -> str:
    """What `write(value)` gives, with exact numbers. `sort_keys` says whether `write` sorts."""
    if _is_short(value):
        return write_json(value, write)
    return "".join(pieces(value, write, sort_keys))


def pieces(value: Any, write: Write, sort_keys: bool = False) -> Iterator[str]:
    pause()
    if _is_short(value):
        yield write_json(value, write)
    elif isinstance(value, str):
        yield '"'
        for at in range(0, len(value), SLICE):
            pause()
            yield write(value[at : at + SLICE])[1:-1]
        yield '"'
    else:
        yield "{" if isinstance(value, dict) else "["
        yield from _member_pieces(value, write, sort_keys)
        yield "}" if isinstance(value, dict) else "]"


def to_base64(data: bytes) -> str:
    step = SLICE * 3
    return "".join(base64.b64encode(data[n : n + step]).decode() for n in range(0, len(data), step))


def from_base64(text: str) -> bytes:
    """Decode what `to_base64` wrote."""
    step = SLICE * 4
    return b"".join(base64.b64decode(text[n : n + step]) for n in range(0, len(text), step))


def _is_short(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) <= SLICE
    return not isinstance(value, dict | list | tuple) or size_of(value, SLICE) <= SLICE


def _member_pieces(value: Any, write: Write, sort_keys: bool) -> Iterator[str]:
    is_object, comma = isinstance(value, dict), write([0, 0])[2:-2]
    members = (sorted(value) if sort_keys else list(value)) if is_object else value
    at, count = 0, 1
    while at < len(members):
        pause()
        batch = members[at : at + count]
        batch = {key: value[key] for key in batch} if is_object else batch
        size = size_of(batch, SLICE)
        if size > SLICE and count > 1:
            count //= 2
            continue
        yield comma if at else ""
        if size <= SLICE:
            yield write_json(batch, write)[1:-1]
        elif is_object:
            yield write({members[at]: 0})[1:-2]
            yield from pieces(value[members[at]], write, sort_keys)
        else:
            yield from pieces(batch[0], write, sort_keys)
        at += count
        count *= 2 if size < SLICE // 2 else 1


@cache
def _run_pattern() -> re.Pattern[str]:
    """Match whole members, each with the comma after it, without backtracking."""
    text = r'"(?>[^"\\]*(?:\\.[^"\\]*)*)"'
    inside = rf'(?>(?:[^"\[\]{{}}]+|{text})*)'
    for _ in range(_LEVELS_IN_A_RUN):
        inside = rf'(?>(?:[^"\[\]{{}}]+|{text}|[\[{{]{inside}[\]}}])*)'
    return re.compile(rf'(?:(?>(?:[^"\[\]{{}},]+|{text}|[\[{{]{inside}[\]}}])+),)+', re.DOTALL)


class _Reader:
    """Finds runs of members that are short enough for `parse`, and steps into any other."""

    def __init__(self, text: str, parse: Parse) -> None:
        self._text = text
        self._parse = parse
        self.at = 0

    def peek(self) -> str:
        self._pass(_BLANKS)
        return self._text[self.at : self.at + 1]

    def finish(self) -> None:
        if self.peek():
            raise MalformedJson(self.at)

    def value(self, depth: int, keeps: bool = True) -> Any:
        opener = self.peek()
        if opener == '"':
            return self._string(keeps)
        if opener not in _CLOSERS:
            return self._parsed("", self._pass(_SCALAR), "")
        whole: Any = [] if opener == "[" else {}
        for start, is_run in self.members(depth):
            if not is_run:
                part = self.member(opener, depth + 1, keeps)
            else:
                part = self._parsed(opener, start, _CLOSERS[opener]) if keeps else ()
            whole.extend(part) if opener == "[" else whole.update(part)
        return whole

    def members(self, depth: int) -> Iterator[tuple[int, bool]]:
        """Where each run starts, which then ends `at`, or a member that is still to be read."""
        closer = _CLOSERS[self._take("[{")]
        if depth >= _DEEPEST:
            raise MalformedJson(self.at)
        is_last = self.peek() == closer and bool(self._take(closer))
        while not is_last:
            pause()
            self.peek()
            start = self.at
            if run := _run_pattern().match(self._text, start, start + SLICE):
                self.at = run.end() - len(",")
            yield start, bool(run)
            is_last = self._take("," + closer) == closer

    def member(self, opener: str, depth: int, keeps: bool) -> Any:
        if opener == "[":
            return [self.value(depth, keeps)]
        key = self._string(keeps)
        self._take(":")
        return {key: self.value(depth, keeps)}

    def _string(self, keeps: bool) -> str:
        self._take('"')
        parts = []
        while not self._text.startswith('"', self.at):
            pause()
            start = self._pass(_CHARACTERS, SLICE)
            if self.at == start:
                raise MalformedJson(start)
            self._pass(_SECOND_HALF)
            parts.append(self._parsed('"', start, '"') if keeps else "")
        self.at += 1
        return "".join(parts)

    def _take(self, allowed: str) -> str:
        found = self.peek()
        if not found or found not in allowed:
            raise MalformedJson(self.at)
        self.at += 1
        return found

    def _pass(self, pattern: re.Pattern[str], most: int | None = None) -> int:
        """Move past a match, and give its start."""
        start = self.at
        if found := pattern.match(self._text, start, start + (most or len(self._text))):
            self.at = found.end()
        return start

    def _parsed(self, opener: str, start: int, closer: str) -> Any:
        try:
            return self._parse(f"{opener}{self._text[start : self.at]}{closer}")
        except ValueError:
            raise MalformedJson(start, is_within=bool(opener)) from None
