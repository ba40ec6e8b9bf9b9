"""An event before and after each request that a running tool sends."""

import time
from contextvars import Token
from dataclasses import replace
from functools import partial
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

from ..gateway.events import Activity, Step
from ..gateway.pipeline import Pipeline
from ..http.client import AROUND, Around, CallLimits, Response, Transport
from ..http.request import Request


class RequestEvents:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._outer: WeakKeyDictionary[Activity, Token[Around | None]] = WeakKeyDictionary()
        pipeline.events.listen(Step.EXECUTING, self._begin)
        pipeline.events.listen(Step.EXECUTED, self._end)

    def _begin(self, call: Activity) -> None:
        self._outer[call] = AROUND.set(partial(self._send, call))

    def _end(self, call: Activity) -> None:
        AROUND.reset(self._outer.pop(call))

    async def _send(
        self, call: Activity, transport: Transport, request: Request, limits: CallLimits
    ) -> Response:
        url, name = urlsplit(request.url), call.facts["tool"]
        # Not the URL itself, whose path and query are made of arguments and credentials.
        facts = {"event": "request", "tool": name, "method": request.method, "host": url.hostname}
        facts["port"] = url.port or (443 if url.scheme == "https" else 80)
        tool = self._pipeline.tools.get(name)
        if tool and tool.path and request.base_url and request.method == tool.method:
            facts["route"] = tool.path.partition("?")[0]
        activity = Activity(self._pipeline.events, facts, call)
        activity.emit(Step.SENDING)
        if activity.carrier:
            # A header that the tool itself declares is part of the request that was reviewed.
            own = {name.lower() for name in request.headers}
            if own.isdisjoint(activity.carrier):
                request = replace(request, headers={**request.headers, **activity.carrier})
        started = time.perf_counter()
        try:
            response = await transport(request, limits)
            facts["status"] = response.status
            return response
        except BaseException as error:
            facts["outcome"] = getattr(error, "kind", "cancelled")
            raise
        finally:
            facts["duration_ms"] = (time.perf_counter() - started) * 1000
            activity.emit(Step.RECEIVED)
