"""`describe_tool`: a tool's description and schema, or any part of the schema, in full."""

import re
from collections.abc import Callable
from typing import Any

from ..capacity.offload import in_thread
from ..errors import ArgumentError
from ..schemas.fitting import Fitter
from ..schemas.loosening import loosened
from ..schemas.pacing import pause
from ..schemas.pointers import resolve
from ..schemas.prose import plain, shortened
from ..schemas.walk import JSONSchema, alternatives, descendants, size_of
from ..text import compact, near_matches
from ..tools.context import ToolContext
from ..tools.result import ToolResult
from ..tools.tool import Arguments, Effects, Tool, closed_object
from ..tools.toolset import ToolSet

_PATH = {"type": "string", "description": "Only this part: order.lines.price, or #/$defs/Line"}
_MOST_NAMES_OFFERED = 60
# As an escaped surrogate pair.
_MOST_BYTES_FOR_A_CHARACTER = 12


def facts_of(tool: Tool) -> dict[str, Any]:
    """What a call does, beyond the tool's own words."""
    facts: dict[str, Any] = {"effect": tool.effects.label}
    if tool.method:
        facts["http"] = f"{tool.method} {tool.path}"
    if tool.may_ask:
        facts["requires_approval"] = tool.confirm or "for some arguments"
    if tool.returns:
        facts["returns"] = tool.returns
    return facts


class DescribeTool(Tool):
    def __init__(
        self, name: str, registry: ToolSet, find: Callable[[str], Tool | None], max_chars: int
    ) -> None:
        super().__init__(
            name=name,
            description="Get a tool's full description and input schema, or one part of a large schema.",
            input_schema=closed_object("name", name={"type": "string"}, path=_PATH),
            effects=Effects(read_only=True, idempotent=True),
        )
        self._registry = registry
        self._find = find
        self._max_chars = max_chars

    async def run(self, args: Arguments, ctx: ToolContext) -> ToolResult:
        return await in_thread(self._answer, args)

    def _answer(self, args: Arguments) -> ToolResult:
        tool = self._find(args["name"])
        if tool is None:
            hint = self._registry.hint_for(args["name"])
            raise ArgumentError(f"There is no tool '{args['name'][:100]}' to describe.{hint}")
        answer: dict[str, Any] = {"name": tool.name}
        if path := args.get("path"):
            answer["path"] = path
            key, schema = "schema", _part(tool.offered_schema, path)
        else:
            answer["description"] = shortened(plain(tool.description), self._max_chars // 2)
            answer |= facts_of(tool)
            key, schema = "input_schema", tool.offered_schema
        # Measured in pieces first, because writing out a huge schema holds the GIL throughout.
        fitter = Fitter(inlined=True)
        if fitter.size(schema) <= _MOST_BYTES_FOR_A_CHARACTER * self._max_chars:
            text = compact({**answer, key: schema})
            if len(text) <= self._max_chars:
                return ToolResult(text)
        fitted = fitter.fit(schema, self._max_chars - size_of({**answer, key: {}})).schema
        note = (
            "This schema is too large to show at once, so it lacks some descriptions or deeper "
            f"levels. Call {self.name} with the `path` of the part that you need."
        )
        return ToolResult(compact({**answer, key: fitted}), notes=[note])


def _part(root: JSONSchema, path: str) -> JSONSchema:
    """The schema at `path`, with the definitions that it needs."""
    if path.startswith(("#", "/")):
        part = resolve(root, path)
        if part is None:
            raise ArgumentError(f"The schema has nothing at '{path[:200]}'.")
    else:
        part = _named_part(root, path)
    if not any("$ref" in node for node in descendants(part)):
        return part
    return _with_definitions(part, root)


def _with_definitions(part: JSONSchema, root: JSONSchema) -> JSONSchema:
    definitions: dict[str, JSONSchema] = {}
    unread = [part]
    while unread:
        for reference in (node["$ref"] for node in descendants(unread.pop()) if "$ref" in node):
            name = reference.removeprefix("#/$defs/")
            if name not in root.get("$defs", ()):
                # Rebuilding gives any other kind of reference a definition of its own.
                return loosened(part, 1 << 30, root)
            if name not in definitions:
                definitions[name] = root["$defs"][name]
                unread += [definitions[name]] if isinstance(definitions[name], dict) else []
    return {**part, "$defs": definitions}


def _named_part(root: JSONSchema, path: str) -> JSONSchema:
    parts, rest = [root], path
    while rest:
        members = _members(parts, root)
        # A name may itself hold dots or brackets, so the longest that fits is taken.
        fitting = [n for n in members if rest == n or rest.startswith((f"{n}.", f"{n}["))]
        if not fitting:
            near = near_matches(rest.partition(".")[0], members)
            names = list(dict.fromkeys([*near, *members]))[:_MOST_NAMES_OFFERED]
            raise ArgumentError(
                f"The schema has no '{rest[:200]}' at that place. "
                f"It has: {', '.join(names) or 'no named parts'}."
            )
        name = max(fitting, key=len)
        parts = members[name]
        rest = re.sub(r"^(\[[\d*]*\])*\.?", "", rest[len(name) :])
    return parts[0] if len(parts) == 1 else {"anyOf": parts}


def _members(parts: list[JSONSchema], root: JSONSchema) -> dict[str, list[JSONSchema]]:
    """The properties of `parts`, seen through references, unions, lists and maps."""
    members: dict[str, list[JSONSchema]] = {}
    seen: set[int] = set()
    inner: list[Any] = parts
    while nodes := [node for node in alternatives(inner, root) if id(node) not in seen]:
        seen.update(map(id, nodes))
        for name, member in (pair for node in nodes for pair in node.get("properties", {}).items()):
            pause()
            if isinstance(member, dict) and member not in members.setdefault(name, []):
                members[name].append(member)
        inner = [node.get(key) for node in nodes for key in ("items", "additionalProperties")]
    return members
