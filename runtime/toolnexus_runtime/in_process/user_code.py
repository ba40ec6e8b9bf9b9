"""Run the program's own async code on the program's loop, to which its clients and pools belong."""

import asyncio
import inspect
from copy import copy
from typing import Any

from ..gateway.access import Credentials, CredentialsHook
from ..gateway.call import Call
from ..gateway.events import Activity, Step
from ..gateway.executor import Executor
from ..gateway.pipeline import Pipeline
from ..gateway.principal import Principal
from ..tools.context import ToolContext
from ..tools.result import ToolResult
from ..tools.tool import Tool
from .loop import CALLERS_LOOP, on_loop


class CallersLoopExecutor(Executor):
    """Runs custom and imported tools on the loop that awaits the outermost call, if one does."""

    def __init__(self, pipeline: Pipeline) -> None:
        super().__init__(pipeline, pipeline.budgets)
        self._tools = pipeline.tools
        # By activity, since a script's calls come from a thread that has no context variables.
        self._loops: dict[Activity, asyncio.AbstractEventLoop | None] = {}
        pipeline.events.listen(Step.STARTED, self._note_loop)
        pipeline.events.listen(Step.FINISHED, lambda activity: self._loops.pop(activity, None))

    async def run(self, call: Call, tool: Tool, context: ToolContext) -> ToolResult:
        loop = self._loops.get(call.activity)
        if loop is None or tool.source == "http" or tool.name not in self._tools:
            return await super().run(call, tool, context)
        elsewhere: Any = copy(tool)
        elsewhere.execute = lambda *given: on_loop(loop, tool.execute(*given))
        return await super().run(call, elsewhere, context)

    def _note_loop(self, activity: Activity) -> None:
        parent = activity.parent
        self._loops[activity] = self._loops.get(parent) if parent else CALLERS_LOOP.get()


def on_callers_loop(hook: CredentialsHook) -> CredentialsHook:
    async def ask(principal: Principal) -> Credentials:
        found = hook(principal)
        return await found if inspect.isawaitable(found) else found

    return lambda principal: on_loop(CALLERS_LOOP.get(), ask(principal))
