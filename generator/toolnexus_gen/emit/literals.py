"""Write values as Python source, laid out as ruff would leave them.

Whatever does not fit on a line is broken up with a trailing comma, which a formatter keeps. So
the layout holds for any line length from 88 to 120.
"""

import re
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, fields, is_dataclass
from functools import lru_cache
from typing import Any

from ..plan.bundling import Named, Spread
from ..plan.declarations import Constant

_WIDTH = 88
_WIDEST = 120
_INDENT = "    "
_WORD = re.compile(r"[^ \n]*[ \n]*")


@dataclass(frozen=True, slots=True)
class Code:
    """Source that we composed ourselves. No text from a document may go in here."""

    text: str


@dataclass(frozen=True, slots=True)
class Call:
    function: str
    arguments: list[Any]
    keywords: dict[str, Any]


_ATOMS = (Named, Constant, Code, int, float)
Entries = list[tuple[str, Any]]


@lru_cache(maxsize=16384)
def string(text: str) -> str:
    """A literal in which everything unprintable is escaped."""
    literal = repr(text)
    if literal[0] == '"' or text.count('"') > text.count("'"):
        return literal
    inner = literal[1:-1]
    if '"' in text:
        swap = {"\\'": "'", '"': '\\"'}
        inner = re.sub(r'\\.|"', lambda match: swap.get(match[0], match[0]), inner)
    return f'"{inner}"'


def width(text: str) -> int:
    """At least the columns that `text` takes up."""
    return len(text) if text.isascii() else len(text) + sum(not c.isascii() for c in text)


class Writer:
    """Writes one module's values, and notes the names that they use.

    `shared` has what to write in place of a schema, by its `id`.
    """

    def __init__(self, shared: Mapping[int, Any] | None = None) -> None:
        self._shared = shared or {}
        self.runtime_names: set[str] = set()
        self.constants: set[str] = set()
        self.schemas: dict[str, Named] = {}

    def statement(self, head: str, value: Any, *, broken: bool = False) -> str:
        lines: list[str] = []
        self._write(lines, "", head, value, "", broken=broken)
        return "\n".join(lines)

    def fits(self, indent: int, head: str, value: Any) -> bool:
        return self._flat(value, _WIDTH - indent * len(_INDENT) - len(head) - 1) is not None

    def _write(
        self,
        lines: list[str],
        indent: str,
        head: str,
        value: Any,
        tail: str,
        *,
        broken: bool = False,
    ) -> None:
        if isinstance(value, str):
            lines += _string_lines(indent, head, value, tail)
            return
        value = self._shared.get(id(value), value)
        room = _WIDTH - len(indent) - width(head) - len(tail)
        if not broken and (flat := self._flat(value, room)) is not None:
            lines.append(f"{indent}{head}{flat}{tail}")
        elif (group := self._group(value)) and group[1]:
            opening, entries, closing = group
            lines.append(f"{indent}{head}{opening}")
            for label, item in entries:
                self._write(lines, indent + _INDENT, label, item, ",")
            lines.append(f"{indent}{closing}{tail}")
        else:
            text = group[0] + group[2] if group else self._atom(value)
            lines.append(f"{indent}{head}{text}{tail}")

    def _flat(self, value: Any, room: int) -> str | None:
        if isinstance(value, str):
            text = string(value) if len(value) < room else None
        elif (
            type(value := self._shared.get(id(value), value)) in (dict, list)
            and len(value) * 3 > room
        ):
            return None
        elif group := self._group(value):
            opening, entries, closing = group
            text = opening
            for index, (label, item) in enumerate(entries):
                text += f", {label}" if index else label
                if (flat := self._flat(item, room - len(text) - 1)) is None:
                    return None
                text += flat
            text += closing
        else:
            text = self._atom(value)
        return text if text is not None and width(text) <= room else None

    def _atom(self, value: Any) -> str:
        if isinstance(value, Named):
            self.schemas[value.name] = value
            return value.name
        if isinstance(value, Constant):
            self.constants.add(value.name)
            return value.name
        return value.text if isinstance(value, Code) else repr(value).replace("e+", "e")

    def _group(self, value: Any) -> tuple[str, Entries, str] | None:
        if isinstance(value, _ATOMS):
            return None
        if isinstance(value, Spread):
            own = _items(value.own)
            if value.part:
                return (
                    "{",
                    [*own, ("**", Code(f"{self._atom(value.base)}[{string(value.part)}]"))],
                    "}",
                )
            return "{", [("**", value.base), *own], "}"
        if isinstance(value, dict):
            return "{", _items(value), "}"
        if isinstance(value, (list, tuple)):
            return "[", [("", item) for item in value], "]"
        if not is_dataclass(value):
            return None
        call = value if isinstance(value, Call) else call_of(value)
        owner, is_method, _ = call.function.partition(".")
        (self.constants if is_method else self.runtime_names).add(owner)
        entries = [("", argument) for argument in call.arguments]
        return f"{call.function}(", entries + [(f"{k}=", v) for k, v in call.keywords.items()], ")"


def call_of(value: Any) -> Call:
    """The call that makes one of the runtime's dataclasses, without its default arguments."""
    call = Call(type(value).__name__, [], {})
    for field in fields(value):
        item = getattr(value, field.name)
        default = field.default if field.default_factory is MISSING else field.default_factory()
        if item != default and field.kw_only:
            call.keywords[field.name] = item
        elif item != default:
            call.arguments.append(item)
    return call


def _items(mapping: dict[str, Any]) -> Entries:
    return [(f"{string(key)}: ", value) for key, value in mapping.items()]


def _string_lines(indent: str, head: str, text: str, tail: str) -> list[str]:
    # A formatter joins pieces that fit on one line, so only a string that never fits is split.
    columns = len(text) if text.isascii() else sum(c.isascii() or c.isalnum() for c in text)
    pieces = []
    if len(indent) + len(_INDENT) + columns > _WIDEST:
        pieces = _pieces(text, max(40, _WIDTH - len(indent) - len(_INDENT) - 4))
    if len(pieces) < 2:
        return [f"{indent}{head}{string(text)}{tail}"]
    inner = [f"{indent}{_INDENT}{string(piece)}" for piece in pieces]
    return [f"{indent}{head}(", *inner, f"{indent}){tail}"]


def _pieces(text: str, room: int) -> list[str]:
    pieces = [""]
    for word in filter(None, _WORD.findall(text)):
        last = pieces[-1]
        if last and (len(last) + len(word) > room or "\n" in last):
            pieces.append(word)
        else:
            pieces[-1] += word
    return pieces
