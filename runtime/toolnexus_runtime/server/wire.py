"""Read requests within limits, write JSON, and notice a client that has left."""

import asyncio
import json
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
import pydantic_core
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope

from ..capacity import slices
from ..capacity.memory import COPIES, RESERVATION, SMALL_BYTES, parsed_size
from ..capacity.offload import MAX_INLINE_WORK, offload
from ..capacity.timers import started_if_slow
from ..errors import Refusal
from ..exact import LONG_DECIMAL, ExactFloat, parse_float, parse_json, write_json
from ..http.parameters import JSON, essence

PRINCIPAL = "toolnexus.principal"
# The first value of each header, so that none has to be searched for.
HEADERS = "toolnexus.headers"
LOOP = "toolnexus.loop"

# A body up to this size needs no memory reserved, whatever it parses to.
_TINY_BYTES = 8 * 1024

# Of a Content-Length. So many are past any limit, and Python refuses to read thousands.
_MOST_DIGITS = 20

# Fewer levels than any parser refuses.
_SHALLOW = 100
_decode = msgspec.json.Decoder(float_hook=parse_float).decode

_JSON_TYPE = (b"content-type", b"application/json")

_finite_json = partial(pydantic_core.from_json, allow_inf_nan=False)
_encode = msgspec.json.Encoder(
    enc_hook=lambda value: msgspec.Raw(value.text) if isinstance(value, ExactFloat) else str(value)
).encode


class JsonResponse(Response):
    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return to_json(content)


class OkResponse(JsonResponse):
    """A 200 with a JSON body that is already encoded. It skips Starlette's work on headers."""

    status_code = 200
    background = None

    def __init__(self, body: bytes) -> None:
        self.body = body
        self.raw_headers = [(b"content-length", b"%d" % len(body)), _JSON_TYPE]


def to_json(content: object) -> bytes:
    try:
        return _encode(content)
    except UnicodeError:
        # Half a surrogate pair has no UTF-8, but JSON can escape it.
        return write_json(content, partial(json.dumps, default=str)).encode()


def to_long_json(content: object) -> bytes:
    """Like `to_json`, in slices, for a thread."""
    pieces = slices.pieces(content, lambda part: to_json(part).decode())
    return b"".join(map(str.encode, pieces))


async def parse_body(body: bytes, parse: Callable[[Any], Any]) -> Any:
    """Parse a body, in a thread if it is large. Raises `ValueError`, or `Refusal` for memory."""
    if len(body) <= _TINY_BYTES and body.count(b"[") + body.count(b"{") < _SHALLOW:
        # One quick pass for most requests. `parse` words the error if there is one.
        try:
            return _decode(body)
        except ValueError:
            pass
    if len(body) > _TINY_BYTES and (size := parsed_size(body)) > SMALL_BYTES:
        RESERVATION.get().take(size)

    def exactly(text: str) -> Any:
        # `parse` decides what is valid, but it rounds.
        value = parse(text)
        return parse_json(text) if LONG_DECIMAL.search(text) else value

    if len(body) <= MAX_INLINE_WORK:
        return exactly(body.decode())
    return await offload(len(body), lambda: slices.loads(body.decode(), exactly))


def prepare_scope(scope: Scope, loop: asyncio.AbstractEventLoop | None = None) -> None:
    """Add what several steps of a request would otherwise each look up."""
    scope[HEADERS], scope[LOOP] = dict(scope["headers"][::-1]), loop or asyncio.get_running_loop()


def header_values(scope: Scope, name: bytes) -> list[str]:
    return [value.decode("latin-1") for key, value in scope["headers"] if key == name]


def only_header(scope: Scope, name: bytes) -> str:
    """The header's value, which is empty if the request has none or several."""
    firsts: dict[bytes, bytes] = scope[HEADERS]
    if len(firsts) < len(scope["headers"]) and len(header_values(scope, name)) > 1:
        return ""
    return firsts.get(name, b"").decode("latin-1")


def first_header(scope: Scope, name: bytes) -> str | None:
    value: bytes | None = scope[HEADERS].get(name)
    return None if value is None else value.decode("latin-1")


async def read_body(scope: Scope, receive: Receive, limit: int) -> bytes:
    declared = scope[HEADERS].get(b"content-length", b"")
    announced = int(declared[:_MOST_DIGITS]) if declared.isdigit() else 0
    if announced > limit:
        raise too_large(limit)
    chunks, size, counted = [], 0, SMALL_BYTES
    while True:
        message = await receive()
        if message["type"] != "http.request":
            raise _client_left()
        chunks.append(chunk := message.get("body", b""))
        size += len(chunk)
        if size > limit:
            raise too_large(limit)
        if size > counted:
            # Reserve the whole announced size, so that no upload is refused near its end.
            whole = max(size, announced)
            try:
                RESERVATION.get().take((whole - counted) * COPIES)
            except Refusal:
                chunks.clear()
                if message.get("more_body"):
                    await _discard_if_closing(scope, receive, limit - size)
                raise
            counted = whole
        if not message.get("more_body"):
            return b"".join(chunks)


async def _discard_if_closing(scope: Scope, receive: Receive, most: int) -> None:
    """Read and drop the rest of a refused body, if the connection is about to close.

    A client that is still sending at that point gets a reset instead of the answer.
    """
    if (first_header(scope, b"connection") or "").lower() == "close":
        while most >= 0 and (message := await receive()).get("more_body"):
            most -= len(message.get("body", b""))


async def read_object(request: Request, limit: int, fields: dict[str, type]) -> dict[str, Any]:
    """The request's JSON object, which may have only `fields`. Null counts as absent."""
    body = await read_body(request.scope, request.receive, limit)
    if not body:
        return {}
    media_type = first_header(request.scope, b"content-type") or ""
    if media_type != JSON and essence(media_type) != JSON:
        raise Refusal("unsupported-media-type", "Send the body as application/json.")
    try:
        data = await parse_body(body, _finite_json)
    except ValueError as error:
        raise Refusal("bad-request", f"The body is not usable JSON: {error}.") from None
    if not isinstance(data, dict):
        raise Refusal("bad-request", "The body must be a JSON object.")
    for name, value in data.items():
        if name not in fields:
            message = f"The body takes {', '.join(fields)}, and has no field '{name[:64]}'."
            raise Refusal("bad-request", message)
        if value is not None and not isinstance(value, fields[name]):
            wanted = {dict: "an object", list: "a list", str: "a string", bool: "true or false"}
            raise Refusal("bad-request", f"'{name}' must be {wanted[fields[name]]}.")
    return {k: v for k, v in data.items() if v is not None} if None in data.values() else data


class DisconnectWatch:
    """A block that ends with a `Refusal` if the client hangs up. The body must have been read."""

    _has_fired = False
    _watcher: asyncio.Task[None] | None = None

    def __init__(self, scope: Scope, receive: Receive) -> None:
        self._receive = receive
        self._caller: Any = asyncio.current_task(scope[LOOP])
        self._due = started_if_slow(scope[LOOP])

    def __enter__(self) -> None:
        self._due.add(self)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._due.remove(self)
        if self._watcher:
            self._watcher.cancel()
            # Its traceback leads back here: a cycle, which would keep the whole request.
            self._watcher = None
        if kind is asyncio.CancelledError and self._has_fired and not self._caller.uncancel():
            raise _client_left() from None

    def start(self) -> None:
        self._watcher = asyncio.create_task(self._await_hang_up())

    async def _await_hang_up(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        self._has_fired = True
        self._caller.cancel()


def too_large(limit: int) -> Refusal:
    return Refusal("payload-too-large", f"The request is over {limit:,} bytes (max_request_bytes).")


def _client_left() -> Refusal:
    return Refusal("bad-request", "The client closed the connection.")
