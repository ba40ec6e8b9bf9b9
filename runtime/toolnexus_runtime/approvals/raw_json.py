"""JSON that is kept as ASCII text, and worked on in slices.

Parsing 8 MB of arguments can hold the interpreter, and so the event loop, for most of a second,
in whichever thread it is done. Listing, searching and showing a call therefore never parse them.
"""

import codecs
import json
from collections.abc import Iterator
from typing import Any

from msgspec import Raw

_SLICE_BYTES = 256 * 1024


def raw(value: object) -> Raw:
    return value if isinstance(value, Raw) else Raw(json.dumps(value).encode())


def parsed(text: Raw) -> Any:
    return json.loads(bytes(text))


def to_json(value: object) -> bytes:
    """As `json.dumps`, with each `Raw` put in as it is."""
    return b"".join(_pieces(value))


def quoted(text: Raw) -> Raw:
    """The JSON string that holds `text`."""
    escaped = (part.replace(b"\\", b"\\\\").replace(b'"', b'\\"') for part in _slices(text))
    return Raw(b"".join([b'"', *escaped, b'"']))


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


def _pieces(value: object) -> Iterator[Raw | bytes]:
    if isinstance(value, dict):
        yield b"{"
        for place, (key, item) in enumerate(value.items()):
            yield b", " * (place > 0) + json.dumps(str(key)).encode() + b": "
            yield from _pieces(item)
        yield b"}"
    elif isinstance(value, list | tuple):
        yield b"["
        for place, item in enumerate(value):
            yield b", " * (place > 0)
            yield from _pieces(item)
        yield b"]"
    else:
        yield value if isinstance(value, Raw) else json.dumps(value, default=str).encode()
