"""An event before and after each request that a running tool sends."""

import time
from collections.abc import Awaitable
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from ..gateway.call import Call, Handler
from ..gateway.events import Activity, Events, Step
from ..gateway.outcome import Outcome
from ..http.client import CallLimits, Transport, send_over_network
from ..http.request import Request
from ..http.response import Response


class RequestEvents:
    """A layer that wraps the transport of each call. `transport` is the gateway's own."""

    def __init__(self, events: Events, transport: Transport | None) -> None:
        self._events = events
        self._transport = transport or send_over_network

    def __call__(self, call: Call, next: Handler) -> Awaitable[Outcome]:
        assert call.context is not None
        call.context = replace(call.context, transport=partial(self._send, call))
        return next(call)

    async def _send(self, call: Call, request: Request, limits: CallLimits) -> Response:
        url = urlsplit(request.url)
        # Not the URL itself, whose path and query are made of arguments and credentials.
        facts: dict[str, Any] = {"event": "request", "tool": call.tool, "method": request.method}
        facts |= {"host": url.hostname, "port": url.port or (443 if url.scheme == "https" else 80)}
        tool = call.target
        if tool.path and request.base_url and request.method == tool.method:
            facts["route"] = tool.path.partition("?")[0]
        activity = Activity(self._events, facts, call.activity)
        activity.emit(Step.SENDING)
        if activity.carrier:
            # A header that the tool itself declares is part of the request that was reviewed.
            own = {name.lower() for name in request.headers}
            if own.isdisjoint(activity.carrier):
                request = replace(request, headers={**request.headers, **activity.carrier})
        started = time.perf_counter()
        try:
            response = await self._transport(request, limits)
            facts["status"] = response.status
            return response
        except BaseException as error:
            facts["outcome"] = getattr(error, "kind", "cancelled")
            raise
        finally:
            facts["duration_ms"] = (time.perf_counter() - started) * 1000
            activity.emit(Step.RECEIVED)
