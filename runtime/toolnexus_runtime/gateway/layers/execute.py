"""The end of the chain: run the tool, and mask its secrets in the result."""

import logging
from dataclasses import replace

from ...capacity.memory import COPIES, RESERVATION, SMALL_BYTES
from ...capacity.offload import offload
from ...tools.result import ToolResult
from ...tools.tool import Tool
from ..call import Call
from ..core import Core
from ..inner_calls import InnerCalls
from ..outcome import Outcome
from ..stopping import OUTCOME_UNKNOWN, SHUTTING_DOWN, Interrupted, Interruptible, Stage

logger = logging.getLogger("toolnexus.gateway")

_READ_CUT_SHORT = "The server stopped before the API had answered. This call only reads."
_NOT_SENT = "The server is stopping, and the call was not sent."
# Looking for secrets is this much quicker than parsing.
_BYTES_PER_WORK = 8


class Execute:
    """`masks` is false where the layer above gives handles for secrets instead."""

    def __init__(self, core: Core, *, masks: bool) -> None:
        self._tools, self._stopping, self._masks = core.tools, core.stopping, masks

    async def __call__(self, call: Call) -> Outcome:
        tool, context, reservation, inner = call.target, call.context, RESERVATION.get(), None
        assert context is not None
        if self._stopping.is_overdue:
            return call.done(_interrupted(tool, sent=False))
        if tool.source != "http":
            inner = InnerCalls(self._tools, call, context)
            context = replace(context, gateway=inner)
        reservation.waits_for_memory = call.origin.waits_for_memory or not tool.effects.read_only
        if not tool.effects.read_only:
            reservation.note_write()
        try:
            with Interruptible(self._stopping, Stage.TOOLS):
                running = tool.execute(call.arguments, context)
                elsewhere = inner and tool.name in self._tools and call.origin.run_user_code
                result: ToolResult = await (elsewhere(running) if elsewhere else running)
            if inner is not None and result.size > SMALL_BYTES:
                reservation.add(result.size * COPIES)
            if self._masks:
                result = await offload(len(result.output) // _BYTES_PER_WORK, result.redacted)
        except Interrupted as interruption:
            # What a function's inner call did not send says nothing of what it did before.
            result = _interrupted(tool, interruption.sent or inner is not None)
        except Exception:
            logger.exception("The tool '%s' raised.", tool.name)
            message = "The tool failed, and its outcome is unknown."
            result = ToolResult(message, True, error_kind="tool-failed", outcome_unknown=True)
        finally:
            if inner is not None:
                inner.end()
        return call.done(result)


def _interrupted(tool: Tool, sent: bool) -> ToolResult:
    if sent and not tool.effects.read_only:
        return ToolResult(OUTCOME_UNKNOWN, True, error_kind="outcome-unknown", outcome_unknown=True)
    message = f"{_READ_CUT_SHORT if sent else _NOT_SENT} Try again shortly."
    return ToolResult(message, True, error_kind=SHUTTING_DOWN, sent=sent)
