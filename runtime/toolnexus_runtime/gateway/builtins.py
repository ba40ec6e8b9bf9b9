"""Tools that the gateway answers itself, such as `resume_approval`."""

from contextlib import suppress

from ..schemas.walk import JSONSchema
from ..tools import builtin_names as names
from ..tools.selectors import SelectorError
from ..tools.tool import Effects, Tool
from ..tools.toolset import ToolSet


class BuiltinTool(Tool):
    """A built-in tool's name, description and schema. The chain is given its handler."""

    def __init__(self, name: str, description: str, schema: JSONSchema, **effects: bool) -> None:
        super().__init__(
            name=name, description=description, input_schema=schema, effects=Effects(**effects)
        )


def selected(tools: ToolSet, selector: str) -> ToolSet:
    """The tools that a caller's selector matches. Raises `SelectorError` if there are none.

    It reaches built-in tools only if it matches none of the API's, so that `*` leaves them alone.
    """
    try:
        return tools.subset(selector)
    except SelectorError:
        own = (names.unused(name, tools) for name in names.SELECTABLE)
        stand_ins = (BuiltinTool(name, "", {}) for name in own)
        with suppress(SelectorError):
            return ToolSet(stand_ins).subset(selector)
        raise
