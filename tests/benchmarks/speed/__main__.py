"""Our CPU time beside FastMCP's, in turns within one run. Exits 1 if a target is missed.

CORPUS is a folder that holds netbox-api.yaml, stripe-api.yaml and github-rest.json.
"""

import asyncio
import json
import os
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median

import click
import yaml_rs

from tests.benchmarks.speed import rig
from tests.support.documents import save
from tests.support.installs import cached, pip_install
from tests.support.serving import COMMAND, LEGACY, MODERN, mcp_request
from tests.support.sockets import unanswered_port
from tests.support.telemetry import Collector
from toolnexus_gen import generate
from toolnexus_runtime.telemetry.settings import METRICS_FOLDER

PEER = "fastmcp==4.2.10 uvloop httptools yaml-rs"
# Many short turns, since a shared machine changes its pace within seconds.
ROUNDS = 25
ROUND_SECONDS = 0.5
CALLERS = 16
# A protocol, the reply's size, and the least ratio.
CALLS = (
    (LEGACY, 1000, 6),
    (MODERN, 1000, 5),
    (LEGACY, 100_000, 6),
    (MODERN, 100_000, 6),
    (rig.REST, 1000, 6),
)
DOCUMENTS = ("netbox-api.yaml", "stripe-api.yaml", "github-rest.json")


class Table:
    def __init__(self):
        self.missed = False
        self._line("", "ours", "FastMCP", "ratio", "target", "")

    def row(self, label, ours, theirs, target, note=""):
        """Takes each round's figures. The ratio is theirs over ours, and must reach `target`."""
        ratio = ratio_of(theirs, ours)
        self.missed |= ratio < target
        note = f"MISSED {note}" if ratio < target else note
        figures = (f"{median(one):.2f}" for one in (ours, theirs))
        self._line(label, *figures, f"{ratio:.1f}x", f"{target}x", note)

    def growth(self, label, once, tenfold):
        missed = tenfold / once > 12
        self.missed |= missed
        note = f"{'MISSED ' * missed}from {once:.2f}"
        self._line(label, f"{tenfold:.2f}", "", f"{tenfold / once:.1f}x", "<=12x", note)

    def cost(self, label, on, off):
        ratio = f"{ratio_of(on, off):.2f}x"
        self._line(label, f"{median(on):.2f}", "", ratio, "", f"from {median(off):.2f}")

    def _line(self, *cells):
        print("{:<50}{:>9}{:>9}{:>9}{:>8}  {}".format(*cells).rstrip(), flush=True)


def in_turns(*measures, rounds=ROUNDS):
    """Each measure's figures. They take turns, so that a busy machine slows all alike."""
    return by_column([measure() for measure in measures] for _ in range(rounds))


def by_column(rows):
    return list(zip(*rows, strict=True))


def ratio_of(first, second):
    """The median of the rounds' ratios. Two medians could come from spells of different speed."""
    return median(one / other for one, other in zip(first, second, strict=True))


def milliseconds_each(target, request, check, callers=CALLERS):
    async def measure():
        async with rig.client() as session:
            send = partial(rig.post, session, target, *request)
            check(await send())
            done, before, end = 0, target.cpu_seconds(), time.monotonic() + ROUND_SECONDS
            while time.monotonic() < end:
                await rig.repeated(callers * 4, callers, lambda _: send())
                done += callers * 4
            return (target.cpu_seconds() - before) / done * 1000

    return asyncio.run(measure())


def call_cost(target, protocol, size):
    def check(reply):
        assert rig.key_in(reply) == "k"

    return partial(milliseconds_each, target, rig.call_request(protocol, "k", size), check)


def report_calls(table, folder, peer, api):
    spec, package = rig.crates(folder, api.url)
    with ExitStack() as stack:
        ours = stack.enter_context(rig.ours(package))
        theirs = stack.enter_context(rig.listening(*peer, spec, api.url))
        floor = stack.enter_context(rig.listening(*rig.PLAIN, api.url))
        measures = []
        for protocol, size, _ in CALLS:
            version = LEGACY if protocol == rig.REST else protocol
            measures += [call_cost(ours, protocol, size)]
            measures += [call_cost(other, version, size) for other in (theirs, floor)]
        # All rows share the turns, so that a slow spell cannot cover most rounds of any one.
        costs = iter(in_turns(*measures))
    for (protocol, size, target), own, peers, bare in zip(CALLS, costs, costs, costs, strict=True):
        name = "REST invoke" if protocol == rig.REST else f"tools/call {protocol}"
        note = f"bare proxy {median(bare):.2f}"
        table.row(f"{name}, {size // 1000} KB (ms)", own, peers, target, note)


def report_telemetry(table, folder, peer, api):
    _, package = rig.crates(folder, api.url)
    with ExitStack() as stack:
        collector = stack.enter_context(Collector())
        alive = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url}
        dead = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://{stack.enter_context(unanswered_port())}"}
        sampled = {
            "OTEL_TRACES_SAMPLER": "parentbased_traceidratio",
            "OTEL_TRACES_SAMPLER_ARG": 0.01,
        }
        servers = {
            "nothing": rig.ours(package),
            "metrics": rig.ours(package, "--metrics"),
            "metrics in files": rig.ours(package, "--metrics", env={METRICS_FOLDER: folder}),
            "traces": rig.ours(package, env=alive),
            "1% of traces": rig.ours(package, env=alive | sampled),
            "a dead collector": rig.ours(package, env=dead),
        }
        targets = [stack.enter_context(server) for server in servers.values()]
        off, *costs = in_turns(*(call_cost(target, LEGACY, 1000) for target in targets))
    for name, on in zip(list(servers)[1:], costs, strict=True):
        table.cost(f"tools/call, 1 KB, with {name} (ms)", on, off)


def check_listing(reply):
    assert len(json.loads(reply)["result"]["tools"]) > 1000


def start_cost(start):
    async def first_list(target):
        async with rig.client() as session:
            check_listing(await rig.post(session, target, "/mcp", *mcp_request("tools/list")))

    with start() as target:
        asyncio.run(first_list(target))
        return target.cpu_seconds(), target.megabytes()


def report_netbox(table, folder, peer, api, netbox):
    package = generate(netbox, folder / "netbox_tools", base_url=api.url, confirm="delete").output
    starts = partial(rig.ours, package), partial(rig.listening, *peer, netbox, api.url)
    first = start_cost(starts[0])
    own, peers = map(by_column, in_turns(*(partial(start_cost, one) for one in starts), rounds=9))
    note = f"{first[0]:.2f} with no bytecode cached"
    table.row("Start to first tools/list, NetBox (s)", own[0], peers[0], 6, note)
    table.row("  its memory (MB)", own[1], peers[1], 1.5)
    with starts[0]() as ours, starts[1]() as theirs:
        for version in (LEGACY, MODERN):
            request = "/mcp", *mcp_request("tools/list", version=version)
            costs = (
                partial(milliseconds_each, t, request, check_listing, 1) for t in (ours, theirs)
            )
            table.row(f"tools/list {version}, NetBox (ms)", *in_turns(*costs, rounds=3), 50)


def generation_cost(document):
    with tempfile.TemporaryDirectory() as folder:
        return rig.cost_of(*COMMAND, document, "-o", Path(folder, "api_tools"))


def multiplied(text, times):
    """A document with `times` distinct copies of every path, tag and schema."""
    source = yaml_rs.loads(text, parse_datetime=False)
    parts = json.dumps([source["paths"], source["components"]["schemas"]])
    paths, schemas = {}, {}
    for n in range(times):
        renamed = parts.replace('"#/components/schemas/', f'"#/components/schemas/C{n}')
        for field in ('"operationId": "', '"tags": ["'):
            renamed = renamed.replace(field, f"{field}c{n}_")
        own_paths, own_schemas = json.loads(renamed)
        paths |= {f"/c{n}{path}": item for path, item in own_paths.items()}
        schemas |= {f"C{n}{name}": schema for name, schema in own_schemas.items()}
    return source | {"paths": paths, "components": source["components"] | {"schemas": schemas}}


def report_generation(table, folder, peer, api, corpus):
    netbox = corpus / DOCUMENTS[0]
    loading, *own = in_turns(
        partial(rig.cost_of, *peer, netbox, api.url),
        *(partial(generation_cost, corpus / name) for name in DOCUMENTS),
        rounds=3,
    )
    for name, costs in zip(DOCUMENTS, own, strict=True):
        seconds = by_column(costs)[0], by_column(loading)[0]
        table.row(f"Generating {name} (s)", *seconds, 1, "FastMCP loads NetBox")
    text = netbox.read_text(encoding="utf-8")
    sizes = [save(folder / f"{times}.json", multiplied(text, times)) for times in (1, 10)]
    once, tenfold = map(generation_cost, sizes)
    table.growth("Generating ten times NetBox (s)", once[0], tenfold[0])
    table.growth("  its memory (MB)", once[1], tenfold[1])


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", type=click.Choice(["calls", "telemetry", "netbox", "generation"]))
def main(corpus, only):
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    installed = cached("fastmcp", PEER, lambda at, names: pip_install(at, *names.split()))
    peer = installed / "bin" / "python", Path(__file__).with_name("peer.py")
    table = Table()
    with tempfile.TemporaryDirectory() as scratch, rig.listening(*rig.PLAIN) as api:
        shared = table, Path(scratch), peer, api
        if only in (None, "calls"):
            report_calls(*shared)
        if only in (None, "telemetry"):
            report_telemetry(*shared)
        if only in (None, "netbox"):
            report_netbox(*shared, corpus / DOCUMENTS[0])
        if only in (None, "generation"):
            report_generation(*shared, corpus)
    raise SystemExit(table.missed)


if __name__ == "__main__":
    main()
