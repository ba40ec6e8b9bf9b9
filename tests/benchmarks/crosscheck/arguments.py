"""Make up arguments from a tool's schema alone."""

import math
import random
import re
from functools import cache

from rstr.xeger import Xeger

TEXT = "a b&c"
FORMATS = {
    "date": "2026-01-02",
    "date-time": "2026-01-02T03:04:05Z",
    "time": "03:04:05Z",
    "duration": "P1D",
    "email": "a@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uri": "https://example.com/a?b=c",
    "uri-reference": "/a",
    "url": "https://example.com/a?b=c",
    "uuid": "123e4567-e89b-42d3-a456-426614174000",
    "byte": "YQ==",
}
DEEPEST_OPTIONAL = 3
DEEPEST = 12


def sample(root, everything):
    """With `everything`, optional properties are given too, down to a few levels."""

    def value(schema, depth):
        schema = flattened(schema, root)
        if "const" in schema or schema.get("enum"):
            return next(
                (v for v in schema.get("enum", ()) if v),
                schema.get("const", schema.get("enum", [None])[0]),
            )
        kind = kind_of(schema)
        if depth > DEEPEST:
            return None
        if kind == "object":
            return members(schema, depth)
        if kind == "array":
            count = 1 if schema.get("uniqueItems") or depth > 1 else 2
            count = max(schema.get("minItems", 0), min(count, schema.get("maxItems", count)))
            return [value(schema.get("items", {}), depth + 1)] * count
        if kind in ("integer", "number"):
            return number(schema)
        return {"boolean": True, "null": None}[kind] if kind != "string" else text(schema)

    def members(schema, depth):
        properties = schema.get("properties", {})
        if properties.keys() == {"filename", "content_type", "base64", "text"}:
            return {"filename": "a.txt", "text": TEXT}
        names = list(schema.get("required", ()))
        wanted = len(properties) if everything and depth < DEEPEST_OPTIONAL else 0
        names += list(properties)[: max(wanted, schema.get("minProperties", 0))]
        others = schema.get("additionalProperties")
        if everything and not properties and isinstance(others, dict):
            names.append("key")
        others = others if isinstance(others, dict) else {}
        return {name: value(properties.get(name, others), depth + 1) for name in names}

    return value(root, 0)


def flattened(schema, root):
    """The schema with its reference followed and its first real alternative merged in."""
    own = {key: part for key, part in schema.items() if key not in ("$ref", "anyOf", "allOf")}
    parts = [root["$defs"][schema["$ref"].rpartition("/")[2]]] if "$ref" in schema else []
    parts += [part for part in schema.get("anyOf", ()) if part.get("type") != "null"][:1]
    for part in [*parts, *schema.get("allOf", ())]:
        part = flattened(part, root)
        properties = own.get("properties", {})
        merged = {n: properties.get(n, {}) | p for n, p in part.get("properties", {}).items()}
        required = [*own.get("required", ()), *part.get("required", ())]
        own = own | part | {"properties": properties | merged, "required": required}
    return own


def kind_of(schema):
    kinds = schema.get("type", [])
    kinds = [kinds] if isinstance(kinds, str) else sorted(kinds, key="null".__eq__)
    if kinds:
        return kinds[0]
    if schema.get("properties") or schema.get("required"):
        return "object"
    return "array" if "items" in schema else "string"


def number(schema):
    low = max(schema.get("minimum", -math.inf), schema.get("exclusiveMinimum", -math.inf) + 0.5)
    high = min(schema.get("maximum", math.inf), schema.get("exclusiveMaximum", math.inf) - 0.5)
    chosen = min(max(schema.get("multipleOf", 1), low), high)
    return math.ceil(chosen) if kind_of(schema) == "integer" else chosen


def text(schema):
    shortest, longest = schema.get("minLength", 1), schema.get("maxLength", 10_000)
    if schema.get("contentEncoding") == "base64":
        return FORMATS["byte"]
    known = FORMATS.get(
        schema.get("format"),
        TEXT.ljust(shortest, "x")[:longest].replace(" ", " " if longest > 2 else "x"),
    )
    return matching(schema["pattern"], known, shortest, longest) if "pattern" in schema else known


@cache
def matching(pattern, preferred, shortest, longest):
    maker = Xeger(random.Random(0))
    maker.star_plus_limit = 4  # Nested repeats would otherwise make texts of megabytes.
    try:
        if re.search(pattern, preferred):
            return preferred
        options = (maker.xeger(pattern) for _ in range(50))
        fitting = (t for t in options if shortest <= len(t) <= longest and t.isprintable())
        return min(fitting, key=lambda t: (t != t.strip(), "/" in t), default=preferred)
    except (re.error, KeyError, ValueError):
        return preferred
