"""One tool as a host or a model provider is shown it."""

from typing import Any

from ..schemas.aliases import root_aliases, with_aliases
from ..schemas.fitting import Fitter
from ..schemas.portable import PortableSchema
from ..schemas.prose import LONGEST_DESCRIPTION, plain, shortened
from ..schemas.walk import JSONSchema
from ..tools.tool import Effects, Tool

MOST_TOOLS = 128
SCHEMA_BUDGET = 16 * 1024

_REFUSED_AT_THE_ROOT = frozenset({"anyOf", "oneOf", "allOf", "not", "enum", "const", "$ref"})


def crowding_advice(count: int) -> str | None:
    """What to do about a list of `count` tools, if that is more than providers accept."""
    if count <= MOST_TOOLS:
        return None
    return (
        f"{count:,} tools are more than the {MOST_TOOLS} that many hosts and model providers "
        "accept. Use `serve --search`, which lists three tools that find and call the rest, or "
        "generate fewer with --include or --exclude (such as --include tag:NAME)."
    )


def annotations_of(effects: Effects) -> dict[str, bool]:
    # MCP reads the other hints only for a tool that writes, and assumes that one is destructive.
    if effects.read_only:
        return {"readOnlyHint": True}
    hints = {"readOnlyHint": False, "destructiveHint": effects.destructive}
    return {**hints, "idempotentHint": True} if effects.idempotent else hints


def provider_shape(tool: Tool, provider: str, budget: int = SCHEMA_BUDGET) -> dict[str, Any]:
    """The tool as "openai", "anthropic" or "gemini" takes it in a request."""
    named = {
        "name": tool.name,
        "description": shortened(plain(tool.description), LONGEST_DESCRIPTION),
    }
    if provider == "openai":
        return {"type": "function", "function": {**named, "parameters": _accepted(tool, budget)}}
    if provider == "anthropic":
        return {**named, "input_schema": _accepted(tool, budget)}
    if provider == "gemini":
        aliases = root_aliases(tool.offered_schema)
        return {**named, "parameters": _portable(tool.offered_schema, aliases, budget)}
    raise ValueError(f"There is no shape '{provider}'. Use openai, anthropic or gemini.")


def _accepted(tool: Tool, budget: int) -> JSONSchema:
    schema = tool.offered_schema
    if not _REFUSED_AT_THE_ROOT.isdisjoint(schema):
        return _portable(schema, {}, budget)
    return Fitter().fit(as_object(schema), budget).schema


def _portable(schema: JSONSchema, aliases: dict[str, str], budget: int) -> JSONSchema:
    portable = with_aliases(PortableSchema(schema, {}).schema, aliases)
    return Fitter(inlined=True).fit(portable, budget).schema


def as_object(schema: JSONSchema) -> JSONSchema:
    """`schema` with the `type` and `properties` that hosts insist on at the root."""
    if schema.get("type") == "object" and "properties" in schema:
        return schema
    return {"properties": {}, **schema, "type": "object"}
