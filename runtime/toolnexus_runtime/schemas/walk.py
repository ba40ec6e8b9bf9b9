"""Find one's way around a JSON Schema. Schemas share parts, so nothing here changes one."""

import json
from collections.abc import Callable, Iterator
from typing import Any

JSONSchema = dict[str, Any]

_BY_NAME = frozenset(
    {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
)
NESTING = _BY_NAME | {
    *("anyOf", "oneOf", "allOf", "not", "if", "then", "else"),
    *("items", "prefixItems", "contains", "unevaluatedItems"),
    *("additionalProperties", "propertyNames", "unevaluatedProperties", "contentSchema"),
}


def size_of(value: Any) -> int:
    """Bytes as JSON with spaces and ASCII escapes, which no usual way of sending it exceeds."""
    return len(json.dumps(value))


def map_children(node: JSONSchema, change: Callable[[JSONSchema], JSONSchema]) -> JSONSchema:
    """A copy of `node` with `change` applied to each schema directly inside it."""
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
        for child in children(node):
            if id(child) not in seen:
                seen.add(id(child))
                found.append(child)
    return found


def types_of(node: JSONSchema) -> list[str]:
    declared = node.get("type", [])
    return [declared] if isinstance(declared, str) else list(declared)
