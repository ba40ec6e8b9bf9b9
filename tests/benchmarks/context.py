"""How much of a model's context an API takes, and how well search finds its tools.

    python -m tests.benchmarks.context CORPUS RESTBENCH

CORPUS is a folder of OpenAPI documents. RESTBENCH holds spotify.json and spotify_oas.json.
Exits 1 if a target is missed.
"""

import copy
import gc
import json
import re
import statistics
import tempfile
import time
import tomllib
from itertools import cycle, islice
from pathlib import Path

import click

from toolnexus_gen import generate
from toolnexus_gen.cli.packages import load_registry
from toolnexus_runtime import Registry, ToolResult
from toolnexus_runtime.catalog import Catalog, CatalogOptions, present

BUDGET = CatalogOptions().schema_budget
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
# Document: the target for its listing, and FastMCP 4.2.10's.
LISTINGS = {
    "github-rest": (1_000_000, "7.0 MB; 1.05 MB without output schemas"),
    "netbox-api": (2_800_000, "2.84 MB without output schemas"),
}


class Report:
    def __init__(self):
        self.missed = False
        print(f"{'':58}{'measured':>11}  {'target':<17}FastMCP 4.2.10 (recorded, not run here)")

    def row(self, label, value, *, most=None, least=None, peer="", form=","):
        missed = (most is not None and value > most) or (least is not None and value < least)
        self.missed |= missed
        target = f"<= {most:,}" if most is not None else f">= {least}" if least else ""
        line = f"{label:58}{value:>11{form}}  {target:<17}{peer}{'  MISSED' * missed}"
        print(line.rstrip(), flush=True)


def generated(document, folder):
    output = folder / f"{document.stem.replace('-', '_')}_{len(list(folder.iterdir()))}_tools"
    generate(str(document), output=output)
    return load_registry([str(output)])


def documents(corpus):
    """Each file in the corpus, and the root document of each folder in it."""
    for entry in sorted(corpus.iterdir()):
        if entry.suffix in (".json", ".yaml", ".yml"):
            yield entry.stem, entry
        elif entry.is_dir():
            roots = [file for file in sorted(entry.rglob("*.*")) if is_root_document(file)]
            if roots:
                yield entry.name, roots[0]


def is_root_document(file):
    starts = (b"openapi:", b"swagger:")
    return file.is_file() and any(
        line.startswith(starts) for line in file.read_bytes().splitlines()
    )


def wire_size(value):
    return len(json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode())


def listing(registry, **options):
    return Catalog(registry, CatalogOptions(**options)).listing()


def timed(action, *arguments):
    start = time.process_time()
    result = action(*arguments)
    return result, (time.process_time() - start) * 1000


def report_listings(report, apis):
    for name, (target, peer) in LISTINGS.items():
        if name not in apis:
            raise click.ClickException(f"The corpus has no document named {name}.")
        tools, milliseconds = timed(listing, apis[name])
        label = f"tools/list of {name}, {len(apis[name]):,} tools (bytes)"
        report.row(label, wire_size({"tools": tools}), most=target, peer=peer)
        report.row("  time to build it (ms)", milliseconds, form=".0f")
    largest = max(wire_size({"tools": listing(api, search=True)}) for api in apis.values())
    report.row(f"Largest tools/list with --search, {len(apis)} APIs (bytes)", largest, most=4000)
    for schemas in ("declared", "portable"):
        sizes = [
            wire_size(tool["inputSchema"])
            for api in apis.values()
            for tool in listing(api, schemas=schemas)
        ]
        label = f"Largest of {len(sizes):,} listed schemas, {schemas} (bytes)"
        report.row(label, max(sizes), most=BUDGET, peer="545 KB" * (schemas == "declared"))


def report_result(report):
    body = json.dumps([{"id": n, "text": "x" * 180} for n in range(10_000)])
    shown = present(ToolResult(body), CatalogOptions().max_result_chars)
    size = len(shown.text) + sum(map(len, shown.notes))
    report.row("A 2 MB reply, as shown with its note (characters)", size, peer="4.4 MB")


def others(apis, count, without=()):
    """Tools of whole APIs, the largest first. A repeated name gets a number."""
    pool = [tool for api in sorted(apis, key=len, reverse=True) for tool in api]
    taken = set(without)
    for number, tool in enumerate(islice(cycle(pool), count)):
        if tool.name in taken:
            tool = copy.copy(tool)
            tool.name += f"_{number}"
        taken.add(tool.name)
        yield tool


def index_of(tools):
    return Catalog(Registry(tools), CatalogOptions(search=True)).own_tool("search_tools").index


def route(text):
    return re.sub(r"\{.*?\}", "{}", text.strip())


def recall(index, api, requests, limit):
    endpoints = {route(f"{tool.method} {tool.path}"): tool.name for tool in api}
    shares = []
    for query, solution in requests:
        needed = {endpoints[step] for step in set(map(route, solution)) & endpoints.keys()}
        found = {tool.name for tool in index.search(query, limit)}
        shares.append(len(needed & found) / len(needed))
    return statistics.mean(shares)


def report_other_apis(report, apis):
    for file in sorted(Path(__file__).with_name("requests").glob("*.toml")):
        sets = tomllib.loads(file.read_text(encoding="utf-8"))
        shares = {
            name: recall(index_of(apis[name]), apis[name], requests.items(), 5)
            for name, requests in sets.items()
            if name in apis
        }
        if shares:
            label = f"Recall@5 on our {file.stem} requests, mean of {len(shares)} APIs"
            report.row(label, statistics.mean(shares.values()), form=".3f")
        for name, share in shares.items():
            report.row(f"  {name}", share, form=".3f")


def report_search(report, apis, spotify, requests):
    alone = index_of(spotify)
    label = f"Recall@5 on RestBench Spotify, {len(requests)} requests"
    report.row(label, recall(alone, spotify, requests, 5), least=0.7, peer="0.604", form=".3f")
    report.row("Recall@10", recall(alone, spotify, requests, 10), peer="0.773", form=".3f")
    rest = [api for name, api in apis.items() if "spotify" not in name]
    mixed = index_of([*others(rest, 2000, spotify.names()), *spotify])
    report.row("Recall@5 among 2,000 other tools", recall(mixed, spotify, requests, 5), form=".3f")

    tools = [*others(rest, 5000 - len(spotify), spotify.names()), *spotify]
    large, milliseconds = timed(index_of, tools)
    report.row("Time to index 5,000 tools (ms)", milliseconds, form=".0f")
    gc.freeze()
    queries = [query for query, _ in requests]
    queries += [tool.description.partition("\n")[0] for tool in tools[::50]]
    times = [statistics.median(timed(large.search, q, 5)[1] for _ in range(3)) for q in queries]
    label = f"A search over them, median of {len(queries)} queries (ms)"
    report.row(label, statistics.median(times), most=10, form=".1f")
    report.row("  the 95th percentile (ms)", statistics.quantiles(times, n=20)[-1], form=".1f")
    report.row("  the slowest (ms)", max(times), form=".1f")


@click.command(help=__doc__)
@click.argument("corpus", type=FOLDER)
@click.argument("restbench", type=FOLDER)
def main(corpus, restbench):
    entries = json.loads((restbench / "spotify.json").read_text(encoding="utf-8"))
    requests = [(entry["query"], entry["solution"]) for entry in entries]
    with tempfile.TemporaryDirectory() as folder:
        apis = {name: generated(file, Path(folder)) for name, file in documents(corpus)}
        spotify = generated(restbench / "spotify_oas.json", Path(folder))
    gc.freeze()
    report = Report()
    report_listings(report, apis)
    report_result(report)
    report_search(report, apis, spotify, requests)
    report_other_apis(report, apis)
    raise SystemExit(report.missed)


if __name__ == "__main__":
    main()
