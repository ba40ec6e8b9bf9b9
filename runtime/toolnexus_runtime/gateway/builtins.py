"""Tools that the gateway answers itself, such as `resume_approval`."""

from typing import Protocol

from ..tools.context import ToolContext
from ..tools.result import ToolResult
from ..tools.tool import Arguments, Tool
from ..tools.toolset import ToolSet
from .call import Call, Outcome


class BuiltinTool(Tool):
    """A built-in's name, description and schema."""

    async def run(self, args: Arguments, ctx: ToolContext) -> ToolResult:
        raise TypeError(f"Only the gateway can answer '{self.name}'.")


class Builtin(Protocol):
    @property
    def tool(self) -> Tool: ...

    def is_listed(self, tools: ToolSet) -> bool:
        """Whether a caller that has these tools has any use for it."""

    async def answer(self, call: Call) -> Outcome:
        """`call` has been admitted and validated."""
