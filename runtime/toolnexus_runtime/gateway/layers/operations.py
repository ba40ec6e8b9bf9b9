"""Follow the operation that a call starts, so that its result says how the work ended."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from ...tools.context import ToolContext
from ...tools.operation import Accepted
from ...tools.result import OPERATION, ToolResult
from ..call import Call, Handler
from ..core import Core
from ..operations import (
    Ended,
    Lost,
    OnEnd,
    Operation,
    final_result,
    operation_of,
    poll,
    while_running,
)
from ..outcome import Done, Outcome
from ..progress import report_progress

_NO_READ = "The API has accepted the work. You have no tool that reads how it ends."

# Stores the operation, with its result so far and the delay of its first poll, and pauses the call.
# It gives None if the operation cannot be stored.
PauseForOperation = Callable[[Call, Operation, ToolResult, float], Awaitable[Outcome | None]]


class FollowOperations:
    """Without `pause`, and for code that cannot come back, the call polls for as long as it waits."""

    def __init__(self, core: Core, pause: PauseForOperation | None, on_end: OnEnd | None) -> None:
        self._on_end = on_end
        self._core = core
        self._pause = pause

    def __call__(self, call: Call, next: Handler) -> Awaitable[Outcome]:
        if call.target.may_start_operation and call.origin.kind not in ("poll", "page"):
            return self._follow(call, next)
        return next(call)

    async def _follow(self, call: Call, next: Handler) -> Outcome:
        outcome = await next(call)
        if not isinstance(outcome, Done):
            return outcome
        if not isinstance(accepted := outcome.result.operation, Accepted):
            return outcome
        if (operation := await operation_of(self._core, call, accepted)) is None:
            outcome.result.metadata = {**(outcome.result.metadata or {}), OPERATION: "accepted"}
            outcome.result.notes.append(_NO_READ)
            return outcome
        result = while_running(outcome.result, operation)
        result.is_sensitive |= bool(call.target.reveal)
        delay = operation.delay(accepted.retry_after)
        can_pause = call.origin.kind in ("caller", "approval", "script")
        pause = self._pause if can_pause else None
        if pause and (paused := await pause(call, operation, result, delay)):
            return paused
        outcome.result = await self._poll_in_place(call, operation, result, delay)
        return outcome

    async def _poll_in_place(
        self, call: Call, operation: Operation, result: ToolResult, delay: float
    ) -> ToolResult:
        give_up = time.monotonic() + call.wait_seconds
        while time.monotonic() + delay < give_up and not self._core.stopping.is_overdue:
            report_progress("Waiting for the API to finish")
            await asyncio.sleep(delay)
            answer = await poll(operation, call, call.context or ToolContext())
            if isinstance(answer, Ended | Lost):
                result = final_result(result, operation, answer)
                if self._on_end:
                    await self._on_end(result)
                break
            delay = answer
        return result
