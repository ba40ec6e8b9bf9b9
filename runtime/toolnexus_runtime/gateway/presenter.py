"""Show a result to a model. One that has to be cut is stored, and `read_result` gives the rest."""

import hashlib
import json

from ..capacity import slices
from ..capacity.offload import MAX_INLINE_WORK, offload
from ..errors import ArgumentError, Refusal
from ..results.cutting import skipped
from ..results.present import View, view_of
from ..tools.builtin_names import READ_RESULT, unused
from ..tools.result import ToolResult
from ..tools.select import apply_select, check_select, work_to_select
from ..tools.tool import Tool, closed_object
from .builtins import BuiltinTool
from .call import Call
from .core import Core
from .outcome import Done

# Cutting is this much quicker than parsing.
_BYTES_PER_WORK = 2
_SCHEMA = closed_object(
    "result_id",
    result_id={"type": "string"},
    select={"type": "string", "description": "JMESPath: items[].name"},
    offset={
        "type": "integer",
        "minimum": 0,
        "description": "Items, keys or characters to skip, after select.",
    },
)


def read_result_tool(name: str) -> Tool:
    text = "Read any part of a result that was cut, without calling the API again."
    return BuiltinTool(name, text, _SCHEMA, read_only=True, idempotent=True)


class Presenter:
    """Cuts results to size. If the gateway has `read_result`, it keeps them and answers that."""

    def __init__(self, core: Core) -> None:
        self.tool_name = unused(READ_RESULT, core.tools)
        self._results = core.results if self.tool_name in core.access.builtins else None
        self._max_chars = core.limits.max_result_chars
        self._select_seconds = core.limits.select_seconds

    async def show(self, outcome: Done, caller: str | None) -> View:
        """Return the result as a model is shown it.

        `caller` is whose result it is, or None if someone else is looking.
        """
        given = outcome.result, self._max_chars, outcome.select, self._select_seconds
        text, select = outcome.result.output, outcome.select
        work = work_to_select(len(text), select) if select else len(text) // _BYTES_PER_WORK
        view = view_of(*given) if work <= MAX_INLINE_WORK else await offload(work, view_of, *given)
        view.notes += outcome.notes
        if view.whole is None:
            return view
        if outcome.tool == self.tool_name and self._results is not None:
            view.advise("For more, raise `offset` by what is shown, or narrow `select`.")
            return view
        identity = json.dumps([caller, outcome.call_id, outcome.select]).encode()
        result_id = f"res_{hashlib.sha256(identity).hexdigest()[:24]}"
        results, seals = self._results, outcome.result.is_sensitive
        if caller and results and await results.keep(result_id, caller, view.whole, seals=seals):
            view.result_id = result_id
            view.advise(
                f'All of it is stored. Call {self.tool_name} with result_id "{result_id}" and a '
                "`select` or an `offset` to read any part. Do not repeat the call for that."
            )
        else:
            view.advise()
        return view

    async def answer(self, call: Call) -> Done:
        assert self._results is not None
        arguments = call.arguments
        select = arguments.get("select") or call.select
        try:
            select = select and check_select(select)
        except ArgumentError as error:
            raise Refusal(error.kind, str(error), tool=call.tool) from None
        text = await self._results.read(arguments["result_id"], call.principal.name)
        work, offset = work_to_select(len(text), select), arguments.get("offset", 0)
        return call.done(await offload(work, self._part_of, text, select, offset))

    def _part_of(self, text: str, select: str | None, offset: int) -> ToolResult:
        notes = []
        if select:
            text, note = apply_select(text, select, self._select_seconds)
            notes += [note] if note else []
        offset = min(offset, len(text))
        if select and text.startswith('"'):
            # As plain text, so that an offset counts its own characters.
            text = slices.loads(text)[offset:]
        elif offset:
            text = skipped(text, offset)
        if offset and text in ("", "[]", "{}"):
            notes.append("Nothing follows that offset.")
        return ToolResult(text, notes=notes)
