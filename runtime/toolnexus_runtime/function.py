"""A typed Python function as a tool, for calls that need logic."""

import inspect
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Annotated, Any, get_type_hints, overload

from .errors import ArgumentError, CallError, UpstreamTimeout
from .tool import Arguments, Attachment, Effects, JSONSchema, Tool, ToolContext, ToolResult

if TYPE_CHECKING:
    from pydantic import BaseModel

Function = Callable[..., Any]


class FunctionTool(Tool):
    source = "function"

    def __init__(self, function: Function, timeout: float | None, **options: Any) -> None:
        self._function = function
        self._timeout = timeout
        self._model, self._context_parameters = _read_signature(function)
        if options["input_schema"] is None:
            options["input_schema"] = _schema_of(self._model)
        super().__init__(**options)

    async def run(self, args: Arguments, ctx: ToolContext) -> ToolResult:
        import asyncio

        keywords = self._keywords(args) | dict.fromkeys(self._context_parameters, ctx)
        seconds = self._timeout if ctx.timeout is None else ctx.timeout
        deadline = asyncio.timeout(seconds)
        try:
            async with deadline:
                if inspect.iscoroutinefunction(self._function):
                    value = await self._function(**keywords)
                else:
                    value = await asyncio.to_thread(self._function, **keywords)
        except CallError:
            raise
        except Exception as error:
            if deadline.expired():
                message = f"'{self.name}' timed out after {seconds:g} s. Its outcome is unknown."
                raise UpstreamTimeout(message) from error
            raise CallError(f"{type(error).__name__}: {error}".removesuffix(": ")) from error
        return _result_of(value)

    def behaviour(self, args: Arguments, ctx: ToolContext) -> object:
        try:
            return inspect.getsource(self._function)
        except (OSError, TypeError):
            return getattr(self._function, "__qualname__", None)

    def _keywords(self, args: Arguments) -> dict[str, Any]:
        from pydantic import ValidationError

        try:
            parsed = self._model.model_validate(args)
        except ValidationError as error:
            problems = (f"'{'.'.join(map(str, e['loc']))}': {e['msg']}" for e in error.errors())
            raise ArgumentError(f"Invalid arguments: {'; '.join(problems)}.") from None
        fields = self._model.model_fields
        named = {str(field.alias): getattr(parsed, name) for name, field in fields.items()}
        return named | (parsed.model_extra or {})


@overload
def define_tool(
    function: Function,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    input_schema: JSONSchema | None = None,
    confirm: bool = False,
    effects: Effects | None = None,
    tags: Iterable[str] = (),
    timeout: float | None = None,
) -> Tool: ...
@overload
def define_tool(
    *,
    name: str | None = None,
    description: str | None = None,
    input_schema: JSONSchema | None = None,
    confirm: bool = False,
    effects: Effects | None = None,
    tags: Iterable[str] = (),
    timeout: float | None = None,
) -> Callable[[Function], Tool]: ...
def define_tool(
    function: Function | None = None,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    input_schema: JSONSchema | None = None,
    confirm: bool = False,
    effects: Effects | None = None,
    tags: Iterable[str] = (),
    timeout: float | None = None,
) -> Tool | Callable[[Function], Tool]:
    """Make a tool of a function, directly or as a decorator.

    The name, description and schema come from its name, docstring and annotations. A parameter
    annotated `ToolContext` receives the context. A plain function runs in a thread. It may return
    text, a `ToolResult`, an `Attachment` or anything that can be written as JSON.
    """

    def decorate(function: Function) -> Tool:
        return FunctionTool(
            function,
            timeout,
            name=name or function.__name__,
            description=description or inspect.getdoc(function) or "",
            input_schema=input_schema,
            confirm=confirm,
            effects=effects,
            tags=tags,
        )

    return decorate if function is None else decorate(function)


def _read_signature(function: Function) -> tuple["type[BaseModel]", list[str]]:
    from pydantic import ConfigDict, Field, create_model

    hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {}
    context_parameters = []
    config = ConfigDict(extra="forbid")
    for name, parameter in inspect.signature(function).parameters.items():
        hint = hints.get(name, Any)
        if hint in (ToolContext, ToolContext | None):
            context_parameters.append(name)
        elif parameter.kind is parameter.VAR_KEYWORD:
            config["extra"] = "allow"
        else:
            default = ... if parameter.default is parameter.empty else parameter.default
            # Aliases let a parameter be called `json` or `schema`, which a model class reserves.
            fields[f"field_{len(fields)}"] = (Annotated[hint, Field(alias=name)], default)
    return create_model("Arguments", __config__=config, **fields), context_parameters


def _schema_of(model: "type[BaseModel]") -> JSONSchema:
    schema = model.model_json_schema()
    for node in (schema, *schema["properties"].values()):
        node.pop("title", None)
    return schema


def _result_of(value: object) -> ToolResult:
    from pydantic_core import to_json

    if isinstance(value, ToolResult):
        return value
    if isinstance(value, Attachment):
        return ToolResult(value.summary(), parts=[value])
    if value is None or isinstance(value, str):
        return ToolResult(value or "")
    return ToolResult(to_json(value, fallback=str, bytes_mode="base64").decode())
