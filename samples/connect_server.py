"""Our side of a connection from a remote host, in one file.

`python samples/connect_server.py` replays such a host, approval included, with no network.
`--serve` runs the public app from AA_PUBLIC_HOST, AA_AGENT_TOKEN and AA_REVIEWER_TOKEN.
"""

import argparse
import asyncio
import os
import secrets
import tempfile
from pathlib import Path

import httpx2
import uvicorn
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp_types import CallToolResult, TextContent

from toolnexus_runtime import Effects, Registry, define_tool
from toolnexus_runtime.server import App, hosted, public_app
from toolnexus_runtime.server.protocol import HttpProtocol

VARIABLES = ("AA_PUBLIC_HOST", "AA_AGENT_TOKEN", "AA_REVIEWER_TOKEN")

orders = {"A-1": "paid", "A-2": "paid"}


@define_tool(effects=Effects(read_only=True))
def list_orders() -> dict[str, str]:
    """Show each order's status."""
    return orders


@define_tool(confirm=True, effects=Effects(destructive=True))
def refund_order(order_id: str) -> str:
    """Refund an order."""
    if orders.get(order_id) != "paid":
        raise LookupError(f"{order_id} is not a paid order")
    orders[order_id] = "refunded"
    return f"{order_id} was refunded."


# With a generated package, this is `from my_api_tools import registry`.
registry = Registry([list_orders, refund_order])


def text_of(result: CallToolResult) -> str:
    return next(block.text for block in result.content if isinstance(block, TextContent))


def visitor(app: App, host: str, token: str) -> httpx2.AsyncClient:
    """A client that reaches the app in this process, as if over the internet."""
    return httpx2.AsyncClient(
        transport=httpx2.ASGITransport(app),
        base_url=f"https://{host}",
        headers={"Authorization": f"Bearer {token}"},
    )


async def replay(store: Path) -> None:
    host, agent_token, reviewer_token = "tools.example.com", *(secrets.token_hex() for _ in "ab")
    app = public_app(registry, host, agent_token, reviewer_token, approvals=store, audit=None)
    async with (
        app.lifespan(),
        visitor(app, host, agent_token) as agent,
        visitor(app, host, reviewer_token) as reviewer,
        Client(streamable_http_client(f"https://{host}/mcp", http_client=agent)) as mcp,
    ):
        print("The host sees:", ", ".join(tool.name for tool in (await mcp.list_tools()).tools))
        print("With `hosted` it would see:", ", ".join(hosted(registry).names()))
        for what, header in ("A wrong token", "Authorization"), ("Another Host", "Host"):
            refused = await agent.get("/tools", headers={header: "wrong"})
            print(f"{what} gets {refused.status_code}.")
        print("Orders:", text_of(await mcp.call_tool("list_orders")))
        await replay_approval(mcp, agent, reviewer)
        print("Orders:", text_of(await mcp.call_tool("list_orders")))


async def replay_approval(
    mcp: Client, agent: httpx2.AsyncClient, reviewer: httpx2.AsyncClient
) -> None:
    arguments = {"order_id": "A-1"}
    parked = await mcp.call_tool("refund_order", arguments)
    print("\n1. The host asks for a refund:", text_of(parked))
    meta = parked.meta or {}
    decide = f"/approvals/{meta['agent-adapter/approval_id']}/decide"
    own = await agent.post(decide, json={"approved": True})
    decided = await reviewer.post(decide, json={"approved": True})
    print(f"2. The host cannot approve it ({own.status_code}). A reviewer does:", end=" ")
    print(decided.status_code, decided.json()["status"])
    keys = {key: meta[key] for key in ("agent-adapter/run_id", "agent-adapter/call_id")}
    ran = await mcp.call_tool("refund_order", arguments, meta=keys)  # type: ignore[arg-type]
    print("3. The host calls again with the _meta keys:", text_of(ran))
    retried = await mcp.call_tool("refund_order", arguments)
    print("4. A retry without them runs nothing:", text_of(retried), end="\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--serve", action="store_true", help="run the public app")
    parser.add_argument("--host", default="0.0.0.0", help="the address to bind, behind TLS")
    parser.add_argument("--port", type=int, default=8000)
    options = parser.parse_args()
    if not options.serve:
        with tempfile.TemporaryDirectory() as folder:
            return asyncio.run(replay(Path(folder, "approvals.sqlite3")))
    if missing := [name for name in VARIABLES if not os.environ.get(name)]:
        parser.exit(1, f"Set {' and '.join(missing)}.\n")
    try:
        app = public_app(registry, *(os.environ[name] for name in VARIABLES))
    except ValueError as error:
        parser.exit(1, f"{error}\n")
    uvicorn.run(app, host=options.host, port=options.port, http=HttpProtocol, access_log=False)


if __name__ == "__main__":
    main()
