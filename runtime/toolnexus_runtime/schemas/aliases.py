"""Give properties names that every provider accepts, and undo that in a call's arguments."""

import re
from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any

from .walk import JSONSchema, descendants

_PORTABLE_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")


def all_aliases(schema: JSONSchema) -> dict[str, str]:
    """A new name for each property that needs one, distinct from every other in the schema."""
    return _aliases(name for node in descendants(schema) for name in node.get("properties", ()))


def root_aliases(schema: JSONSchema) -> dict[str, str]:
    """Those of `all_aliases` that are for arguments."""
    names = schema.get("properties", ())
    if all(map(_PORTABLE_KEY.fullmatch, names)):
        return {}
    return {name: alias for name, alias in all_aliases(schema).items() if name in names}


def _aliases(names: Iterable[str]) -> dict[str, str]:
    taken = set(names)
    # `$select` must not become the argument that a server adds for JMESPath.
    taken.add("select")
    aliases = {}
    for name in sorted(name for name in taken if not _PORTABLE_KEY.fullmatch(name)):
        stem = re.sub(r"[^A-Za-z0-9_]+", "_", name).strip("_")[:56]
        stem = stem if _PORTABLE_KEY.fullmatch(stem) else f"_{stem}"
        candidates = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        aliases[name] = next(alias for alias in candidates if alias not in taken)
        taken.add(aliases[name])
    return aliases


def with_aliases(node: JSONSchema, aliases: Mapping[str, str]) -> JSONSchema:
    """`node` with its own properties renamed."""
    if aliases.keys().isdisjoint(node.get("properties", ())):
        return node
    renamed = {**node, "properties": {aliases.get(k, k): v for k, v in node["properties"].items()}}
    if "required" in node:
        renamed["required"] = [aliases.get(name, name) for name in node["required"]]
    return renamed


def restored(value: Any, shown: JSONSchema, originals: Mapping[str, str]) -> Any:
    """`value` with declared names wherever `shown` has an alias. Free-form keys are left alone."""
    if isinstance(value, list) and "items" in shown:
        return [restored(item, shown["items"], originals) for item in value]
    if not isinstance(value, dict) or "properties" not in shown:
        return value
    known = shown["properties"]
    result = {}
    for key, item in value.items():
        original = originals.get(key, key) if key in known else key
        result[key if original in value else original] = restored(
            item, known.get(key, {}), originals
        )
    return result
