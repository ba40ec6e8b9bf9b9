"""Rewrite a schema without the keywords that some model provider refuses.

The result has no references or combinators and at most one type a node. It accepts whatever the
schema accepts, apart from null. What it cannot say goes into descriptions.
"""

import json
from collections.abc import Mapping
from functools import reduce
from typing import Any

from .aliases import with_aliases
from .pacing import pause
from .pointers import resolve
from .prose import shortened
from .walk import TYPE_NAMES, JSONSchema, kinds_of, types_of

_DEEPEST = 10
_MOST_REFERENCES_DEEP = 40
_LONGEST_HINT = 300
_LOWER_BOUNDS = ("minimum", "minLength", "minItems")
_UPPER_BOUNDS = ("maximum", "maxLength", "maxItems")
_KEYWORDS = {
    "string": ("enum", "minLength", "maxLength", "pattern", "format"),
    "integer": ("minimum", "maximum"),
    "number": ("minimum", "maximum"),
    "boolean": (),
    "array": ("items", "minItems", "maxItems"),
    "object": ("properties", "required"),
}
# While it is worked on, a node keeps a list of types (none: any) and an `enum` of any values. Where
# only its strings are limited to some, those are its `strings`.
_Node = dict[str, Any]


class PortableSchema:
    """A schema in the form that every provider takes.

    `schema` is the rewritten one. `is_cut` says that some structure could not be shown.

    With `unions`, a node of several types keeps them in an `anyOf`, and one that takes null is
    marked `nullable`. That form is for `typed.py` to finish.
    """

    def __init__(
        self, declared: JSONSchema, aliases: Mapping[str, str], *, unions: bool = False
    ) -> None:
        self.is_cut = False
        # Whether an object takes other keys beside those that it names.
        is_closed = declared.get("additionalProperties") is False
        self.has_unnamed_keys = not is_closed and not declared.get("properties")
        self._unions = unions
        self._root = declared
        self._aliases = aliases
        self._entered = {id(declared)}
        # Without these, inlining references could take exponential time.
        self._flat: dict[tuple[int, int], _Node] = {}
        self._joined: dict[tuple[int, int, bool], tuple[_Node, _Node, _Node]] = {}
        self._written: dict[int, tuple[_Node, JSONSchema]] = {}
        top = self._write({**self._flatten(declared, 0), "type": ["object"]})
        self.schema: JSONSchema = {**top, "properties": top.get("properties", {})}

    def _flatten(self, node: Any, depth: int) -> _Node:
        if not isinstance(node, dict):
            return {}
        if (id(node), depth) not in self._flat:
            pause()
            flat = self._own_keywords(node, depth)
            if "$ref" in node:
                flat = self._join(flat, self._follow(node["$ref"], depth), both=True)
            for part in node.get("allOf", ()):
                flat = self._join(flat, self._flatten(part, depth), both=True)
            for branches in filter(None, (node.get("anyOf"), node.get("oneOf"))):
                self.is_cut |= sum(branch != {"type": "null"} for branch in branches) > 1
                options = [self._flatten(branch, depth) for branch in branches]
                flat = self._join(flat, reduce(self._join, options), both=True)
            self._flat[id(node), depth] = flat
        return self._flat[id(node), depth]

    def _follow(self, reference: str, depth: int) -> _Node:
        target = resolve(self._root, reference) or {}
        if id(target) in self._entered or len(self._entered) > _MOST_REFERENCES_DEEP:
            self.is_cut = True
            return {"type": types_of(target)}
        self._entered.add(id(target))
        flat = self._flatten(target, depth)
        self._entered.remove(id(target))
        return flat

    def _own_keywords(self, node: JSONSchema, depth: int) -> _Node:
        flat = {key: value for key, value in node.items() if key in _COPIED}
        if "const" in node:
            flat["enum"] = [node["const"]]
        flat["type"] = types_of(node) or _types_among(flat.get("enum", ()))
        if depth >= _DEEPEST:
            self.is_cut |= "properties" in node or "items" in node
            return flat
        if "properties" in node:
            flat["properties"] = {
                name: self._flatten(part, depth + 1) for name, part in node["properties"].items()
            }
        if isinstance(node.get("items"), dict) and "prefixItems" not in node:
            flat["items"] = self._flatten(node["items"], depth + 1)
        if node.get("additionalProperties") is False and "patternProperties" not in node:
            flat["closed"] = True
        if node.get("additionalProperties", False) is not False or "patternProperties" in node:
            self.has_unnamed_keys |= depth == 0 or bool(node.get("properties"))
        self.is_cut |= isinstance(node.get("additionalProperties"), dict) and bool(
            node["additionalProperties"]
        )
        return flat

    def _join(self, one: _Node, other: _Node, both: bool = False) -> _Node:
        """A node for values that match either node, or with `both`, the two at once."""
        key = id(one), id(other), both
        if key not in self._joined:
            pause()
            joined = self._both(one, other) if both else self._either(one, other)
            self._joined[key] = one, other, joined
        return self._joined[key][2]

    def _both(self, one: _Node, other: _Node) -> _Node:
        # Any one side's constraint is true of the pair, so a clash may go either way.
        joined = {**other, **one, "type": one.get("type") or other.get("type", [])}
        if "required" in one and "required" in other:
            joined["required"] = list(dict.fromkeys([*one["required"], *other["required"]]))
        if "items" in one and "items" in other:
            joined["items"] = self._join(one["items"], other["items"], both=True)
        if "properties" in one and "properties" in other:
            joined["properties"] = properties = dict(one["properties"])
            for name, part in other["properties"].items():
                known = properties.get(name)
                properties[name] = part if known is None else self._join(known, part, both=True)
        return joined

    def _either(self, one: _Node, other: _Node) -> _Node:
        if one is other:
            return one
        if ["null"] in (one.get("type"), other.get("type")):
            rest = other if one.get("type") == ["null"] else one
            types = rest.get("type")
            return rest if not types or "null" in types else {**rest, "type": [*types, "null"]}
        types = [*one["type"], *other["type"]] if one.get("type") and other.get("type") else []
        joined: _Node = {"type": list(dict.fromkeys(types))}
        if "enum" in one and "enum" in other:
            joined["enum"] = list({repr(v): v for v in (*one["enum"], *other["enum"])}.values())
        elif len(texts := [side for side in (one, other) if _may_be(side, "string")]) == 1:
            joined["strings"] = texts[0].get("enum") or texts[0].get("strings", ())
        if "description" in one and one["description"] == other.get("description"):
            joined["description"] = one["description"]
        for kind in ("string", "number", "array", "object"):
            sides = [side for side in (one, other) if _may_be(side, kind)]
            joined |= self._common(sides, kind) if sides else {}
        return joined

    def _common(self, sides: list[_Node], kind: str) -> _Node:
        """What holds for a value of one type that matches at least one of `sides`."""
        one, other = sides[0], sides[-1]
        common: _Node = {}
        for key in _KEYWORDS[kind]:
            if key not in one or key not in other or key == "enum":
                continue
            if key in _LOWER_BOUNDS or key in _UPPER_BOUNDS:
                common[key] = (min if key in _LOWER_BOUNDS else max)(one[key], other[key])
            elif key == "items":
                common[key] = self._join(one[key], other[key])
            elif key == "required":
                common[key] = [name for name in one[key] if name in other[key]]
            elif key != "properties" and one[key] == other[key]:
                common[key] = one[key]
        if kind == "object":
            names = {**one.get("properties", {}), **other.get("properties", {})}
            common["properties"] = {name: self._either_property(name, sides) for name in names}
            common["closed"] = all(side.get("closed") for side in sides)
        return common

    def _either_property(self, name: str, sides: list[_Node]) -> _Node:
        parts = [side["properties"][name] for side in sides if name in side.get("properties", ())]
        joined: _Node = reduce(self._join, parts)
        if all(name in side.get("properties", ()) or side.get("closed") for side in sides):
            return joined
        # An open alternative that does not name this property lets it be anything.
        return {"like": joined.get("like", joined)}

    def _write(self, node: _Node) -> JSONSchema:
        if known := self._written.get(id(node)):
            return known[1]
        pause()
        source = node.get("like", node)
        typed = source if self._unions else node
        kinds = _kinds({"type": kinds_of(typed)} if self._unions else typed)
        written: JSONSchema = {}
        if len(kinds) == 1:
            written = {"type": kinds[0], **self._typed_keywords(typed, kinds[0])}
        elif kinds and self._unions:
            written["anyOf"] = [{"type": one, **self._typed_keywords(typed, one)} for one in kinds]
        if self._unions and "null" in typed.get("type", ()):
            written["nullable"] = True
        text = node.get("description") or source.get("description")
        if text := " ".join(filter(None, [text, _hint(source, written)])):
            written["description"] = text
        if node.get("default") is not None:
            written["default"] = node["default"]
        self._written[id(node)] = node, written
        return written

    def _typed_keywords(self, node: _Node, kind: str) -> JSONSchema:
        kept = {key: node[key] for key in _KEYWORDS[kind] if key in node}
        if kind == "array":
            kept["items"] = self._write(node.get("items", {}))
        elif kind == "object":
            properties = {k: self._write(v) for k, v in kept.get("properties", {}).items()}
            required = [name for name in kept.get("required", ()) if name in properties]
            self.has_unnamed_keys |= len(required) < len(kept.get("required", ()))
            kept = {k: v for k, v in (("properties", properties), ("required", required)) if v}
            return with_aliases(kept, self._aliases)
        elif kind == "string":
            values = kept.pop("enum", node.get("strings", ()))
            if choices := [value for value in values if isinstance(value, str)]:
                kept["enum"] = choices
            if kept.get("format") != "date-time":
                kept.pop("format", None)
            if "pattern" in kept and not _is_javascript_pattern(kept["pattern"]):
                del kept["pattern"]
        return kept


_COPIED = {"description", "default", "enum", "required", "pattern", "format"}.union(
    _LOWER_BOUNDS, _UPPER_BOUNDS
)


def _types_among(values: Any) -> list[str]:
    return list(dict.fromkeys(TYPE_NAMES.get(type(value), "null") for value in values))


def _may_be(node: _Node, kind: str) -> bool:
    types = node.get("type")
    return not types or kind in types or (kind == "number" and "integer" in types)


def _kinds(node: _Node) -> list[str]:
    kinds = [kind for kind in node.get("type", ()) if kind in _KEYWORDS]
    return [kind for kind in kinds if kind != "integer" or "number" not in kinds]


def one_of(values: list[Any]) -> str:
    spelled = (json.dumps(value, ensure_ascii=False) for value in values[:_LONGEST_HINT])
    return shortened(f"One of: {', '.join(spelled)}.", _LONGEST_HINT)


def _hint(node: _Node, written: JSONSchema) -> str:
    """In words, what `node` says and `written` does not."""
    hint = ""
    if "enum" in node and "enum" not in written:
        hint = one_of(node["enum"])
    elif "type" not in written and (kinds := _kinds(node) or ["object"] * ("properties" in node)):
        hint = "Type: " + " or ".join(_spelled(node, kind) for kind in kinds) + "."
    elif written.get("type") == "string" and "format" in node and "format" not in written:
        hint = f"Format: {node['format']}."
    return shortened(hint, _LONGEST_HINT)


def _spelled(node: _Node, kind: str) -> str:
    if kind == "object" and node.get("properties"):
        return "object with " + ", ".join(node["properties"])
    if kind == "array" and (inner := _kinds(node.get("items", {}))):
        return f"array of {_spelled(node['items'], inner[0])}" if len(inner) == 1 else kind
    return kind


def _is_javascript_pattern(pattern: str) -> bool:
    import regress

    try:
        regress.Regex(pattern, "u")
    except (regress.RegressError, UnicodeError):
        return False
    return True
