"""Updates whose body is the resource's own schema, though they need only what changes."""

import re
from dataclasses import replace
from operator import is_
from typing import Any

from ...document.refs import Document, is_ref
from ...document.values import as_dict, as_list
from ...model import MediaType, Operation
from ..words import letters_of
from .frameworks import Framework
from .outlines import Outlines
from .repairs import Repairs
from .schemas import Patch, Requirements

_MASK = re.compile(r"(update|field)mask(paths|fieldpaths)?")
_MADE_FOR_A_REQUEST = re.compile(
    r"(?i)patch|updat|edit|chang|modif|partial|request|req$|input|body|param|payload|command|dto"
    r"|option|action|setting|form$|args$|model$|data$|inline|^(set|move|rename|add|remove)"
)


class Updates:
    def __init__(
        self,
        operations: list[Operation],
        document: Document,
        outlines: Outlines,
        framework: Framework,
    ) -> None:
        self._document = document.quiet
        self._outlines = outlines
        self._framework = framework
        self.requirements = Requirements(document)
        # The schemas that describe a whole resource: named ones, and those written out at a path.
        self._resources: set[str] = set()
        self._written_at: dict[str, list[Any]] = {}
        for operation in operations:
            is_whole = operation.body and operation.method in ("POST", "PUT")
            bodies = (
                [m.schema for m in operation.body.content] if operation.body and is_whole else []
            )
            for schema in filter(None, [*bodies, operation.reply.schema]):
                self._written_at.setdefault(operation.path.rstrip("/"), []).append(schema)
                inner = as_dict(as_dict(schema).get("properties")).values()
                self._resources.update(filter(None, map(self._place_of, [schema, *inner])))

    def repair(self, operation: Operation, repairs: Repairs) -> Operation:
        if not operation.body or operation.method not in ("PATCH", "PUT", "POST"):
            return operation
        content = [self._repaired(media, operation, repairs) for media in operation.body.content]
        if all(map(is_, content, operation.body.content)):
            return operation
        return replace(operation, body=replace(operation.body, content=content))

    def _repaired(self, media: MediaType, operation: Operation, repairs: Repairs) -> MediaType:
        schema, is_patch = media.schema, operation.method == "PATCH"
        is_merge_patch = "merge-patch" in (media.without_files or media.name).lower()
        masks = (_MASK.fullmatch(letters_of(parameter.name)) for parameter in operation.parameters)
        is_evident = (
            is_merge_patch
            or repairs.settings.get("partial-update")
            or (is_patch and self._framework == "grpc-gateway")
            or any(mask and (is_patch or mask[1] == "update") for mask in masks)
        )
        if is_evident:
            partial = self._partial(schema)
        else:
            partial = self._with_partial_resource(schema, operation)
        if partial is not schema and repairs.make("partial-update"):
            schema = partial
        if is_merge_patch or repairs.settings.get("merge-patch-null"):
            followed = as_dict(self._document.follow(media.schema, ""))
            has_fields = self._outlines.of(followed).properties or followed.get(
                "additionalProperties"
            )
            if has_fields and repairs.make("merge-patch-null"):
                schema = Patch(schema, takes_null=True)
        return media if schema is media.schema else replace(media, schema=schema)

    def _partial(self, schema: Any) -> Any:
        return Patch(schema, is_partial=True) if self.requirements.exist_in(schema) else schema

    def _with_partial_resource(self, schema: Any, operation: Operation) -> Any:
        """The resource may be the body, a part of it, or wrapped in it: `{"user": {...}}`."""
        fields = as_dict(self._document.follow(schema, ""))
        properties = as_dict(fields.get("properties"))
        has_mask = "updatemask" in map(letters_of, properties)
        if operation.method != "PATCH" and not has_mask:
            return schema
        if not has_mask and self._is_resource(schema, operation):
            return self._partial(schema) if self._outlines.of(schema).required else schema

        def loosened(part: Any) -> Any:
            is_resource = has_mask or self._place_of(part) in self._resources
            return self._partial(part) if is_resource and self._outlines.of(part).required else part

        changed = {"allOf": [*map(loosened, as_list(fields.get("allOf")))]}
        parts: list[Any] = changed["allOf"]
        if has_mask or len(properties) == 1:
            wrapped = {name: loosened(part) for name, part in properties.items()}
            fields, parts = fields | {"properties": wrapped}, [*parts, *wrapped.values()]
        return fields | changed if any(isinstance(part, Patch) for part in parts) else schema

    def _is_resource(self, schema: Any, operation: Operation) -> bool:
        if place := self._place_of(schema):
            return place in self._resources or not _MADE_FOR_A_REQUEST.search(place.split("/")[-1])
        # An update of one field needs that field, though the call that creates it looks the same.
        if len(self._outlines.of(schema).properties) < 2:
            return False
        path = operation.path.rstrip("/")
        return any(schema in self._written_at.get(at, ()) for at in (path, path.rpartition("/")[0]))

    def _place_of(self, schema: Any) -> str | None:
        target = self._document.target(schema) if is_ref(schema) else None
        return target.place if target else None
