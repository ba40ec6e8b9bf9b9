"""Wrap each request to MCP or REST: reserve its memory, and end it at shutdown."""

from collections.abc import Awaitable

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..capacity.memory import RESERVATION, MemoryReservation
from ..errors import Refusal
from ..gateway.core import Core
from ..gateway.stopping import Interrupted, Interruptible, Stage, cut_short
from .problems import problem_of
from .wire import PRINCIPAL

# The scope's key for the request's memory reservation, which the SDK's own tasks need too.
RESERVATION_KEY = "toolnexus.reservation"
# Its key for a call's large arguments, which the SDK would parse and copy on the event loop.
LARGE_ARGUMENTS = "toolnexus.large_arguments"

_SLICE_BYTES = 256 * 1024


async def serve(core: Core, handler: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    has_started = False

    def send_answer(message: Message) -> Awaitable[None]:
        nonlocal has_started
        has_started = True
        is_long = len(message.get("body", b"")) > _SLICE_BYTES
        return _send_in_slices(send, message) if is_long else send(message)

    reservation = scope[RESERVATION_KEY] = MemoryReservation(
        core.bytes_in_flight, scope[PRINCIPAL].name
    )
    token = RESERVATION.set(reservation)
    try:
        with reservation, Interruptible(core.stopping, Stage.REQUESTS):
            await handler(scope, receive, send_answer)
    except Refusal as refusal:
        if not has_started:
            await problem_of(refusal)(scope, receive, send)
    except Interrupted:
        if not has_started:
            await problem_of(cut_short(reservation.may_have_written))(scope, receive, send)
    finally:
        RESERVATION.reset(token)


async def _send_in_slices(send: Send, message: Message) -> None:
    """A body sent whole would stay in the server's buffer after its memory was released."""
    body = message["body"]
    for at in range(0, len(body), _SLICE_BYTES):
        await send({**message, "body": body[at : at + _SLICE_BYTES], "more_body": True})
    await send({**message, "body": b""})
