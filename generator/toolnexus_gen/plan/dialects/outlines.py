"""Look at a schema as the document wrote it, through its references and combinators."""

from dataclasses import dataclass, field
from typing import Any

from ...document.refs import Document, is_ref
from ...document.values import as_dict, as_flag, as_list, as_text
from ..keywords import is_bytes

_MOST_PARTS = 200
_INDIRECT = frozenset(("$ref", "allOf", "anyOf", "oneOf"))
_TELLING = _INDIRECT | {"properties", "items", "format", "contentMediaType", "readOnly"}


@dataclass(eq=False, slots=True)
class Outline:
    """What any of a schema's parts or alternatives says."""

    properties: dict[str, Any] = field(default_factory=dict)
    required: set[str] = field(default_factory=set)
    items: Any = None
    is_binary: bool = False
    is_read_only: bool = False


_NOTHING = Outline()


class Outlines:
    def __init__(self, document: Document) -> None:
        self._document = document.quiet
        # The schemas are kept so that their ids stay theirs.
        self._known: dict[int, tuple[Any, Outline]] = {}

    def of(self, schema: Any) -> Outline:
        if known := self._known.get(id(schema)):
            return known[1]
        if (
            not isinstance(schema, dict)
            or _TELLING.isdisjoint(schema)
            and schema.get("type") != "file"
        ):
            return _NOTHING
        target = self._document.target(schema) if len(schema) == 1 and is_ref(schema) else None
        is_direct = target and not is_ref(target.value)
        outline = self.of(target.value) if target and is_direct else self._outline(schema)
        self._known[id(schema)] = schema, outline
        return outline

    def holds_objects(self, schema: Any) -> bool:
        """Whether it is an object, or a list of them."""
        schema = self.of(schema).items or schema
        is_typed = as_dict(self._document.follow(schema, "")).get("type") == "object"
        return is_typed or bool(self.of(schema).properties)

    def needs_json(self, schema: Any) -> bool:
        """Whether it may be null or a list, which a form cannot always tell from nothing."""
        fields = as_dict(self._document.follow(schema, ""))
        forms = [fields, *as_list(fields.get("anyOf")), *as_list(fields.get("oneOf"))]
        types = [name for form in forms for name in as_list(as_dict(form).get("type"))]
        return as_flag(fields.get("nullable")) or "null" in types or "array" in types

    def _outline(self, schema: dict[str, Any]) -> Outline:
        outline, parts = Outline(), [schema]
        for part in parts:
            if "properties" in part:
                outline.properties |= as_dict(part["properties"])
            if isinstance(part.get("required"), list):
                outline.required.update(map(as_text, part["required"]))
            outline.items = outline.items or part.get("items")
            outline.is_binary |= part.get("type") == "file" or part.get("format") in (
                "binary",
                "file",
            )
            outline.is_binary |= is_bytes(part)
            outline.is_read_only |= "readOnly" in part and as_flag(part["readOnly"])
            if len(parts) < _MOST_PARTS and not _INDIRECT.isdisjoint(part):
                target = self._document.target(part) if is_ref(part) else None
                inner = [
                    one for key in ("allOf", "anyOf", "oneOf") for one in as_list(part.get(key))
                ]
                parts += map(as_dict, [*inner, target and target.value])
        return outline
