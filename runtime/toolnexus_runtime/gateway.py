"""The one way in: every surface calls tools through here, so none can skip a check."""

import difflib
from typing import TYPE_CHECKING

from .errors import CallError
from .tool import Arguments, ToolContext, ToolResult

if TYPE_CHECKING:
    from .registry import Registry


class Gateway:
    def __init__(self, registry: "Registry") -> None:
        self.registry = registry

    async def call(self, name: str, args: Arguments, ctx: ToolContext | None = None) -> ToolResult:
        tool = self.registry.get(name)
        if tool is None:
            near = difflib.get_close_matches(name, self.registry.names(), n=3)
            hint = f" Did you mean {', '.join(near)}?" if near else ""
            return ToolResult(
                f"No tool is named '{name}'.{hint}", True, error_kind="tool-not-found"
            )
        try:
            accepted = tool.accept(args)
        except CallError as error:
            return ToolResult.of_error(error)
        if tool.confirm:
            message = f"'{name}' needs a person's approval, so it was not run."
            return ToolResult(message, True, error_kind="approval-required")
        return await tool.execute(accepted, ctx)
