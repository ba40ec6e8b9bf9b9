"""uvicorn's quickest HTTP protocol, mended for clients that offer HTTP/2 in the clear."""

import re

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_UPGRADE_OFFER = re.compile(rb"\A((?:[^\r\n]+\r\n)+?)upgrade: *h2c\r\n", re.IGNORECASE)


class HttpProtocol(HttpToolsProtocol):
    """Java's HTTP client offers h2c with each request, and the parser then drops the body."""

    _is_between_requests = True

    def data_received(self, data: bytes) -> None:
        if self._is_between_requests and b"h2c" in data:
            data = _UPGRADE_OFFER.sub(rb"\1", data)
        super().data_received(data)

    def on_message_begin(self) -> None:
        self._is_between_requests = False
        super().on_message_begin()

    def on_message_complete(self) -> None:
        self._is_between_requests = True
        super().on_message_complete()
