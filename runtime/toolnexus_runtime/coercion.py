"""Repair what models commonly get wrong: JSON values sent as text."""

import json
import math
from collections.abc import Iterator
from typing import Any

_TYPE_NAMES = {dict: "object", list: "array", bool: "boolean", int: "integer", float: "number"}


def coerce(arguments: Any, schema: dict[str, Any]) -> Any:
    """Parse text wherever the schema allows no string but does allow what the text spells."""
    return _coerce(arguments, [schema], schema)


def _coerce(value: Any, schemas: list[Any], root: dict[str, Any]) -> Any:
    options = [option for schema in schemas for option in _options(schema, root, frozenset())]
    if isinstance(value, str):
        value = _parsed(value, options)
    if isinstance(value, dict):
        return {
            name: _coerce(item, list(_property_schemas(name, options)), root)
            for name, item in value.items()
        }
    if isinstance(value, list):
        item_schemas = [option["items"] for option in options if "items" in option]
        return [_coerce(item, item_schemas, root) for item in value]
    return value


def _options(schema: Any, root: dict[str, Any], seen: frozenset[str]) -> Iterator[dict[str, Any]]:
    """Every plain schema that `schema` offers through references and combinators."""
    if not isinstance(schema, dict):
        if schema:
            yield {}
        return
    branches = [part for key in ("anyOf", "oneOf", "allOf") for part in schema.get(key, ())]
    reference = schema.get("$ref")
    if isinstance(reference, str) and reference not in seen:
        seen |= {reference}
        name = reference.removeprefix("#/$defs/")
        branches.append(root if reference == "#" else root.get("$defs", {}).get(name, {}))
    if not branches or schema.keys() & {"type", "properties", "items"}:
        yield schema
    for branch in branches:
        yield from _options(branch, root, seen)


def _property_schemas(name: str, options: list[dict[str, Any]]) -> Iterator[Any]:
    for option in options:
        if name in option.get("properties", ()):
            yield option["properties"][name]
        elif isinstance(option.get("additionalProperties"), dict):
            yield option["additionalProperties"]


def _parsed(text: str, options: list[dict[str, Any]]) -> Any:
    if not options or any(_allows_text(option, text) for option in options):
        return text
    try:
        value = json.loads(text.lower() if text in ("True", "False") else text)
    except ValueError:
        return text
    if isinstance(value, float) and not math.isfinite(value):
        return text
    kind = _TYPE_NAMES.get(type(value))
    kinds = {"integer", "number"} if kind in ("integer", "number") else {kind}
    return value if any(kinds & _types(option) for option in options) else text


def _allows_text(option: dict[str, Any], text: str) -> bool:
    if "const" in option or "enum" in option:
        return text in option.get("enum", [option.get("const")])
    return not (types := _types(option)) or "string" in types


def _types(option: dict[str, Any]) -> set[str | None]:
    if declared := option.get("type"):
        return {declared} if isinstance(declared, str) else set(declared)
    if "const" in option or "enum" in option:
        values = option.get("enum", [option.get("const")])
        return {_TYPE_NAMES.get(type(value)) for value in values} - {None}
    return {"object"} if option.keys() & {"properties", "required"} else set()
