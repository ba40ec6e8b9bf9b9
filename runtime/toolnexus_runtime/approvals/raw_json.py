"""JSON that is kept as ASCII text, and worked on in slices.

Parsing 8 MB of arguments can take most of a second. Listing, searching and showing a call therefore
never parse them.
"""

import codecs
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from msgspec import Raw

from ..capacity import slices

_SLICE_BYTES = 256 * 1024

Span = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Quoted:
    """Is written as the JSON string that holds `text`."""

    text: Raw


def raw(value: object) -> Raw:
    return value if isinstance(value, Raw) else Raw(slices.dumps(value).encode())


def parsed(text: Raw) -> Any:
    return slices.loads(str(text, "utf-8"))


def chunks(value: object, margin: bytes = b"") -> Iterator[bytes]:
    """What `json.dumps` writes, with each `Raw` put in as it is, between two of `margin`."""
    chunk = bytearray()
    for piece in _pieces(value, margin):
        chunk += piece
        if len(chunk) >= _SLICE_BYTES:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk)


def to_json(value: object, margin: bytes = b"") -> str:
    return b"".join(chunks(value, margin)).decode()


def own_lines(text: str) -> list[Span]:
    """Where each `Raw` starts and ends, in JSON that was written with a line break as margin."""
    spans, end = [], -1
    while start := text.find("\n", end + 1) + 1:
        end = text.index("\n", start)
        spans.append((start, end))
    return spans


def without_spans(text: str, spans: list[Span]) -> tuple[Any, list[Raw]]:
    """`text` parsed with 0, 1 and so on for the values at `spans`, and those values, uncopied."""
    rest, at = [], 0
    for number, (start, end) in enumerate(spans):
        rest += [text[at:start], str(number)]
        at = end
    view = memoryview(Raw(text))
    return json.loads("".join([*rest, text[at:]])), [Raw(view[start:end]) for start, end in spans]


def unescaped(text: Raw | bytes) -> Iterator[str]:
    """`text` with the characters that its escapes stand for. A surrogate pair stays two."""
    return codecs.iterdecode(_slices(text), "unicode_escape", "ignore")


def beginning(text: Raw, size: int) -> str:
    """What the first `size` bytes spell, for a person."""
    halves = "".join(unescaped(bytes(memoryview(text)[:size])))
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _slices(text: Raw | bytes) -> Iterator[bytes]:
    view = memoryview(text)
    return (bytes(view[at : at + _SLICE_BYTES]) for at in range(0, len(view), _SLICE_BYTES))


def _pieces(value: object, margin: bytes) -> Iterator[bytes]:
    if isinstance(value, dict):
        yield b"{"
        for place, (key, item) in enumerate(value.items()):
            yield b", " * (place > 0) + json.dumps(str(key)).encode() + b": "
            yield from _pieces(item, margin)
        yield b"}"
    elif isinstance(value, list | tuple):
        yield b"["
        for place, item in enumerate(value):
            yield b", " * (place > 0)
            yield from _pieces(item, margin)
        yield b"]"
    elif isinstance(value, Raw):
        yield margin
        yield from _slices(value)
        yield margin
    elif isinstance(value, Quoted):
        yield b'"'
        yield from (
            one.replace(b"\\", b"\\\\").replace(b'"', b'\\"') for one in _slices(value.text)
        )
        yield b'"'
    else:
        yield json.dumps(value, default=str).encode()
