"""Tools that the gateway answers itself, such as `resume_approval`."""

from typing import Protocol

from ..tools.context import ToolContext
from ..tools.result import ToolResult
from ..tools.tool import Arguments, Tool
from .call import Call, Outcome


class BuiltinTool(Tool):
    """A built-in's name, description and schema."""

    async def run(self, args: Arguments, ctx: ToolContext) -> ToolResult:
        raise TypeError(f"Only the gateway can answer '{self.name}'.")


class Builtin(Protocol):
    tool: Tool
    # If so, it is listed only for callers whose calls may need approval.
    is_for_approvals: bool

    async def answer(self, call: Call) -> Outcome:
        """`call` has been admitted and validated."""
