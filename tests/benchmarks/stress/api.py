"""The API behind `tools.py`: `api.py SOCKET_FD`. It is as large and as slow as it is asked to be."""

import asyncio
import json
import socket
import sys
from collections import Counter
from contextlib import suppress
from functools import cache

from aiohttp import web

CHUNK = 256 * 1024

routes = web.RouteTableDef()
arrivals = Counter()


@cache
def filler(size, page):
    count = size // 147
    ids = range((page - 1) * count, page * count)
    return json.dumps(
        [{"id": n, "name": f"Item {n}", "note": "A line.\n" * 11} for n in ids]
    ).encode()


@routes.get("/{kind:items|file}")
async def read(request):
    """About `size` bytes, which give `key` back. With `pages`, each page links to the next."""
    query, page = request.query, int(request.query.get("page", 1))
    head = json.dumps({"key": query.get("key")})[:-1].encode() + b', "items": '
    items = memoryview(filler(int(query.get("size", 0)), page))
    response = web.StreamResponse()
    response.content_type = "application/pdf" if request.path == "/file" else "application/json"
    response.content_length = len(head) + len(items) + 1
    if page < int(query.get("pages", 1)):
        response.headers["Link"] = f'<{request.rel_url.update_query(page=page + 1)}>; rel="next"'
    with suppress(ConnectionError):
        await response.prepare(request)
        for part in (head, *(items[at : at + CHUNK] for at in range(0, len(items), CHUNK)), b"}"):
            await response.write(part)
    return response


@routes.route("*", "/work")
async def work(request):
    """Counts the request under its `key`, and answers after `seconds`."""
    key = request.query.get("key", "")
    arrivals[key] += 1
    await request.release()
    await asyncio.sleep(float(request.query.get("seconds", 0)))
    return web.json_response({"key": key})


@routes.get("/arrivals")
async def count(request):
    return web.json_response(arrivals[request.query["key"]])


if __name__ == "__main__":
    app = web.Application()
    app.add_routes(routes)
    listener = socket.socket(fileno=int(sys.argv[-1]))
    web.run_app(app, sock=listener, print=None, handler_cancellation=True, backlog=4096)
