"""Read what a server tells Prometheus and an OTLP collector."""

from dataclasses import dataclass

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span as Encoded
from prometheus_client.parser import text_string_to_metric_families

from tests.support.serving import eventually
from tests.support.upstream import Reply, Upstream

SCRAPER = "metrics-token-for-tests"


class Scrape:
    def __init__(self, caller):
        answer = caller.get("/metrics")
        assert answer.status == 200, answer.body
        self.text = answer.body.decode()
        families = text_string_to_metric_families(self.text)
        self.samples = [sample for family in families for sample in family.samples]

    def sum(self, name, /, **labels):
        """Over the series of `toolnexus_NAME` that have these labels."""
        return sum(
            sample.value
            for sample in self.samples
            if sample.name == f"toolnexus_{name}" and labels.items() <= sample.labels.items()
        )


@dataclass
class Span:
    name: str
    kind: str
    service: str
    trace: str
    id: str
    parent: str
    links: list
    attributes: dict
    failed: bool


class Collector(Upstream):
    """Takes OTLP over HTTP. `env` points a process at it."""

    def __init__(self):
        super().__init__()
        self.reply = Reply(body=b"", headers={"Content-Type": "application/x-protobuf"})
        self.env = {"OTEL_EXPORTER_OTLP_ENDPOINT": self.url, "OTEL_BSP_SCHEDULE_DELAY": "20"}

    @property
    def spans(self):
        return [
            _decoded(span, _values(resource.resource.attributes)["service.name"])
            for request in self.requests
            for resource in ExportTraceServiceRequest.FromString(request.body).resource_spans
            for scope in resource.scope_spans
            for span in scope.spans
        ]

    def span(self, name):
        """The one span with this name, once it has arrived."""
        [found] = eventually(lambda: [span for span in self.spans if span.name == name])
        return found


def _decoded(span, service):
    return Span(
        span.name,
        Encoded.SpanKind.Name(span.kind).removeprefix("SPAN_KIND_"),
        service,
        span.trace_id.hex(),
        span.span_id.hex(),
        span.parent_span_id.hex(),
        [link.span_id.hex() for link in span.links],
        _values(span.attributes),
        span.status.code == span.status.STATUS_CODE_ERROR,
    )


def _values(pairs):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in pairs}
