"""The one place where a tool runs, whether its call was allowed or approved."""

import logging
from dataclasses import replace

from ..tools.context import ToolContext
from ..tools.result import ToolResult
from ..tools.tool import Tool
from .budgets import Budgets
from .call import Call
from .events import Step
from .inner_calls import InnerCalls, Invoker

logger = logging.getLogger("toolnexus.gateway")


class Executor:
    def __init__(self, gateway: Invoker, budgets: Budgets) -> None:
        self._gateway = gateway
        self._budgets = budgets

    async def run(self, call: Call, tool: Tool, context: ToolContext) -> ToolResult:
        """Raises `Refusal`, and has then done nothing, if a budget does not allow the call."""
        run = self._execute_and_pay if call.verdict.charges else self._execute
        result = await run(call, tool, context)
        if (
            result.error_kind == "login-required"
            and self._gateway.access.logins
            and not result.sent
        ):
            await self._gateway.access.logins.refuse(call, result.output)
        return result

    async def _execute_and_pay(self, call: Call, tool: Tool, context: ToolContext) -> ToolResult:
        receipts = await self._budgets.spend(call)
        result = await self._execute(call, tool, context)
        if result.declined or not result.sent:
            await self._budgets.give_back(receipts)
        return result

    async def _execute(self, call: Call, tool: Tool, context: ToolContext) -> ToolResult:
        """The result with its secrets masked, so that what is shown and what is stored agree."""
        inner = None
        if tool.source != "http":
            inner = InnerCalls(self._gateway, call, tool, context)
            context = replace(context, gateway=inner)
        call.activity.emit(Step.EXECUTING)
        try:
            arguments = {**call.undeclared, **call.arguments} if call.undeclared else call.arguments
            return (await tool.execute(arguments, context)).redacted()
        except Exception:
            logger.exception("The tool '%s' raised.", tool.name)
            message = "The tool failed, and its outcome is unknown."
            return ToolResult(message, True, error_kind="tool-failed", outcome_unknown=True)
        finally:
            if inner is not None:
                inner.end()
            call.activity.emit(Step.EXECUTED)
