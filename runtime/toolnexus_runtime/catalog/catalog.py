"""One caller's view of a registry: what is listed, and which tool a call is for."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from ..errors import ArgumentError
from ..schemas.aliases import all_aliases, restored, root_aliases
from ..schemas.fitting import Fitter
from ..schemas.portable import PortableSchema
from ..schemas.prose import LONGEST_DESCRIPTION, plain, shortened
from ..schemas.validation import ArgumentValidator
from ..schemas.walk import JSONSchema, size_of
from ..tools.builtin_names import CALL_TOOL, DESCRIBE_TOOL, SEARCH_TOOLS
from ..tools.select import check_select
from ..tools.selectors import SelectorError
from ..tools.tool import MAX_PAGES, Arguments, Effects, Tool
from ..tools.toolset import ToolSet
from .describe_tool import DescribeTool
from .listing import SCHEMA_BUDGET, annotations_of, as_object, crowding_advice, provider_shape
from .search_tool import SearchTools

SMALLEST_BUDGET = 512

_SELECT = {"type": "string", "description": "JMESPath to keep part of the result: items[].name"}
_CALL_SCHEMA = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "description": "The tool's name."},
        "arguments": {
            "type": "object",
            "additionalProperties": True,
            "description": "Arguments that match the tool's input schema.",
        },
        "select": _SELECT,
        "max_pages": MAX_PAGES,
    },
    "required": ["name"],
    "additionalProperties": False,
}


@dataclass(frozen=True)
class CatalogOptions:
    """How tools are shown.

    search: list only the tools that find, describe and call the others.
    pinned: selectors of tools that stay listed in search mode.
    schema_budget: the most bytes that a listed input schema may take.
    semantic: rank a search by meaning too, with the model in the folder `semantic_model` if given.
    select: offer a JMESPath argument on every listed tool.
    """

    search: bool = False
    pinned: tuple[str, ...] = ()
    schemas: Literal["declared", "portable"] = "declared"
    schema_budget: int = SCHEMA_BUDGET
    select: bool = False
    max_result_chars: int = 60_000
    semantic: bool = False
    semantic_model: str | None = None

    def __post_init__(self) -> None:
        if self.schemas not in ("declared", "portable"):
            raise ValueError(f"Schemas are 'declared' or 'portable', not '{self.schemas}'.")
        if self.schema_budget < SMALLEST_BUDGET:
            raise ValueError(f"The schema budget must be at least {SMALLEST_BUDGET} bytes.")
        if self.max_result_chars < 1:
            raise ValueError("The limit on a result's characters must be at least 1.")


class Route(NamedTuple):
    name: str
    arguments: dict[str, Any]
    select: str | None = None


class _Entry(NamedTuple):
    listed: dict[str, Any]
    is_cut: bool


class Catalog:
    """Make one for each subset of tools that callers have. It shows nothing outside `registry`.

    builtins: the tools that the server answers itself, which are listed last.
    """

    def __init__(
        self,
        registry: ToolSet,
        options: CatalogOptions | None = None,
        builtins: Sequence[Tool] = (),
    ) -> None:
        self._builtins = builtins
        self.registry = registry
        self.options = options or CatalogOptions()
        self._is_portable = self.options.schemas == "portable"
        self._search_name = self._unused(SEARCH_TOOLS)
        self._describe_name = self._unused(DESCRIBE_TOOL)
        self._call_name = self._unused(CALL_TOOL)
        self._renamings: dict[str, tuple[JSONSchema, dict[str, str]]] = {}

    def start(self) -> None:
        """Begin, in the background, whatever the first search would otherwise wait for."""

    def listing(self) -> list[dict[str, Any]]:
        """Tools in MCP's wire form. The list is shared: do not change it."""
        return self._listing

    def own_tool(self, name: str) -> Tool | None:
        """`search_tools` or `describe_tool`, if offered. Neither has a registry tool's name."""
        if name == self._search_name and self.options.search:
            return self._search
        if name == self._describe_name and self._offers_describe:
            return self._describe
        return None

    def shaped(self, tool: Tool, provider: str) -> dict[str, Any]:
        """One tool as a model provider takes it in a request."""
        return provider_shape(tool, provider, self.options.schema_budget)

    def crowding_advice(self) -> str | None:
        count = len(self._listing)
        advice = crowding_advice(count)
        if advice and self.options.search:
            return f"{advice.partition('. ')[0]}. Pin fewer: search finds the rest."
        return advice

    def route(self, name: str, arguments: Arguments | None) -> Route:
        """The call that is meant, as the gateway takes it. Raises `ArgumentError`."""
        given, select = dict(arguments or {}), None
        if name == self._call_name and self.options.search:
            name, given, select = self._unwrap(given)
        if tool := self.registry.get(name):
            if self.options.select:
                inner = given.pop(_select_key(tool), None)
                select = select or inner
            given = self._with_declared_keys(tool, given)
        if select is None or select == "":
            return Route(name, given)
        return Route(name, given, check_select(select))

    def _unused(self, name: str) -> str:
        """An API's own tool keeps its name, since approvals and selectors refer to it."""
        while name in self.registry:
            name = f"catalog_{name}"
        return name

    def _unwrap(self, given: dict[str, Any]) -> Route:
        given = {key: value for key, value in given.items() if value not in (None, "")}
        if isinstance(given.get("arguments"), str):
            try:
                given["arguments"] = json.loads(given["arguments"])
            except (ValueError, RecursionError) as error:
                raise ArgumentError(f"'arguments' must be a JSON object: {error}.") from None
        call = self._call_validator.accept(given)
        if call["name"] == self._call_name:
            raise ArgumentError(f"'name' must be a tool that {self._search_name} found.")
        arguments, tool = dict(call.get("arguments", {})), self.registry.get(call["name"])
        if "max_pages" in call and tool and tool.pages_argument:
            arguments[tool.pages_argument] = call["max_pages"]
        return Route(call["name"], arguments, call.get("select"))

    def _with_declared_keys(self, tool: Tool, given: dict[str, Any]) -> dict[str, Any]:
        if tool.name not in self._renamings:
            self._renamings[tool.name] = self._renaming(tool.offered_schema)
        shown, originals = self._renamings[tool.name]
        return restored(given, shown, originals) if originals else given

    def _renaming(self, schema: JSONSchema) -> tuple[JSONSchema, dict[str, str]]:
        """Where aliases may stand in a call, and the name that each stands for."""
        # Gemini's shape renames arguments even when the listing does not.
        at_root = {alias: name for name, alias in root_aliases(schema).items()}
        if not self._is_portable or not (aliases := all_aliases(schema)):
            return {"properties": {alias: {} for alias in at_root}}, at_root
        originals = {alias: name for name, alias in aliases.items()}
        return PortableSchema(schema, aliases).schema, originals

    @cached_property
    def _call_validator(self) -> ArgumentValidator:
        return ArgumentValidator(_CALL_SCHEMA)

    @cached_property
    def _search(self) -> SearchTools:
        return SearchTools(
            self._search_name, self.registry, describe=self._describe_name, call=self._call_name
        )

    @cached_property
    def _describe(self) -> DescribeTool:
        return DescribeTool(self._describe_name, self.registry, self.options.max_result_chars)

    @cached_property
    def _offers_describe(self) -> bool:
        return self.options.search or any(entry.is_cut for entry in self._entries)

    @cached_property
    def _listing(self) -> list[dict[str, Any]]:
        listed = [entry.listed for entry in self._entries]
        if self.options.search:
            listed[:0] = [self._own(self._search), self._own(self._describe), self._call()]
        elif self._offers_describe:
            listed.append(self._own(self._describe))
        return [*listed, *map(self._own, self._builtins)]

    @cached_property
    def _entries(self) -> list[_Entry]:
        fitter = Fitter(inlined=self._is_portable)
        tools = self._pinned() if self.options.search else self.registry
        return [self._entry(tool, fitter) for tool in tools]

    def _pinned(self) -> list[Tool]:
        names: set[str] = set()
        for selector in self.options.pinned:
            # This caller may have none of the tools that a selector is meant for.
            with suppress(SelectorError):
                names.update(self.registry.subset(selector).names())
        return [tool for tool in self.registry if tool.name in names]

    def _entry(self, tool: Tool, fitter: Fitter) -> _Entry:
        schema, is_cut = as_object(tool.offered_schema), False
        if self._is_portable:
            portable = PortableSchema(schema, all_aliases(schema))
            schema, is_cut = portable.schema, portable.is_cut
        extra = {_select_key(tool): _SELECT} if self.options.select else {}
        fitted = fitter.fit(schema, self.options.schema_budget - (size_of(extra) if extra else 0))
        schema = fitted.schema
        if extra:
            schema = {**schema, "properties": {**schema["properties"], **extra}}
        text = plain(tool.description)
        is_cut = is_cut or fitted.is_cut or len(text) > LONGEST_DESCRIPTION
        if is_cut:
            pointer = f"\n(Abridged: see {self._describe_name}.)"
            text = shortened(text, LONGEST_DESCRIPTION - len(pointer)) + pointer
        return _Entry(_wire_form(tool.name, text, schema, tool.effects), is_cut)

    def _own(self, tool: Tool) -> dict[str, Any]:
        schema = self._own_schema(tool.input_schema)
        return _wire_form(tool.name, tool.description, schema, tool.effects)

    def _own_schema(self, schema: JSONSchema) -> JSONSchema:
        return PortableSchema(schema, {}).schema if self._is_portable else schema

    def _call(self) -> dict[str, Any]:
        # A host that skips its own confirmation for a harmless tool must not skip it for this one.
        effects = Effects(
            read_only=all(tool.effects.read_only for tool in self.registry),
            destructive=any(tool.effects.destructive for tool in self.registry),
        )
        description = f"Call a tool that {self._search_name} found."
        return _wire_form(self._call_name, description, self._own_schema(_CALL_SCHEMA), effects)


def _wire_form(name: str, description: str, schema: JSONSchema, effects: Effects) -> dict[str, Any]:
    return {
        "name": name,
        "description": description,
        "inputSchema": schema,
        "annotations": annotations_of(effects),
    }


def _select_key(tool: Tool) -> str:
    key = "select"
    while key in tool.input_schema.get("properties", ()):
        key = f"result_{key}"
    return key
