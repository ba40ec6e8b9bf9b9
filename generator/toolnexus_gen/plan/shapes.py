"""Ask a schema what its values look like, whichever of its alternatives they take."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from ..document.refs import Document
from ..model import Reply
from ..problems import GenerationError, Problems
from .keywords import Schema, types_of
from .schemas import Definition, SchemaGraph

_MOST_ALTERNATIVES = 1000
_DEEPEST_EXAMPLE = 6
_IMPLIED_KINDS = {"properties": "object", "additionalProperties": "object", "items": "array"}
_INDIRECT = frozenset(("$ref", "anyOf", "allOf"))
_KINDS = {bool: "boolean", int: "integer", float: "number", str: "string"}


class Shape:
    """A schema of the graph. Its parts are worked out when they are looked at."""

    def __init__(self, graph: SchemaGraph, schema: Schema) -> None:
        self.graph = graph
        self.schema = schema

    @cached_property
    def alternatives(self) -> list[Schema]:
        """The schema itself and every branch of its unions, without references at their tops."""
        if _INDIRECT.isdisjoint(self.schema):
            return [self.schema]
        found: list[Schema] = []
        waiting, seen = [self.schema], set()
        while waiting and len(found) < _MOST_ALTERNATIVES:
            schema = waiting.pop()
            if "$ref" not in schema or schema["$ref"] not in seen:
                seen.add(schema.get("$ref"))
                found.append(view := self.graph.view(schema))
                waiting += reversed([*view.get("anyOf", ()), *view.get("allOf", ())])
        return found

    @cached_property
    def kinds(self) -> list[str]:
        """The JSON types that a value can have, but for null. Empty if the schema does not say."""
        kinds = (kind for view in self.alternatives for kind in types_of(view) or _implied(view))
        return [kind for kind in dict.fromkeys(kinds) if kind != "null"]

    @cached_property
    def fields(self) -> dict[str, "Shape"]:
        schemas: dict[str, list[Schema]] = {}
        for view in self.alternatives:
            for name, schema in view.get("properties", {}).items():
                schemas.setdefault(name, []).append(schema)
        return {name: self.any_of(options) for name, options in schemas.items()}

    @cached_property
    def item(self) -> "Shape":
        """A list's items."""
        return self.any_of([view["items"] for view in self.alternatives if "items" in view])

    @cached_property
    def others(self) -> "Shape | None":
        """The values under keys that `fields` does not name, if the schema allows for any."""
        given = [view.get("additionalProperties") for view in self.alternatives]
        schemas: list[Schema] = [{} if schema is True else schema for schema in given if schema]
        return self.any_of(schemas) if schemas else None

    @property
    def values(self) -> list[Any]:
        """Those of `enum` and `const`, but for null."""
        listed = ([v["const"]] if "const" in v else v.get("enum", ()) for v in self.alternatives)
        return [value for values in listed for value in values if value is not None]

    @property
    def description(self) -> str:
        return str(self.get("description") or "")

    @property
    def definition(self) -> Definition | None:
        return self.schema.get("$ref")

    def get(self, keyword: str) -> Any:
        return next((view[keyword] for view in self.alternatives if keyword in view), None)

    def any_of(self, schemas: list[Schema]) -> "Shape":
        return Shape(self.graph, {"anyOf": schemas} if schemas[1:] else next(iter(schemas), {}))


def _implied(view: Schema) -> Iterator[str]:
    yield from (kind for keyword, kind in _IMPLIED_KINDS.items() if keyword in view)
    values = [view["const"]] if "const" in view else view.get("enum", ())
    yield from (_KINDS[type(value)] for value in values if type(value) in _KINDS)


class ReplyGraph(SchemaGraph):
    """The shapes of replies. A fault in one leaves that part unknown, and is not reported."""

    def __init__(self, document: Document) -> None:
        super().__init__(document.quiet, Problems())
        self._shapes: dict[tuple[Definition, bool], Shape] = {}

    def shape_of(self, reply: Reply) -> Shape:
        """From the reply's schema, or from its example where the schema says nothing."""
        shape = Shape(self, self.convert(reply.schema, ""))
        # Many operations give one named schema, or a list of it.
        if named := shape.definition or ("items" in shape.schema and shape.item.definition):
            shape = self._shapes.setdefault((named, shape.definition is None), shape)
        if shape.fields or shape.item.kinds or shape.others and shape.others.kinds:
            return shape
        example = reply.example
        if isinstance(example, str):
            with suppress(ValueError, RecursionError):
                example = json.loads(example)
        is_telling = example and isinstance(example, dict | list)
        return Shape(self, _schema_like(example)) if is_telling else shape

    def convert(self, raw: Any, place: str, depth: int = 0) -> Schema:
        if isinstance(raw, dict) and isinstance(properties := raw.get("properties"), dict):
            unsent = [
                n for n, p in properties.items() if isinstance(p, dict) and p.get("writeOnly")
            ]
            # A reference is known by its identity, so a node that is one must not be copied.
            if unsent and "$ref" not in raw:
                raw = raw | {"properties": properties | dict.fromkeys(unsent, False)}
        return super().convert(raw, place, depth)

    def combine(self, schemas: list[Schema]) -> Schema:
        try:
            return super().combine(schemas)
        except GenerationError:
            return {}


def _schema_like(value: Any, levels_left: int = _DEEPEST_EXAMPLE) -> Schema:
    if isinstance(value, dict) and levels_left:
        fields = {str(name): _schema_like(part, levels_left - 1) for name, part in value.items()}
        return {"type": "object", "properties": fields}
    if isinstance(value, list) and levels_left:
        items = [_schema_like(item, levels_left - 1) for item in value[:3]]
        return {"type": "array", "items": {"anyOf": items}}
    if isinstance(value, str) and value.startswith(("http://", "https://")):
        return {"type": "string", "format": "uri"}
    return {"type": _KINDS[type(value)]} if type(value) in _KINDS else {}
