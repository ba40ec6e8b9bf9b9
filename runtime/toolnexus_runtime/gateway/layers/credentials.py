"""Give the call its context, with its caller's credentials for the API."""

from collections.abc import Awaitable

from ..builtins import BuiltinTool
from ..call import Call, Handler
from ..core import CorePart
from ..outcome import Outcome


class AddCredentials(CorePart):
    def __call__(self, call: Call, next: Handler) -> Awaitable[Outcome]:
        # A built-in tool sends nothing itself, so it works while credentials cannot be had.
        if call.context is None and not isinstance(call.target, BuiltinTool):
            if self._core.access.has_hook:
                return self._with_own(call, next)
            call.context = self._core.access.operator_context(call.principal.name)
        return next(call)

    async def _with_own(self, call: Call, next: Handler) -> Outcome:
        call.context = await self._core.access.context(call.principal)
        return await next(call)
