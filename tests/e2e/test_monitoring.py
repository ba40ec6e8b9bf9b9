"""A real Prometheus scrapes two workers, and a trace arrives whole from a real MCP client."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import psutil

from tests.support.installs import cached, conda_install
from tests.support.serving import AGENT, REVIEWER, TOKENS, Caller, Server, environment, eventually
from tests.support.shop import PACKAGE, all_at_once
from tests.support.telemetry import SCRAPER, Collector

CLIENT = """
import asyncio, json, sys
import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider, export

provider = TracerProvider()
provider.add_span_processor(export.SimpleSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)

async def job(url, token, order):
    async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}) as http:
        async with Client(streamable_http_client(url, http_client=http)) as client:
            with trace.get_tracer("agent").start_as_current_span("job"):
                parked = await client.call_tool("delete_order", json.loads(order))
                approval_id = parked.meta["agent-adapter/approval_id"]
                print(approval_id, flush=True)
                input()
                ran = await client.call_tool("resume_approval", {"approval_id": approval_id})
                assert not ran.is_error

asyncio.run(job(*sys.argv[1:]))
"""


@contextmanager
def prometheus(folder, target):
    """Gives a function from a PromQL query to the sum of its values."""
    program = cached("prometheus", "prometheus", conda_install) / "bin/prometheus"
    job = {
        "job_name": "tools",
        "scrape_interval": "250ms",
        "static_configs": [{"targets": [target]}],
    }
    job["authorization"] = {"credentials": SCRAPER}
    Path(folder, "config.yml").write_text(json.dumps({"scrape_configs": [job]}))
    flags = [
        "--config.file=config.yml",
        "--storage.tsdb.path=data",
        "--web.listen-address=127.0.0.1:0",
    ]
    with psutil.Popen([program, *flags], cwd=folder) as run:
        try:
            [listener] = eventually(
                lambda: [one for one in run.net_connections() if one.status == psutil.CONN_LISTEN]
            )
            api = Caller(listener.laddr.port)
            eventually(lambda: api.get("/-/ready").status == 200)

            def query(text):
                found = api.get(f"/api/v1/query?query={quote(text)}").json["data"]["result"]
                return sum(float(series["value"][1]) for series in found)

            yield query
        finally:
            run.terminate()


def test_prometheus_counts_each_call_of_two_workers_once(shop, tmp_path):
    env = shop.env | TOKENS | {"TOOLNEXUS_METRICS_TOKEN": SCRAPER}
    with (
        Server(PACKAGE, "--metrics", "--workers", 2, env=env) as server,
        prometheus(tmp_path, f"127.0.0.1:{server.port}") as query,
    ):
        agent, made = server.caller(AGENT), []
        workers = [
            child
            for child in psutil.Process(server.process.pid).children()
            if "--multiprocessing-fork" in child.cmdline()
        ]
        assert len(workers) == 2
        # Each takes a turn alone, so that neither can have counted everything.
        for paused in workers:
            paused.suspend()
            made += all_at_once(30, lambda _: agent.call("get_order", shop.order()))
            paused.resume()
        made += all_at_once(40, lambda _: agent.invoke("get_order", shop.order()))
        made.append(agent.invoke("delete_order", shop.order()))

        eventually(lambda: query("toolnexus_approvals_pending") == 1)
        eventually(lambda: query("count_over_time(toolnexus_approvals_pending[1m])") >= 8)
        assert query("toolnexus_calls_total") == len(made) == 101
        assert query('toolnexus_calls_total{surface="mcp"}') == 60
        assert query("toolnexus_api_request_duration_seconds_count") == 100
        assert query("resets(toolnexus_calls_total[5m])") == 0


def test_a_trace_arrives_whole_from_an_mcp_client_through_an_approval(shop):
    order = shop.order()
    with (
        Collector() as collector,
        Server(PACKAGE, "--workers", 2, env=shop.env | TOKENS | collector.env) as server,
        subprocess.Popen(
            [sys.executable, "-c", CLIENT, f"{server.url}/mcp", AGENT, json.dumps(order)],
            env=environment(collector.env | {"OTEL_SERVICE_NAME": "agent"}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as client,
    ):
        assert server.caller(REVIEWER).decide(client.stdout.readline().strip()).status == 202
        client.communicate("\n")
        assert client.returncode == 0
        asked, job = collector.span("tools/call delete_order"), collector.span("job")
        collector.span("tools/call resume_approval")
        spans = {span.id: span for span in collector.spans if span.trace == job.trace}

    def ancestry(span):
        return [span.name, *(ancestry(spans[span.parent]) if span.parent else ())]

    request = spans[shop.hits(order)[0].headers["traceparent"].split("-")[2]]
    assert ancestry(request) == [
        "DELETE /orders/{order_id}",
        "execute_tool delete_order",
        "tools/call resume_approval",
        "MCP send tools/call resume_approval",
        "job",
    ]
    assert ancestry(asked)[1:] == ["MCP send tools/call delete_order", "job"]
    assert spans[request.parent].links == [asked.id]
