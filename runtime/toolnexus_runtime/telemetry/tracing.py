"""A span for each call, decision, approved run and request, by OpenTelemetry's conventions."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import Token
from typing import Any
from weakref import WeakKeyDictionary

from opentelemetry import context, propagate, trace
from opentelemetry.context import Context
from opentelemetry.trace import Span, SpanContext, SpanKind, StatusCode, TracerProvider
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from ..gateway.core import Core
from ..gateway.events import Activity, Step
from .names import PROTOCOL_VERSION, REQUEST_ID, tool_label

_W3C = TraceContextTextMapPropagator()
_LONGEST_ID = 128
_SERVED = ("mcp", "rest")
_FACTS = ("caller", "reviewer", "approved", "outcome", "rule", "approval_id")
# A call that waits for a person, or that a person has denied, is the product at work.
_NO_ERRORS = (
    "ok",
    "replayed",
    "accepted",
    "waiting",
    *(f"approval-{status}" for status in ("pending", "approved", "running", "denied")),
)


class Tracing:
    def __init__(self, core: Core, provider: TracerProvider) -> None:
        self._tracer = provider.get_tracer("toolnexus")
        self._core, events = core, core.events
        self._open: WeakKeyDictionary[Activity, tuple[Span, Token[Context]]] = WeakKeyDictionary()
        events.listen(Step.STARTED, self._started)
        events.listen(Step.FINISHED, self._finished)
        events.listen(Step.SENDING, self._sending)
        events.listen(Step.RECEIVED, self._received)

    @contextmanager
    def continuing(self, headers: Iterable[tuple[bytes, bytes]]) -> Iterator[None]:
        """Continue the trace that these headers name, unless a span is already current."""
        is_traced = trace.get_current_span().get_span_context().is_valid
        carrier = {name.decode("latin-1"): value.decode("latin-1") for name, value in headers}
        token = context.attach(
            (None if is_traced else _extract_context(carrier)) or context.get_current()
        )
        try:
            yield
        finally:
            context.detach(token)

    def _started(self, activity: Activity) -> None:
        facts = activity.facts
        attributes = {"gen_ai.operation.name": "execute_tool"} if "tool" in facts else {}
        if _surface_of(activity) == "mcp":
            attributes["mcp.method.name"] = "tools/call"
            for key in (REQUEST_ID, PROTOCOL_VERSION):
                if (value := (activity.carrier or {}).get(key)) is not None:
                    attributes[key] = str(value)[:_LONGEST_ID]
        parent = _extract_context(activity.carrier) if activity.carrier else None
        # MCP's own context is the parent, and that of the HTTP request around it only a link.
        around = trace.get_current_span().get_span_context()
        span = self._tracer.start_span(
            self._name(activity),
            parent,
            SpanKind.SERVER if _surface_of(activity) in _SERVED else SpanKind.INTERNAL,
            attributes,
            links=[trace.Link(around)] if parent and around.is_valid else (),
        )
        self._open[activity] = span, context.attach(trace.set_span_in_context(span))
        ids: dict[str, str] = {}
        _W3C.inject(ids)
        activity.traceparent = ids.get("traceparent")
        if activity.traceparent:
            facts["trace_id"] = trace.format_trace_id(span.get_span_context().trace_id)

    def _finished(self, activity: Activity) -> None:
        span, token = self._open.pop(activity)
        context.detach(token)
        if span.is_recording():
            self._describe(span, activity)
        span.end()

    def _describe(self, span: Span, activity: Activity) -> None:
        facts = activity.facts
        # Only now is it known which tool a call_tool stood for.
        span.update_name(self._name(activity))
        attributes = {f"toolnexus.{key}": facts[key] for key in _FACTS if key in facts}
        if tool := tool_label(self._core, activity):
            attributes["gen_ai.tool.name"] = tool
        if "call_id" in facts:
            attributes["gen_ai.tool.call.id"] = facts["call_id"]
        if (outcome := facts.get("outcome", "ok")) not in _NO_ERRORS:
            attributes["error.type"] = "tool_error" if outcome == "tool-error" else outcome
            span.set_status(StatusCode.ERROR)
        span.set_attributes(attributes)
        if activity.asked_in:
            span.add_link(_span_context(_W3C.extract({"traceparent": activity.asked_in})))

    def _name(self, activity: Activity) -> str:
        is_mcp = _surface_of(activity) == "mcp"
        operation = "decide" if activity.facts["event"] == "decision" else "execute_tool"
        tool = tool_label(self._core, activity)
        return f"{'tools/call' if is_mcp else operation} {tool}".rstrip()

    def _sending(self, request: Activity) -> None:
        facts = request.facts
        attributes = {
            "http.request.method": facts["method"],
            "server.address": facts["host"],
            "server.port": facts["port"],
        }
        if "route" in facts:
            attributes["url.template"] = facts["route"]
        name = f"{facts['method']} {facts.get('route', '')}".rstrip()
        span = self._tracer.start_span(name, kind=SpanKind.CLIENT, attributes=attributes)
        # Without baggage, which is a caller's text and would reach the API unreviewed.
        only_span = trace.set_span_in_context(span, Context())
        self._open[request] = span, context.attach(only_span)
        headers: dict[str, str] = {}
        propagate.inject(headers, only_span)
        request.carrier = headers

    def _received(self, request: Activity) -> None:
        span, token = self._open.pop(request)
        context.detach(token)
        status = request.facts.get("status")
        if status is not None:
            span.set_attribute("http.response.status_code", status)
        if status is None or status >= 400:
            span.set_attribute("error.type", str(status or request.facts["outcome"]))
            span.set_status(StatusCode.ERROR)
        span.end()


def _extract_context(carrier: Mapping[str, Any]) -> Context | None:
    texts = {key: value for key, value in carrier.items() if isinstance(value, str)}
    found = propagate.extract(texts, Context())
    return found if _span_context(found).is_valid else None


def _span_context(found: Context) -> SpanContext:
    return trace.get_current_span(found).get_span_context()


def _surface_of(activity: Activity) -> str | None:
    """How a call from outside arrived, or None for any other activity."""
    is_outermost = activity.facts["event"] == "call" and not activity.parent
    return activity.facts["surface"] if is_outermost else None
