"""Which subschemas apply to a property of an object, or to an item of a list."""

from collections.abc import Sequence
from typing import Any

from ..errors import ArgumentError
from .compiled import CompiledSchema
from .patterns import Matcher
from .walk import JSONSchema


def schemas_of_member(
    schema: CompiledSchema, node: JSONSchema, key: Any, matcher: Matcher, is_object: bool
) -> list[Any]:
    """What `node` itself asks of the property `key`, or of the item at that position."""
    if not is_object:
        leading, rest = item_schemas(schema, node)
        return [leading[key]] if key < len(leading) else [] if rest is None else [rest]
    if not isinstance(key, str):
        raise ArgumentError(f"Invalid arguments: the key {key!r} is not text.")
    parts = [node["properties"][key]] if key in node.get("properties", ()) else []
    for pattern, part in node.get("patternProperties", {}).items():
        if (verdict := matcher.matches(pattern, key)) is not False:
            parts.append(part if verdict else True)
    return parts or ([node["additionalProperties"]] if "additionalProperties" in node else [])


def item_schemas(schema: CompiledSchema, node: JSONSchema) -> tuple[Sequence[Any], Any]:
    """The subschemas of a list's first items, and the one for the rest if there is one."""
    if isinstance(node.get("items"), list):
        return node["items"], node.get("additionalItems")
    return () if schema.is_old_draft else node.get("prefixItems", ()), node.get("items")
