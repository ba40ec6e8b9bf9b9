"""Repair what models commonly get wrong: JSON values sent as text."""

import json
import math
from collections.abc import Iterator
from typing import Any

from .pointers import resolve

_TYPE_NAMES = {dict: "object", list: "array", bool: "boolean", int: "integer", float: "number"}
_NONE: frozenset[str] = frozenset()


def coerce(arguments: Any, schema: dict[str, Any]) -> Any:
    """Parse text wherever the schema allows no string but does allow what the text spells.

    Also write 5.0 as 5 where only an integer fits, because many APIs tell the two apart.
    """
    return _coerce(arguments, [schema], schema)


def has_whole_float(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(has_whole_float, value.values() if isinstance(value, dict) else value))
    return isinstance(value, float) and value.is_integer()


def _coerce(value: Any, schemas: list[Any], root: dict[str, Any]) -> Any:
    options = [option for schema in schemas for option in _options(schema, root, _NONE)]
    if isinstance(value, str) and not any(_allows_text(s, value, root, _NONE) for s in schemas):
        value = _parsed(value, options)
    if isinstance(value, float) and value.is_integer():
        types = {kind for option in options for kind in _types(option)}
        return int(value) if "integer" in types and "number" not in types else value
    if isinstance(value, dict):
        return {
            name: _coerce(item, list(_property_schemas(name, options)), root)
            for name, item in value.items()
        }
    if isinstance(value, list):
        return [
            _coerce(item, list(_item_schemas(i, options)), root) for i, item in enumerate(value)
        ]
    return value


def _options(schema: Any, root: dict[str, Any], seen: frozenset[str]) -> Iterator[dict[str, Any]]:
    """`schema` and every schema that it offers through references and combinators."""
    if isinstance(schema, dict):
        yield schema
        targets, seen = _followed(schema, root, seen)
        parts = [part for key in ("anyOf", "oneOf", "allOf") for part in schema.get(key, ())]
        for part in parts + targets:
            yield from _options(part, root, seen)


def _followed(
    schema: dict[str, Any], root: dict[str, Any], seen: frozenset[str]
) -> tuple[list[Any], frozenset[str]]:
    """The target of the schema's reference, if it has one that has not been `seen`."""
    reference = schema.get("$ref")
    if not isinstance(reference, str) or reference in seen:
        return [], seen
    return [resolve(root, reference) or {}], seen | {reference}


def _item_schemas(index: int, options: list[dict[str, Any]]) -> Iterator[Any]:
    for option in options:
        if index < len(option.get("prefixItems", ())):
            yield option["prefixItems"][index]
        elif "items" in option:
            yield option["items"]


def _property_schemas(name: str, options: list[dict[str, Any]]) -> Iterator[Any]:
    for option in options:
        if name in option.get("properties", ()):
            yield option["properties"][name]
        elif isinstance(option.get("additionalProperties"), dict):
            yield option["additionalProperties"]


def _parsed(text: str, options: list[dict[str, Any]]) -> Any:
    try:
        value = json.loads(text.lower() if text in ("True", "False") else text)
    except ValueError:
        return text
    if isinstance(value, float) and not math.isfinite(value):
        return text
    kind = _TYPE_NAMES.get(type(value))
    kinds = {"integer", "number"} if kind in ("integer", "number") else {kind}
    return value if any(kinds & _types(option) for option in options) else text


def _allows_text(schema: Any, text: str, root: dict[str, Any], seen: frozenset[str]) -> bool:
    if not isinstance(schema, dict):
        return bool(schema)
    if "const" in schema or "enum" in schema:
        return text in schema.get("enum", [schema.get("const")])
    if (types := _types(schema)) and "string" not in types:
        return False
    targets, seen = _followed(schema, root, seen)
    choices = [[part] for part in [*targets, *schema.get("allOf", ())]]
    choices += [schema[key] for key in ("anyOf", "oneOf") if key in schema]
    return all(any(_allows_text(part, text, root, seen) for part in parts) for parts in choices)


def _types(option: dict[str, Any]) -> set[str | None]:
    if declared := option.get("type"):
        return {declared} if isinstance(declared, str) else set(declared)
    if "const" in option or "enum" in option:
        values = option.get("enum", [option.get("const")])
        return {_TYPE_NAMES.get(type(value)) for value in values} - {None}
    return {"object"} if option.keys() & {"properties", "required"} else set()
