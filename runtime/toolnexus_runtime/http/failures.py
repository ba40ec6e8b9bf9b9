"""Recognise a failure that an API reports inside a successful reply."""

import re
from functools import lru_cache
from itertools import repeat
from typing import Any

import msgspec

from ..capacity import slices
from ..text import holds, well_formed
from ..tools.select import compiled, search

# These apply their first part to the value at hand, and the others to what that gives.
_CHAINS = ("subexpression", "index_expression", "pipe", "flatten")
_OBJECT = re.compile(r"\s*\{")
_top_level = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def matches(expression: str, text: str) -> bool:
    """Whether the JMESPath `expression` is true of the JSON `text`. Other text never matches.

    Raises `ValueError` if it cannot be evaluated.
    """
    keys = _keys_needed(expression)
    is_object = text[:1] == "{" or _OBJECT.match(text)
    if keys and not (is_object and any(map(holds, repeat(text), keys))):
        return False
    try:
        data = _needed_part(text, _fields_read(expression))
    except (ValueError, RecursionError):
        return False
    try:
        value = search(expression, data)
    except TypeError as error:
        raise ValueError(str(error)) from None
    # In JMESPath zero is true, but an error code of zero means success everywhere.
    return bool(value)


def _needed_part(text: str, fields: frozenset[str] | None) -> Any:
    """Parse only the top-level `fields`, since this runs on every reply."""
    if fields is None or len(text) > slices.SLICE:
        is_relevant = fields is None or any(field in text for field in fields)
        return slices.loads(text) if is_relevant else {}
    if not any(field in text for field in fields):
        return {}
    try:
        members = _top_level(well_formed(text))
    except msgspec.DecodeError:
        return slices.loads(text)
    return {name: slices.loads(str(members[name], "utf-8")) for name in fields & members.keys()}


@lru_cache(maxsize=256)
def _keys_needed(expression: str) -> tuple[str, ...]:
    """JSON keys, of which a reply must have one to match. Most replies then need no parsing."""
    return tuple(f'"{field}"' for field in _fields_needed(compiled(expression).parsed))


def _fields_needed(node: Any) -> list[str]:
    """Return the fields of which the node needs one to be true, or none if it needs none."""
    kind, parts = node["type"], node["children"]
    if kind == "field":
        return [node["value"]] if re.fullmatch(r"\w+", node["value"], re.ASCII) else []
    if kind == "comparator" and node["value"] == "eq" and parts[1]["type"] == "literal":
        is_of_a_field = parts[0]["type"] == "field" and parts[1]["value"] is not None
        return _fields_needed(parts[0]) if is_of_a_field else []
    if kind == "and_expression":
        return _fields_needed(parts[0]) or _fields_needed(parts[1])
    if kind == "or_expression":
        left, right = map(_fields_needed, parts)
        return left + right if left and right else []
    return []


@lru_cache(maxsize=256)
def _fields_read(expression: str) -> frozenset[str] | None:
    """The top-level fields that an expression reads, or None if it may read any."""
    fields = _fields_of(compiled(expression).parsed)
    return frozenset(fields) if None not in fields else None


def _fields_of(node: Any) -> set[Any]:
    kind = node["type"]
    if kind == "field":
        return {node["value"] if node["value"].isascii() else None}
    if kind in ("current", "identity"):
        return {None}
    is_chain = kind in _CHAINS or "projection" in kind
    parts = node["children"][:1] if is_chain else node["children"]
    return {field for part in parts if isinstance(part, dict) for field in _fields_of(part)}
