"""`search_tools`: the tools that suit a task, each with enough to call it."""

from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ..schemas.fitting import Fitter
from ..schemas.prose import plain, shortened
from ..text import compact
from ..tools.context import ToolContext
from ..tools.result import ToolResult
from ..tools.tool import Arguments, Effects, Tool
from ..tools.toolset import ToolSet
from .describe_tool import facts_of

if TYPE_CHECKING:
    from ..search.index import SearchIndex

_DEFAULT_LIMIT = 5
_LARGEST_LIMIT = 50
_LONGEST_SUMMARY = 300
_SCHEMA_BUDGET = 2000
_LONGEST_TOPICS = 600


class SearchTools(Tool):
    def __init__(self, name: str, registry: ToolSet, *, describe: str, call: str) -> None:
        super().__init__(
            name=name,
            description=(
                f"Find the tools for a task among {len(registry):,}, best first. Run one with "
                f"{call}. If a result is marked `abridged`, {describe} has its whole schema."
                + _topics(registry)
            ),
            input_schema={
                "type": "object",
                "properties": {
                    "query": {
                        "type": "string",
                        "description": "The task in plain words, or part of a tool's name or path.",
                    },
                    "limit": {
                        "type": "integer",
                        "minimum": 1,
                        "default": _DEFAULT_LIMIT,
                        "description": f"How many tools to return, up to {_LARGEST_LIMIT}.",
                    },
                },
                "required": ["query"],
                "additionalProperties": False,
            },
            effects=Effects(read_only=True, idempotent=True),
        )
        self._registry = registry
        self._fitter = Fitter()
        self._entries: dict[str, dict[str, Any]] = {}

    @cached_property
    def index(self) -> "SearchIndex":
        from ..search.index import SearchIndex

        return SearchIndex(self._registry)

    async def run(self, args: Arguments, ctx: ToolContext) -> ToolResult:
        limit = min(int(args.get("limit", _DEFAULT_LIMIT)), _LARGEST_LIMIT)
        tools = self.index.search(args["query"], limit)
        notes = [] if tools else [f"No tool matches. Try other words.{_topics(self._registry)}"]
        return ToolResult(compact({"tools": [self._entry(tool) for tool in tools]}), notes=notes)

    def _entry(self, tool: Tool) -> dict[str, Any]:
        if tool.name not in self._entries:
            schema, is_cut = self._fitter.fit(tool.offered_schema, _SCHEMA_BUDGET)
            self._entries[tool.name] = {
                "name": tool.name,
                "description": shortened(plain(tool.description), _LONGEST_SUMMARY),
                **facts_of(tool),
                "input_schema": schema,
                **({"abridged": True} if is_cut else {}),
            }
        return self._entries[tool.name]


def _topics(registry: ToolSet) -> str:
    """The commonest tags, so that a model knows what is worth searching for."""
    tags = Counter(tag for tool in registry for tag in tool.tags)
    text = ", ".join(plain(tag) for tag, _ in tags.most_common(_LONGEST_TOPICS))
    # Counted in bytes: other scripts must not swell the listing.
    fitting = text.encode(errors="replace")[:_LONGEST_TOPICS].decode(errors="ignore")
    if fitting != text:
        fitting = fitting.rpartition(", ")[0] + ", …"
    return f" Topics: {fitting}" if tags else ""
