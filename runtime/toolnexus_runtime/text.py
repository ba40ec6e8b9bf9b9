"""Small conversions to text that every layer needs."""

import heapq
import json
import re
import time
from collections.abc import Callable, Iterable
from functools import lru_cache

from .exact import write_json

LONGEST_MESSAGE = 4000

_SURROGATES = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.IGNORECASE)
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_LONGEST_NAME = 64
_MOST_COMPARED = 40
_LONG_TEXT = 4096
_MILLISECONDS = [f".{count:03}Z" for count in range(1000)]
_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
# JSON with no character escaped that need not be.
readable_json = json.JSONEncoder(ensure_ascii=False).encode


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def encodable(text: str) -> str:
    """Escape lone surrogates, which JSON can spell and UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def compact(value: object) -> str:
    return encodable(write_json(value, _compact))


def well_formed(text: str) -> str:
    """Replace lone surrogates in JSON text, as APIs leave when they shorten a text, with U+FFFD."""
    if "\\" not in text or not _SURROGATE.search(text):
        return text
    return _SURROGATES.sub(lambda found: found[1] or "\\ufffd", text)


def holds(text: str, literal: str) -> bool:
    """Whether `literal` is in `text`. In long JSON, `in` stops at nearly every quote."""
    return (
        literal in text if len(text) < _LONG_TEXT or not text.isascii() else _finder(literal)(text)
    )


@lru_cache(maxsize=256)
def _finder(literal: str) -> Callable[[str], bool]:
    from pydantic_core import SchemaValidator, core_schema

    pattern = "".join(f"\\x{{{ord(character):x}}}" for character in literal)
    return SchemaValidator(core_schema.str_schema(pattern=pattern)).isinstance_python


def clipped(text: str, limit: int = LONGEST_MESSAGE) -> str:
    """`text` without its middle if it is long, since a message ends with what to do."""
    half = limit // 2
    return text if len(text) <= limit else f"{text[:half]} ... {text[-half:]}"


def timestamp(seconds: float) -> str:
    whole = int(seconds)
    return _whole_second(whole) + _MILLISECONDS[int((seconds - whole) * 1000)]


@lru_cache(maxsize=1)
def _whole_second(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))


def near_matches(word: str, known: Iterable[str], count: int = 3) -> list[str]:
    """The names that `word` most resembles. The time taken hardly grows with their number."""
    import difflib

    word = word[:_LONGEST_NAME]
    pairs = {word[n : n + 2] for n in range(len(word) - 1)}

    def distance(name: str) -> int:
        return abs(len(name) - len(word)) - 2 * sum(map(name.__contains__, pairs))

    return difflib.get_close_matches(word, heapq.nsmallest(_MOST_COMPARED, known, distance), count)
