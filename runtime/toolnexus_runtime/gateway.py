"""The one way in: every surface calls tools through here, so none can skip a check."""

from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any

from .access import Access, CredentialsHook
from .audit import AuditSink, audited
from .calls import Call, Outcome, Refusal
from .errors import CallError
from .limits import InFlight, Limits
from .principal import LOCAL_CALLER
from .registry import Registry
from .tool import Arguments, Tool, ToolContext, ToolResult

if TYPE_CHECKING:
    from .approvals.desk import Desk
    from .approvals.keys import IdempotencyKeys
    from .catalog import CatalogOptions

_LONGEST_LOGGED_NAME = 128


class Gateway:
    """Limits, the caller's subset, validation, approval, execution and the audit line, in order.

    Until `desk` is set, a tool that needs approval is refused.
    """

    def __init__(
        self,
        registry: Registry,
        *,
        limits: Limits | None = None,
        catalog: "CatalogOptions | None" = None,
        credentials: CredentialsHook | None = None,
        audit: AuditSink | None = None,
    ) -> None:
        self.registry = registry
        self.limits = limits or Limits()
        self.audit = audit
        self.access = Access(
            registry,
            catalog=catalog,
            credentials=credentials,
            max_response_bytes=self.limits.max_response_bytes,
        )
        self.in_flight = InFlight(self.limits)
        self.desk: Desk | None = None
        self.keys: IdempotencyKeys | None = None

    async def call(self, name: str, args: Arguments, ctx: ToolContext | None = None) -> ToolResult:
        """A call from this process's own code, which sets its own pace and gets only results."""
        call = Call(name, args, LOCAL_CALLER, "library", context=ctx)
        try:
            outcome = await self._checked(call, {})
        except Refusal as refusal:
            return ToolResult(str(refusal), True, error_kind=refusal.kind)
        return outcome.result or ToolResult(
            f"'{name}' waits for approval.", True, error_kind="approval-required"
        )

    def invoke(self, call: Call) -> Coroutine[Any, Any, Outcome]:
        """A call from a server's surface. Raises `Refusal`."""
        facts = {
            "event": "call",
            "caller": call.principal.name,
            "surface": call.surface,
            "tool": call.tool[:_LONGEST_LOGGED_NAME],
        }
        return audited(self.audit, facts, self._admitted(call, facts))

    async def _admitted(self, call: Call, facts: dict[str, Any]) -> Outcome:
        self.in_flight.enter(call.principal.name)
        try:
            return await self._checked(call, facts)
        finally:
            self.in_flight.leave(call.principal.name)

    async def _checked(self, call: Call, facts: dict[str, Any]) -> Outcome:
        try:
            tool = self._resolve(call)
            facts["tool"] = tool.name
            call.arguments = tool.accept(call.arguments)
            if self.desk is not None and tool is self.desk.resume_tool:
                return await self.desk.resume(call.principal, **call.arguments)
            if self.keys is not None and call.idempotency_key is not None:
                return await self.keys.once(call, tool, self._carry_out, self.desk)
            return await self._carry_out(call, tool)
        except CallError as error:
            raise Refusal(error.kind, str(error), tool=call.tool) from None

    def _resolve(self, call: Call) -> Tool:
        view = self.access.view(call.principal)
        if view.catalog is not None:
            route = view.catalog.route(call.tool, call.arguments)
            call.tool, call.arguments, call.select = route.name, route.arguments, route.select
        if self.desk is not None and call.tool == self.desk.resume_tool.name:
            return self.desk.resume_tool
        return view.tool(call.tool)

    async def _carry_out(self, call: Call, tool: Tool) -> Outcome:
        context = call.context or await self.access.context(call.principal)
        if not tool.confirm:
            result = await tool.execute(call.arguments, context)
            return Outcome(call.run_id, call.call_id, result, call.select)
        if self.desk is None:
            message = f"'{tool.name}' needs a person's approval, so it was not run."
            raise Refusal("approval-required", message, tool=tool.name)
        return await self.desk.submit(call, tool, context)
