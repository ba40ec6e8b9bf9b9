"""One caller's work holds up no other's."""

import asyncio
import itertools
import os
import time

from tests.benchmarks.stress.stage import (
    OTHER,
    STORES,
    WAIT_LIMIT_MS,
    Figure,
    encoded,
    p99_ms,
    unexpected,
)
from tests.support.documents import NUMBER, TEXT, document, fields, operation, parameter, ref
from tests.support.serving import MODERN, REVIEWER, mcp_request

LARGE_REPLY = {"size": 15_000_000}
INVALID = "tool-args-invalid"
VERBS = ("list", "create", "update", "archive", "send")
NOUNS = ("user", "group", "team", "drive", "site", "mail", "event", "order", "invoice", "task")


async def nested_unions(stage):
    """A small argument for a recursive union of 13 kinds, six levels deep."""
    kinds, children = [f"kind{n}" for n in range(12)], {"type": "array", "items": ref("Node")}
    branches = [fields("type", type={"const": kind}, content=children) for kind in kinds]
    branches.append(fields("type", "text", type={"const": "text"}, text=TEXT, size=NUMBER))
    unions = ("oneOf", "anyOf")
    for union in unions:
        paths = {"/work": {"post": operation("publish", body=fields(page=ref("Node")))}}
        source = document(paths, "3.1.0", components={"schemas": {"Node": {union: branches}}})
        server = await stage.serve(stage.package(union.lower(), source))
        megabytes = server.peak_megabytes()
        for name, leaf, kind in (
            ("valid", {"text": "a", "size": 1}, "ok"),
            ("to be repaired", {"text": "a", "size": "2"}, "ok"),
            ("invalid", {"text": []}, INVALID),
        ):
            page = {"type": "text", **leaf}
            for level in kinds[:6]:
                page = {"type": level, "content": [page]}
            before = server.cpu_seconds()
            answer = await server.call("publish", {"page": page})
            assert answer.kind == kind, answer
            yield Figure(f"{union}, {name}: CPU ms", (server.cpu_seconds() - before) * 1000, 1000)
        yield Figure(f"{union}: bytes of the error", answer.size, 4000)
        yield Figure(f"{union}: MB of growth", server.peak_megabytes() - megabytes, 50)


async def heavy_calls(stage):
    """Small calls beside the largest calls that the limits allow."""
    server = await stage.serve("--select", "--scripts")
    beside, call = server.wait_beside, server.call
    # The API makes each body once, and would keep the small calls waiting while it did.
    pages = ({"size": 1_000_000, "page": page} for page in range(1, 16))
    for query in (LARGE_REPLY, {"size": 10_000_000}, *pages):
        async with stage.session.get(f"{stage.api}/items", params=query) as response:
            await response.read()

    yield await beside("a 15 MB reply", call("read", LARGE_REPLY))
    yield await beside("a 15 MB reply over MCP", server.mcp("read", LARGE_REPLY, MODERN))
    yield await beside("a 15 MB file over MCP", server.mcp("download", LARGE_REPLY))
    filters = " || ".join(f"contains(name, 'x{n}')" for n in range(10))
    for name, select in (
        ("a select that sorts", "sort_by(items[?contains(name, '1')], &name)[].{n: name}"),
        ("a select of ten filters", f"items[?{filters}].id"),
    ):
        yield await beside(f"15 MB with {name}", call("read", encoded(LARGE_REPLY, select=select)))
    stored = f"/results/{(await call('read', LARGE_REPLY)).body['result_id']}"
    yield await beside("a select on 15 MB stored", server.request(f"{stored}?select=items[].id"))
    pages = encoded({"size": 1_000_000, "pages": 15}, max_pages=15)
    yield await beside("15 pages of 1 MB", call("list_items", pages))

    rows = encoded({"rows": [{"id": n, "price": 1.5, "name": "n"} for n in range(180_000)]})
    yield await beside("8 MB of text", call("write", encoded({"text": "x" * 8_000_000})))
    yield await beside("8 MB of rows", call("write", rows))
    yield await beside("8 MB of rows to repair", call("write", rows.replace(b"1.5", b'"2"')))
    wrong = rows.replace(b"1.5", b"[0]")
    yield await beside("8 MB of invalid rows", call("write", wrong), INVALID)
    yield await beside("8 MB of rows with a key", call("write", rows, key="large"))
    # A rule that cannot be evaluated asks or refuses.
    judged = ("ok", "pending", "policy-denied")
    yield await beside("8 MB of rows under a rule", call("check", rows), *judged)
    yield await beside("8 MB of rows being parked", call("delete", rows), "pending")
    yield await beside("8 MB of rows being approved", server.approve(await server.park(rows)))
    yield await beside("a slow pattern", call("write", {"title": "a" * 5000 + "!"}), INVALID)
    labels = {"labels": ["a" * 40 + "!"] * 500}
    yield await beside("a slow look-ahead on 500 values", call("write", labels), "ok", INVALID)

    for name, code, kind in (
        ("that never ends", "while True:\n    pass", "script-failed"),
        ("that reads 10 MB", "len((await call('read', {'size': 10_000_000}))['items'])", "ok"),
        ("of 500 calls", "for n in range(500):\n    await call('read', {})", "ok"),
    ):
        yield await beside(f"a script {name}", call("run_script", {"code": code}), kind)


async def large_catalog(stage):
    """Small calls beside the first search, listing or misspelt name among 10,000 tools."""
    paths = {}
    for number, (verb, one, other) in zip(
        range(10_000), itertools.cycle(itertools.product(VERBS, NOUNS, NOUNS))
    ):
        body = fields(**{f"{noun}_id": TEXT for noun in NOUNS})
        about = {"summary": f"{verb} the {other} of a {one}", "tags": [f"part{number // 100}"]}
        write = operation(f"{verb}_{one}_{other}_{number}", parameter("q"), body=body, **about)
        paths[f"/{one}{number}/{other}"] = {"post": write}
    package = stage.package("large", document(paths))

    server = await stage.serve(package, "--search")
    words = " ".join(f"user{n} mail" for n in range(14_000))
    for name, tool, arguments, *kinds in (
        ("the first search", "search_tools", {"query": "create user mail"}),
        ("a search for 200 KB of words", "search_tools", {"query": words}, "ok", INVALID),
        (
            "a misspelt name in call_tool",
            "call_tool",
            {"name": "creat_user_mail"},
            "tool-not-found",
        ),
    ):
        yield await server.wait_beside(name, server.mcp(tool, arguments), *kinds)

    server = await stage.serve(package)
    listing = server.request("/mcp", *mcp_request("tools/list"))
    yield await server.wait_beside("the first tools/list", listing)
    for path in ("/tools", "/tools?shape=openai", "/tools?shape=gemini"):
        yield await server.wait_beside(f"the first GET {path}", server.request(path))
    misspelt = server.call("send_order_invoise_77")
    yield await server.wait_beside("a misspelt name", misspelt, "tool-not-found")


async def large_listing(stage):
    """A reviewer lists 100 pending calls with 1 MB of arguments each."""
    server = await stage.serve()
    arguments = encoded({"text": os.urandom(500_000).hex()})
    for _ in range(100):
        await server.park(arguments)
    for path in ("/approvals", "/approvals?view=summary"):
        answer, probes = await server.beside(server.request(path, token=REVIEWER))
        assert answer.kind == "ok", answer
        yield Figure(f"GET {path}: MB", answer.size / 1e6, 5)
        yield Figure(f"Beside GET {path}: p99 ms", p99_ms(probes), WAIT_LIMIT_MS)


async def waiters(stage):
    """600 callers wait for decisions on calls of 1 MB: more than one caller may have in flight."""
    for store in STORES:
        server = await stage.serve("--store", stage.database(store).location)
        async for figure in _waiting(stage, server):
            yield figure._replace(label=f"{store}: {figure.label}")


async def _waiting(stage, server):
    arguments = encoded({"text": os.urandom(500_000).hex()})
    ids = [await server.park(arguments) for _ in range(20)]
    resumes = []
    for approval_id in ids * 30:
        resume = server.request(f"/approvals/{approval_id}/resume", {"wait_seconds": 50})
        resumes.append(asyncio.ensure_future(resume))
        await asyncio.sleep(0.005)
    await asyncio.sleep(2)

    cpu, started = server.cpu_seconds(), time.monotonic()
    await asyncio.sleep(3)
    share = (server.cpu_seconds() - cpu) / (time.monotonic() - started)
    yield Figure("percent of a core while they wait", share * 100, 5)
    yield unexpected("their caller's own call is refused", [await server.call("read")], "ok")
    keys = map(str, itertools.count())
    _, probes = await server.beside(
        asyncio.sleep(2), lambda: server.call("write", key=next(keys), token=OTHER)
    )
    yield Figure("a call with a key beside them, p99 ms", p99_ms(probes), WAIT_LIMIT_MS)
    for approval_id in ids:
        await server.approve(approval_id)
    yield unexpected("waiters that miss the result", await asyncio.gather(*resumes), "ok")
    yield Figure("peak MB", server.peak_megabytes(), 1000)
