"""Loopback servers that misbehave below the level of HTTP, and a forward proxy."""

import asyncio
import socket
import struct
from contextlib import asynccontextmanager, contextmanager, suppress


class Peer:
    """One accepted connection, whose first request has been read."""

    def __init__(self, server, reader, writer):
        self.server, self.reader, self.writer = server, reader, writer
        self.head = ""

    async def read_request(self):
        self.head = (await self.reader.readuntil(b"\r\n\r\n")).decode()
        length = self.head.lower().partition("content-length:")[2].partition("\r\n")[0]
        await self.reader.readexactly(int(length or 0))
        self.server.heads.append(self.head)
        self.server.arrivals.put_nowait(self)

    async def send(self, data):
        self.writer.write(data)
        await self.writer.drain()

    async def begin(self, *headers, status=200):
        """Send a response's head. Without a length, its body lasts until the connection ends."""
        await self.send("\r\n".join([f"HTTP/1.1 {status} X", *headers, "", ""]).encode())

    async def hang(self):
        """Say nothing more until the client goes away."""
        await self.reader.read()

    async def reset(self):
        at_once = struct.pack("ii", 1, 0)
        self.writer.get_extra_info("socket").setsockopt(
            socket.SOL_SOCKET, socket.SO_LINGER, at_once
        )
        self.writer.transport.abort()


class ScriptedServer:
    def __init__(self, script, greeting):
        self.script = script
        self.greeting = greeting
        self.socket = socket.socket()
        self.socket.bind(("127.0.0.1", 0))
        self.host = f"127.0.0.1:{self.socket.getsockname()[1]}"
        self.url = f"http://{self.host}"
        self.listener = None
        self.heads = []
        self.arrivals = asyncio.Queue()
        self.departures = asyncio.Queue()
        self.tasks = set()

    async def serve(self, reader, writer):
        self.tasks.add(asyncio.current_task())
        peer = Peer(self, reader, writer)
        with suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            await peer.send(self.greeting)
            await peer.read_request()
            await self.script(peer)
        writer.close()
        self.departures.put_nowait(peer)

    def stop_listening(self):
        """Refuse new connections, but keep the port."""
        self.listener.close()
        self.socket.shutdown(socket.SHUT_RD)


@asynccontextmanager
async def scripted(script, greeting=b""):
    """Run `await script(peer)` for each connection."""
    server = ScriptedServer(script, greeting)
    server.listener = await asyncio.start_server(
        server.serve, sock=server.socket.dup(), backlog=512
    )
    try:
        yield server
    finally:
        server.listener.close()
        server.socket.close()
        for task in server.tasks:
            task.cancel()
        await asyncio.gather(*server.tasks)


def forward_proxy(upstream):
    """A script that relays plain requests and tunnels to `upstream`, and to nothing else."""

    async def copy(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)

    async def script(peer):
        reader, writer = await asyncio.open_connection(*upstream.host.split(":"))
        if peer.head.startswith("CONNECT "):
            await peer.begin()
        else:
            writer.write(peer.head.replace(upstream.url, "", 1).encode())
        try:
            await asyncio.gather(copy(reader, peer.writer), copy(peer.reader, writer))
        finally:
            writer.close()

    return script


@contextmanager
def closed_port():
    """The address of a port that this process holds, and on which nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


@contextmanager
def unanswered_port():
    """The address of a port whose backlog is full, so that connecting to it never ends."""
    with socket.create_server(("127.0.0.1", 0), backlog=0) as listener:
        address = listener.getsockname()
        with socket.create_connection(address):
            yield f"127.0.0.1:{address[1]}"
