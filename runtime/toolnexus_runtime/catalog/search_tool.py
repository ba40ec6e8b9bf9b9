"""`search_tools`: the tools that suit a task, each with enough to call it."""

from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..capacity.offload import in_thread
from ..errors import ArgumentError
from ..schemas.prose import plain, shortened
from ..schemas.walk import size_of
from ..text import compact, near_matches
from ..tools.context import ToolContext
from ..tools.result import ToolResult
from ..tools.tool import Arguments, Effects, Tool, closed_object
from ..tools.toolset import ToolSet
from .describe_tool import facts_of
from .once import Once
from .schema_writer import SchemaWriter

if TYPE_CHECKING:
    from ..search.index import Found, SearchIndex

_DEFAULT_LIMIT = 5
_LARGEST_LIMIT = 50
_LONGEST_SUMMARY = 300
_LONGEST_LINE = 100
_SCHEMA_BUDGET = 2000
# After the first results, a schema that is larger than this is cut down to its arguments.
_WITH_WHOLE_SCHEMA, _SCHEMA_SHARE = 2, 1000
# Runners-up fill an answer to this size.
_ANSWER_BYTES = 9500
_LEAST_RUNNERS_UP, _MOST_RUNNERS_UP = 25, 80
_LONGEST_PHRASE = 40
_LONGEST_TOPICS = 340
_MOST_TAGS = 500
_MOST_BROWSED = 200
_MOST_WORDS_NAMED = 8


class SearchTools(Tool):
    """The tool `search_tools`.

    `index` makes the index of `registry`. It is called once, off the event loop.
    """

    def __init__(
        self,
        name: str,
        registry: ToolSet,
        index: Callable[[], "SearchIndex"],
        *,
        describe: str,
        call: str,
    ) -> None:
        self._tags = Counter(tag for tool in registry for tag in tool.tags)
        super().__init__(
            name=name,
            description=(
                f"Find the tools for a task among {len(registry):,}, best first. Run one with "
                f"{call}. If it is `abridged` or under `more`, {describe} has its schema. With no "
                f"query: the tags, or a tag's tools.{_topics(self._tags)}"
            ),
            input_schema=closed_object(
                query={"type": "string", "description": "One task, in plain words."},
                tag={"type": "string"},
                effect={"type": "string", "enum": ["read", "write", "destructive"]},
                limit={"type": "integer", "minimum": 1},
            ),
            effects=Effects(read_only=True, idempotent=True),
        )
        self._registry = registry
        self._describe = describe
        self._writer = SchemaWriter("declared", _SCHEMA_BUDGET)
        self._later_writer = SchemaWriter("declared", _SCHEMA_BUDGET, share=_SCHEMA_SHARE)
        self._entries: dict[tuple[str, bool], dict[str, Any]] = {}
        self.index = Once(index)

    async def run(self, args: Arguments, ctx: ToolContext) -> ToolResult:
        if not args.get("query", "").strip():
            return await in_thread(self._browse, args)
        index = await self.index.wait()
        return await in_thread(self._search, index, args)

    def _search(self, index: "SearchIndex", args: Arguments) -> ToolResult:
        limit = min(int(args.get("limit", _DEFAULT_LIMIT)), _LARGEST_LIMIT)
        keep = self._filter(args)
        found = index.find(args["query"], limit, keep, _MOST_RUNNERS_UP)
        notes = [_advice(found, is_narrowed=keep is not None)] * found.is_doubtful
        tools = [self._entry(tool, n >= _WITH_WHOLE_SCHEMA) for n, tool in enumerate(found.tools)]
        answer: dict[str, Any] = {"tools": tools}
        if found.more:
            answer["more"] = _phrases(found.more, _ANSWER_BYTES - size_of(answer))
        return ToolResult(compact(answer), notes=notes)

    def _browse(self, args: Arguments) -> ToolResult:
        tools = list(filter(self._filter(args), self._registry))
        tags = Counter(tag for tool in tools for tag in tool.tags)
        if tags and not args.get("tag"):
            answer: dict[str, Any] = {"tags": dict(tags.most_common(_MOST_TAGS))}
            if untagged := sum(not tool.tags for tool in tools):
                answer["untagged"] = untagged
            notes = [f"These are the {_MOST_TAGS} largest of {len(tags):,} tags."]
            return ToolResult(compact(answer), notes=notes * (len(tags) > _MOST_TAGS))
        shown = tools[: min(int(args.get("limit", _MOST_BROWSED)), _MOST_BROWSED)]
        note = f"{self._describe} gives a tool's arguments." if tools else "No tool matches."
        if len(shown) < len(tools):
            note += f" These are {len(shown)} of {len(tools):,}: narrow them by query or effect."
        return ToolResult(compact({"tools": list(map(_line, shown))}), notes=[note])

    def _filter(self, args: Arguments) -> Callable[[Tool], bool] | None:
        effect, wanted = args.get("effect"), args.get("tag")
        tags = self._tags_named(wanted) if wanted else None
        if not effect and not tags:
            return None
        return lambda tool: (
            (not effect or tool.effects.label == effect)
            and (not tags or not tags.isdisjoint(tool.tags))
        )

    def _tags_named(self, wanted: str) -> set[str]:
        folded = wanted.casefold()
        if tags := {tag for tag in self._tags if folded in (tag.casefold(), plain(tag).casefold())}:
            return tags
        near = near_matches(wanted, self._tags)
        hint = f" Did you mean {', '.join(near)}?" if near else ""
        raise ArgumentError(
            f"No tool has the tag '{wanted[:100]}'.{hint} With no arguments, {self.name} lists them."
        )

    def _entry(self, tool: Tool, is_later: bool) -> dict[str, Any]:
        if (key := (tool.name, is_later)) not in self._entries:
            shown = (self._later_writer if is_later else self._writer).write(tool)
            self._entries[key] = {
                "name": tool.name,
                "description": shortened(plain(tool.description), _LONGEST_SUMMARY),
                **facts_of(tool),
                "input_schema": shown.schema,
                **({"abridged": True} if shown.is_cut else {}),
            }
        return self._entries[key]


def _phrases(tools: list[Tool], room: int) -> dict[str, str]:
    """A few words on each tool, by its name, for as many tools as `room` bytes hold."""
    phrases: dict[str, str] = {}
    for tool in tools:
        phrase = _summary(tool, _LONGEST_PHRASE)
        room -= size_of({tool.name: phrase}) - 1
        if room < 0 and len(phrases) >= _LEAST_RUNNERS_UP:
            break
        phrases[tool.name] = phrase
    return phrases


def _summary(tool: Tool, longest: int) -> str:
    return shortened(plain(tool.description).partition("\n")[0], longest)


def _line(tool: Tool) -> dict[str, Any]:
    summary = _summary(tool, _LONGEST_LINE)
    return {"name": tool.name, "description": summary, "effect": tool.effects.label}


def _advice(found: "Found", *, is_narrowed: bool) -> str:
    verdict = "No tool matches well, so these may not do it." if found.tools else "No tool matches."
    if found.unknown:
        verdict += f" None mentions: {', '.join(found.unknown[:_MOST_WORDS_NAMED])}."
    wider = "leave out `tag` and `effect`" if is_narrowed else "give no query to see the tags"
    return f"{verdict} {'Look under `more`, try' if found.more else 'Try'} other words, or {wider}."


def _topics(tags: Counter[str]) -> str:
    """The commonest tags, so that a model knows what is worth searching for."""
    room, named = _LONGEST_TOPICS, []
    for tag, _ in tags.most_common(_LONGEST_TOPICS):
        # Counted as it is sent: other scripts and quotes must not swell the listing.
        if (room := room - size_of(plain(tag))) < 0:
            named.append("...")
            break
        named.append(plain(tag))
    return f" Tags: {', '.join(named)}" if tags else ""
