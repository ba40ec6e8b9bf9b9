"""Two minimal ASGI apps: `plain.py SOCKET_FD` is the API, and with `API_URL` first, a bare proxy."""

import json
import socket
import sys
from functools import cache

import aiohttp
import uvicorn


@cache
def filler(size):
    rows = [{"id": n, "name": f"Crate {n}", "note": "x" * 56} for n in range(size // 100)]
    return json.dumps(rows)


async def answer(send, body):
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})


async def api(scope, receive, send):
    """GET /crates/KEY?size=N gives the key back, in about N bytes of JSON."""
    key, size = scope["path"].rpartition("/")[2], int(scope["query_string"].partition(b"=")[2])
    await answer(send, f'{{"key": "{key}", "rows": {filler(size)}}}'.encode())


@cache
def session():
    return aiohttp.ClientSession(sys.argv[1])


async def proxy(scope, receive, send):
    """One tool call with no checks at all: the least that any Python server could do."""
    call = json.loads((await receive())["body"])
    path = "/crates/{key}?size={size}".format(**call["params"]["arguments"])
    async with session().get(path) as reply:
        result = {
            "content": [{"type": "text", "text": await reply.text("utf-8")}],
            "isError": False,
        }
    await answer(send, json.dumps({"jsonrpc": "2.0", "id": call["id"], "result": result}).encode())


if __name__ == "__main__":
    app = proxy if len(sys.argv) > 2 else api
    options = {"log_level": "warning", "access_log": False, "timeout_keep_alive": 600}
    config = uvicorn.Config(app, lifespan="off", **options)
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[-1]))])
