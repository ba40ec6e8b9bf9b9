"""Find one's way around a JSON Schema. Schemas share parts, so nothing here changes one."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..exact import ExactFloat
from .pacing import pause
from .pointers import resolve

JSONSchema = dict[str, Any]

TYPE_NAMES: dict[type, str] = {dict: "object", list: "array", str: "string", bool: "boolean"}
TYPE_NAMES |= {int: "integer", float: "number", ExactFloat: "number"}

_BY_NAME = frozenset(
    {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
)
NESTING = _BY_NAME | {
    *("anyOf", "oneOf", "allOf", "not", "if", "then", "else"),
    *("items", "prefixItems", "contains", "unevaluatedItems"),
    *("additionalProperties", "propertyNames", "unevaluatedProperties", "contentSchema"),
}
_ENCODER = json.JSONEncoder(check_circular=False)


def size_of(value: Any) -> int:
    """Bytes as JSON with spaces and ASCII escapes, which no usual way of sending it exceeds."""
    pause()
    return len(_ENCODER.encode(value))


def map_children(node: JSONSchema, change: Callable[[JSONSchema], JSONSchema]) -> JSONSchema:
    """A copy of `node` with `change` applied to each schema directly inside it."""
    pause()
    copy = dict(node)
    for keyword, value in node.items():
        if keyword not in NESTING:
            continue
        if isinstance(value, list):
            copy[keyword] = [change(v) if isinstance(v, dict) else v for v in value]
        elif isinstance(value, dict) and keyword in _BY_NAME:
            copy[keyword] = {k: change(v) if isinstance(v, dict) else v for k, v in value.items()}
        elif isinstance(value, dict):
            copy[keyword] = change(value)
    return copy


def children(node: JSONSchema) -> Iterator[JSONSchema]:
    for keyword, value in node.items():
        if keyword in NESTING:
            if isinstance(value, dict):
                value = value.values() if keyword in _BY_NAME else [value]
            elif not isinstance(value, list):
                continue
            yield from (child for child in value if isinstance(child, dict))


def descendants(root: JSONSchema) -> list[JSONSchema]:
    """`root` and every schema written inside it, each once, shallowest first."""
    found, seen = [root], {id(root)}
    for node in found:
        if NESTING.isdisjoint(node):
            continue
        pause()
        for child in children(node):
            if id(child) not in seen:
                seen.add(id(child))
                found.append(child)
    return found


def alternatives(schemas: Iterable[Any], root: JSONSchema) -> list[JSONSchema]:
    """`schemas` and all that they stand for through references and combinators, each once."""
    found: dict[int, JSONSchema] = {}
    nodes = list(schemas)
    for node in nodes:
        if isinstance(node, dict) and id(node) not in found:
            found[id(node)] = node
            nodes += [part for key in ("anyOf", "oneOf", "allOf") for part in node.get(key, ())]
            nodes += [resolve(root, node["$ref"])] if "$ref" in node else []
    return list(found.values())


def types_of(node: JSONSchema) -> list[str]:
    declared = node.get("type", [])
    return [declared] if isinstance(declared, str) else list(declared)


def takes_null(node: JSONSchema) -> bool:
    """Whether a schema's own keywords allow null. References and combinators are not followed."""
    if "const" in node or "enum" in node:
        return None in node.get("enum", [node.get("const")])
    if "type" in node:
        return "null" in types_of(node)
    return node.keys().isdisjoint(("$ref", "anyOf", "oneOf", "allOf"))


def kinds_of(node: JSONSchema) -> list[str]:
    """Return a schema's types, or else the one that it is evidently meant for."""
    implied = ["object"] if "properties" in node else ["array"] if "items" in node else []
    return types_of(node) or implied
