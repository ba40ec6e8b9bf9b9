"""Limits for each API, so that one which hangs leaves room for calls to the others."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Self

from ...errors import ConfigurationError
from ...http.declare import HttpTool
from ...http.endpoint import is_absolute, parse_address
from ...tools.tool import Tool
from ...tools.toolset import ToolSet
from ...tools.variables import Variables
from ..admission import Pool
from ..call import Call, Handler
from ..limits import Limits
from ..outcome import Outcome
from .admit import when_free

# What one API leaves to the others. A caller leaves less, so that it can make 500 calls to one.
_LEFT_OF_ALL = 1 / 4
_LEFT_OF_A_CALLERS = 1 / 40


class ApiLimits:
    def __init__(self, tools: ToolSet, limits: Limits) -> None:
        self._known: dict[object, str | None] = {}
        has_several = len({self._origin_of(tool, None) for tool in tools} - {None}) > 1

        def limit(given: int | None, whole: int, left: float) -> float:
            share = max(1, whole - max(1, int(whole * left)))
            return given or (share if has_several else math.inf)

        self._most = limit(limits.max_calls_per_origin, limits.max_calls, _LEFT_OF_ALL)
        self._most_each = limit(
            limits.max_calls_per_caller_per_origin, limits.max_calls_per_caller, _LEFT_OF_A_CALLERS
        )
        self._limits = limits
        self._pools: dict[str, Pool] = {}

    @classmethod
    def if_limited(cls, tools: ToolSet, limits: Limits) -> Self | None:
        layer = cls(tools, limits)
        return layer if min(layer._most, layer._most_each) < math.inf else None

    async def __call__(self, call: Call, next: Handler) -> Outcome:
        caller = call.principal.name
        credentials = call.context.credentials if call.context else None
        if (origin := self._origin_of(call.target, credentials)) is None:
            return await next(call)
        await when_free(call, lambda: self._pool(origin).take(caller), self._limits)
        try:
            return await next(call)
        finally:
            self._pools[origin].give_back(caller)
            if not self._pools[origin].total:
                del self._pools[origin]

    def _pool(self, origin: str) -> Pool:
        if origin not in self._pools:
            # Its address is the operator's business, so the message does not give it.
            self._pools[origin] = Pool(
                "calls in flight to this tool's API",
                (self._most, "max_calls_per_origin"),
                (self._most_each, "max_calls_per_caller_per_origin"),
            )
        return self._pools[origin]

    def _origin_of(self, tool: Tool, credentials: Mapping[str, str] | None) -> str | None:
        """Return the origin of the tool's API.

        None for a function, whose own calls count where they go. Imported tools count as one.
        """
        if not isinstance(tool, HttpTool):
            return tool.source if tool.source == "mcp" else None
        base = tool.declaration.base
        if credentials:
            return _resolved(tool, credentials)
        key = id(base) if base else tool.declaration.template
        if key not in self._known:
            self._known[key] = _resolved(tool, None)
        return self._known[key]


def _resolved(tool: HttpTool, credentials: Mapping[str, str] | None) -> str:
    base, url = tool.declaration.base, tool.declaration.template
    if base is not None:
        url = repr(base)
        with suppress(ConfigurationError):
            url = base.resolve(Variables(credentials))
    return parse_address(url).origin if is_absolute(url) else url
