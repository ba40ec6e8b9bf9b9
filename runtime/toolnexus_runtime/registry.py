"""The tools of a package, and the way to call them from code."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from .tools.context import TRAIL, ToolContext
from .tools.result import ToolResult
from .tools.tool import Arguments
from .tools.toolset import ToolSet

if TYPE_CHECKING:
    from .gateway.pipeline import Pipeline


class Registry(ToolSet):
    """Tools in a stable order. `Registry([*one, *other])` joins two registries."""

    def subset(self, *selectors: str | Iterable[str]) -> "Registry":
        return Registry(super().subset(*selectors))

    def hosted(self) -> "Registry":
        return Registry(super().hosted())

    async def call(
        self, name: str, args: Arguments | None = None, ctx: ToolContext | None = None
    ) -> ToolResult:
        """Call a tool through the gateway. One that needs approval is refused."""
        from .gateway.call import LIBRARY, Call
        from .gateway.inner_calls import result_of
        from .gateway.principal import LOCAL_CALLER

        # Inside a served custom tool, this must be no way round the rights of that tool's caller.
        outer = trail.context if (trail := TRAIL.get()) else None
        if outer and outer.gateway and outer.gateway.serves(self.get(name)):
            return await outer.gateway.call(name, args or {}, ctx or outer)
        call = Call(name, args or {}, LOCAL_CALLER, LIBRARY, context=ctx)
        return await result_of(self._pipeline, call)

    @cached_property
    def _pipeline(self) -> "Pipeline":
        from .gateway.local import local_pipeline

        return local_pipeline(self)
