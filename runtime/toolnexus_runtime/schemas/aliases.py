"""Give tools and properties names that every provider accepts."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import count

from .walk import JSONSchema, descendants

_PORTABLE_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")
_ARGUMENT_KEY = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_TOOL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")


def all_aliases(schema: JSONSchema) -> dict[str, str]:
    """A new name for each property that needs one, distinct from every other in the schema."""
    return aliases_in(descendants(schema))


def argument_aliases(schema: JSONSchema) -> dict[str, str]:
    """Those of `all_aliases` that are needed even where dots and dashes may stand in a name."""
    odd = [name for name in schema.get("properties", ()) if not _ARGUMENT_KEY.fullmatch(name)]
    aliases = all_aliases(schema) if odd else {}
    return {name: aliases[name] for name in odd}


def tool_alias(name: str) -> str:
    """`name` if every provider accepts it. It depends on no other name, so it never changes."""
    if _TOOL_NAME.fullmatch(name):
        return name
    digest = hashlib.sha256(ascii(name).encode()).hexdigest()[:8]
    return f"{_stem(name)[:55]}_{digest}"


def _stem(name: str) -> str:
    stem = re.sub(r"[^A-Za-z0-9_]+", "_", name).strip("_")[:56]
    return stem if _PORTABLE_KEY.fullmatch(stem) else f"_{stem}"


def aliases_in(nodes: Iterable[JSONSchema]) -> dict[str, str]:
    taken = {name for node in nodes for name in node.get("properties", ())}
    # `$select` must not become the argument that a server adds for JMESPath.
    taken.add("select")
    aliases = {}
    # Names in another script all have one stem, so counting goes on from where it was.
    numbers: dict[str, Iterator[int]] = defaultdict(lambda: count(1))
    for name in sorted(name for name in taken if not _PORTABLE_KEY.fullmatch(name)):
        stem = _stem(name)
        candidates = (f"{stem}_{number}" if number > 1 else stem for number in numbers[stem])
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
