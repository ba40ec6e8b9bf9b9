"""Lay out an operation's parameters and body as one flat set of arguments."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, cast

from toolnexus_runtime import Body, Encoding, Param
from toolnexus_runtime.http.parameters import STYLES, Location, is_json
from toolnexus_runtime.http.template import SAFE_METHODS

from ..model import Operation, Parameter
from .bodies import BodyShape, shape_of
from .bundling import SPREAD
from .keywords import Schema, types_of
from .schemas import SchemaGraph, annotated
from .words import short_hash, snake_case

_LEGAL_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")
# OpenAPI says to ignore the first two, and the rest belong to the connection.
_MANAGED_HEADERS = frozenset(
    ("accept", "content-type", "content-length", "host", "transfer-encoding", "connection")
    + ("accept-encoding", "expect", "upgrade", "proxy-authorization")
)
WHOLE_BODY = "whole body"


@dataclass(eq=False, slots=True)
class Argument:
    """`location` is a parameter's, or "body" for a field of the body, or `WHOLE_BODY`."""

    name: str
    wire_name: str
    location: str
    schema: Schema
    required: bool
    encoding: Encoding = field(default_factory=Encoding)


class Arguments:
    def __init__(self, operation: Operation, graph: SchemaGraph, set_headers: Collection[str]):
        self._operation = operation
        self._graph = graph
        self._visible: list[Argument] = []
        self._pinned: dict[Argument, Any] = {}
        self._shape: BodyShape | None = None
        self._is_whole = False
        self._needed_with_body: list[str] = []
        parameters = [
            parameter
            for parameter in operation.parameters
            if parameter.location != "header"
            or parameter.name.lower() not in _MANAGED_HEADERS.union(set_headers)
        ]
        if operation.body:
            self._shape = shape_of(operation.body, graph, operation.key)
            fields = self._shape.fields
            names = (
                []
                if fields is None
                else [*fields.get("properties", ()), *fields.get("required", ())]
            )
            self._is_whole = fields is None or any(p.name in names for p in parameters)
        self._add_parameters(parameters)
        self._add_body()

    def __iter__(self) -> Iterator[Argument]:
        return iter(self._visible)

    @property
    def media_type(self) -> str:
        return self._shape.media_type if self._shape else ""

    def remove(self, argument: Argument) -> None:
        self._visible.remove(argument)

    def pin(self, argument: Argument, value: Any) -> None:
        """Send `value` in the model's place. None sends nothing."""
        self.remove(argument)
        self._pinned[argument] = value

    def find(self, name: str) -> Argument | None:
        """An argument by its name, or a field of a whole body, which `body.<name>` insists on."""
        for argument in self._visible:
            if name == argument.name:
                return argument
        for argument in self._visible:
            if argument.location == "body" and name == f"body.{argument.name}":
                return argument
            if argument.location != WHOLE_BODY and name == argument.wire_name:
                return argument
        return self._take_from_whole_body(name.removeprefix("body."))

    def input_schema(self) -> Schema:
        own = self._visible
        schema: Schema = {"type": "object"}
        if needed := [a.name for a in own if a.wire_name in self._needed_with_body]:
            schema["description"] = f"If any field of the body is given, give {', '.join(needed)}."
        if source := self._unchanged_fields():
            schema[SPREAD] = source
            own = [argument for argument in own if argument.location != "body"]
        schema["properties"] = {argument.name: self._offered(argument.schema) for argument in own}
        if required := [argument.name for argument in self._visible if argument.required]:
            schema["required"] = required
        return schema | {"additionalProperties": False}

    def params(self) -> dict[str, Param]:
        """Each argument that `http_tool` would not put in its place unaided."""
        is_bodiless = self._operation.method in SAFE_METHODS and self.body() is None
        default_place = "query" if is_bodiless else "body"
        params = {}
        for argument in [*self._visible, *self._pinned]:
            if argument.location == WHOLE_BODY:
                continue
            param = _param(argument)
            is_implied = argument.location == "path" or (
                argument.location == default_place and not self._is_whole
            )
            if param != Param(param.location) or not is_implied:
                params[argument.name] = param
        return params

    def pinned(self) -> dict[str, Any]:
        return {argument.name: value for argument, value in self._pinned.items()}

    def sent(self) -> dict[str, Schema]:
        """The schema of each value that a call can send, but for headers, by its name on the wire."""
        schemas = {argument: argument.schema for argument in self._visible}
        for argument, value in self._pinned.items():
            if value is not None:
                schemas[argument] = {"const": value} if isinstance(value, str) else argument.schema
        return {a.wire_name: schema for a, schema in schemas.items() if a.location != "header"}

    def body(self) -> Body | None:
        shape, declared = self._shape, self._operation.body
        if shape is None or declared is None:
            return None
        fields = [a for a in [*self._visible, *self._pinned] if a.location == "body"]
        if (
            not self._is_whole
            and not fields
            and not (declared.required and is_json(shape.media_type))
        ):
            # Fields that are declared, yet no arguments, were taken for credentials.
            has_fields = shape.fields and shape.fields.get("properties")
            return Body(shape.media_type) if has_fields else None
        always_sent = self._is_whole or any(a.required for a in self._visible if a in fields)
        return Body(
            shape.media_type,
            whole=self._is_whole,
            required=declared.required and not always_sent,
            files=tuple(shape.files),
            encoding=shape.encoding,
        )

    def _offered(self, schema: Schema) -> Schema:
        """A parameter often shares the schema of a read-only id, and must be given all the same."""
        return schema | {"readOnly": False} if self._graph.view(schema).get("readOnly") else schema

    def _free_name(self, wire_name: str, location: str, reserved: Collection[str]) -> str:
        name = wire_name
        if not _LEGAL_NAME.fullmatch(name):
            name = re.sub(r"[^A-Za-z0-9_.-]+", "_", name).strip("_")[:64]
            name = name or snake_case(wire_name)[:64] or f"arg_{short_hash(wire_name)}"
        taken = {argument.name for argument in [*self._visible, *self._pinned]}
        if self._is_whole:
            taken.add("body")
        for option in (name, f"{name[:52]}_{location}"):
            if option not in taken and (option == wire_name or option not in reserved):
                return option
        return f"{name[:52]}_{short_hash(f'{location} {wire_name}')}"

    def _wire_names(self) -> set[str]:
        fields = (self._shape and not self._is_whole and self._shape.fields) or {}
        return {p.name for p in self._operation.parameters}.union(fields.get("properties", ()))

    def _add_parameters(self, parameters: list[Parameter]) -> None:
        reserved = self._wire_names()
        for parameter in parameters:
            build = partial(self._parameter_schema, parameter)
            self._visible.append(
                Argument(
                    self._free_name(parameter.name, parameter.location, reserved),
                    parameter.name,
                    parameter.location,
                    self._graph.parameter(parameter.component, build)
                    if parameter.component
                    else build(),
                    parameter.required,
                    parameter.encoding,
                )
            )

    def _parameter_schema(self, parameter: Parameter) -> Schema:
        schema = self._graph.convert(parameter.schema, parameter.component or self._operation.key)
        notes = {"description": parameter.description, "deprecated": parameter.deprecated}
        return annotated(schema, {key: value for key, value in notes.items() if value})

    def _add_body(self) -> None:
        shape, declared = self._shape, self._operation.body
        if shape is None or declared is None:
            return
        if self._is_whole or shape.fields is None:
            schema = shape.schema
            if declared.description and "description" not in self._graph.view(schema):
                schema = schema | {"description": declared.description}
            self._visible.append(Argument("body", "body", WHOLE_BODY, schema, declared.required))
            return
        required = shape.fields.get("required", [])
        properties = shape.fields.get("properties", {})
        reserved = self._wire_names()
        for name in dict.fromkeys([*properties, *required]):
            own_name = self._free_name(name, "body", reserved)
            is_required = declared.required and name in required
            self._visible.append(
                Argument(own_name, name, "body", properties.get(name, {}), is_required)
            )
        self._needed_with_body = [] if declared.required else required

    def _unchanged_fields(self) -> object:
        """The named schema whose properties are exactly the body's arguments, if there is one."""
        shape = self._shape
        if shape is None or shape.fields is None or self._is_whole or "$ref" not in shape.schema:
            return None
        names = [argument.name for argument in self._visible if argument.location == "body"]
        source = shape.schema["$ref"]
        is_direct = "properties" in self._graph.schema_of(source)
        return source if is_direct and names and names == list(shape.fields["properties"]) else None

    def _take_from_whole_body(self, name: str) -> Argument | None:
        """Make a field of the whole body an argument of its own, so that it can be pinned."""
        whole = next((a for a in self._visible if a.location == WHOLE_BODY), None)
        if whole is None or (self._shape and self._shape.files == ["body"]):
            return None
        found: list[Argument] = []
        own_name = self._free_name(name, "body", ())

        def without(schema: Schema, levels_left: int) -> Schema:
            view = dict(self._graph.view(schema))
            if name in view.get("properties", ()):
                required = view.pop("required", [])
                found.append(
                    Argument(own_name, name, "body", view["properties"][name], name in required)
                )
                view["properties"] = {k: v for k, v in view["properties"].items() if k != name}
                view |= {"required": rest} if (rest := [n for n in required if n != name]) else {}
            if "anyOf" in view and levels_left:
                view["anyOf"] = [without(branch, levels_left - 1) for branch in view["anyOf"]]
            return view

        schema = without(whole.schema, 3)
        if not found:
            return None
        whole.schema = schema
        self._visible.append(found[0])
        return found[0]

    def takes_text(self, argument: Argument) -> bool:
        """Whether a value that arrives as text can be sent as it is."""
        types = types_of(self._graph.view(argument.schema))
        in_json = argument.location in ("body", WHOLE_BODY) and is_json(self.media_type)
        return not types or "string" in types or not (in_json or {"array", "object"} & set(types))


def _param(argument: Argument) -> Param:
    how = argument.encoding
    default_style = STYLES.get(argument.location, ("",))[0]
    if how.style == default_style:
        how = replace(how, style=None)
    explodes_by_default = (how.style or default_style) in ("form", "cookie")
    if how.explode == explodes_by_default or how.style == "deepObject":
        how = replace(how, explode=None)
    return Param(
        cast(Location, argument.location),
        name=None if argument.wire_name == argument.name else argument.wire_name,
        style=how.style,
        explode=how.explode,
        allow_reserved=how.allow_reserved,
        media_type=how.media_type,
    )
