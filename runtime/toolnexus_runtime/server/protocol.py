"""uvicorn's quickest HTTP protocol, with a mend for Java's client and one write for a response."""

import asyncio
import re
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_UPGRADE_OFFER = re.compile(rb"\A((?:[^\r\n]+\r\n)+?)upgrade: *h2c\r\n", re.IGNORECASE)


class _JoiningTransport:
    """Holds a response's head back for its body. Each write costs a twentieth of a whole call."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._head = b""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if not self._head and data.startswith(b"HTTP/1.1 200"):
            self._head = data
            asyncio.get_running_loop().call_soon(self._flush)
        else:
            data, self._head = self._head + data, b""
            self._transport.write(data)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        if self._head and not self._transport.is_closing():
            self.write(b"")


class HttpProtocol(HttpToolsProtocol):
    _is_between_requests = True

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.transport = cast(asyncio.Transport, _JoiningTransport(transport))

    def data_received(self, data: bytes) -> None:
        # Java's HTTP client offers h2c with each request, and the parser would drop the body.
        if self._is_between_requests and b"h2c" in data:
            data = _UPGRADE_OFFER.sub(rb"\1", data)
        super().data_received(data)

    def on_message_begin(self) -> None:
        self._is_between_requests = False
        super().on_message_begin()

    def on_message_complete(self) -> None:
        self._is_between_requests = True
        super().on_message_complete()
