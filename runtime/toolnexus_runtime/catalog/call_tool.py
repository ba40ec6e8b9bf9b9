"""`call_tool`: a call of any tool that search found, wrapped in a call of this one."""

from typing import Any, NamedTuple

from ..capacity import slices
from ..errors import ArgumentError
from ..tools.tool import MAX_PAGES, Arguments, Effects, Tool, closed_object
from ..tools.toolset import ToolSet
from .select_argument import SELECT


class Route(NamedTuple):
    name: str
    arguments: dict[str, Any]
    select: str | None = None


class CallTool(Tool):
    """The tool `call_tool`. It never runs: the gateway makes the call that it wraps."""

    def __init__(self, name: str, registry: ToolSet, *, search: str) -> None:
        super().__init__(
            name=name,
            description=f"Call a tool that {search} found.",
            input_schema=closed_object(
                "name",
                name={"type": "string"},
                arguments={"type": "object", "additionalProperties": True},
                select=SELECT,
                max_pages=MAX_PAGES,
            ),
            # A host that skips its own confirmation for a harmless tool must not skip it for this.
            effects=Effects(
                read_only=all(tool.effects.read_only for tool in registry),
                destructive=any(tool.effects.destructive for tool in registry),
                overwrites=any(tool.effects.overwrites for tool in registry),
            ),
        )
        self._registry = registry
        self._search = search

    def unwrap(self, given: Arguments) -> Route:
        given = {key: value for key, value in given.items() if value not in (None, "")}
        if isinstance(given.get("arguments"), str):
            try:
                given["arguments"] = slices.loads(given["arguments"])
            except (ValueError, RecursionError) as error:
                raise ArgumentError(f"'arguments' must be a JSON object: {error}.") from None
        call = self.accept(given)
        if call["name"] == self.name:
            raise ArgumentError(f"'name' must be a tool that {self._search} found.")
        arguments, tool = dict(call.get("arguments", {})), self._registry.get(call["name"])
        if "max_pages" in call and tool and tool.pages_argument:
            arguments[tool.pages_argument] = call["max_pages"]
        return Route(call["name"], arguments, call.get("select"))
