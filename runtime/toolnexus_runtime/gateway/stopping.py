"""The end of a server's grace period: nothing more starts, and what still runs is interrupted."""

import asyncio
from enum import IntEnum
from typing import Any

from msgspec import Struct

from ..errors import Refusal

SHUTTING_DOWN = "shutting-down"
OUTCOME_UNKNOWN = (
    "The server stopped while the call ran, so the outcome is unknown: the API may have carried "
    "out the request. Check before you repeat it."
)


# Between two stages, for what was interrupted to record how it ended and to answer.
STAGE_SECONDS = 0.25


class Stage(IntEnum):
    """The order in which work is interrupted.

    From the inside out, so that what waits for a tool first learns how that ended.
    """

    TOOLS = 0
    SCRIPTS = 1
    REQUESTS = 2


class Interrupted(Exception):
    """The server's grace period ended during this work.

    `sent` is false when it is certain that nothing has left.
    """

    def __init__(self, sent: bool) -> None:
        self.sent = sent


def cut_short(may_have_written: bool) -> Refusal:
    """Return the refusal for an interrupted request, by whether it had started a write."""
    if may_have_written:
        return Refusal("outcome-unknown", OUTCOME_UNKNOWN, outcome_unknown=True)
    message = "The server is stopping, and no write was sent for this call. Try again shortly."
    return Refusal(SHUTTING_DOWN, message, outcome_unknown=False)


class Stopping:
    def __init__(self) -> None:
        self.is_overdue = False
        self.running: set[Interruptible] = set()
        # Set by a server that has one loop. To find it costs Python 3.11 a system call each time.
        self.loop: asyncio.AbstractEventLoop | None = None

    def begin(self, grace_seconds: float) -> None:
        for stage in Stage:
            delay = grace_seconds + stage * STAGE_SECONDS
            asyncio.get_running_loop().call_later(delay, self.interrupt, stage)

    def interrupt(self, stage: Stage) -> None:
        self.is_overdue = True
        for one in list(self.running):
            if one.stage <= stage and not one.is_interrupted:
                one.is_interrupted = True
                one.task.cancel()


class Interruptible(Struct, eq=False):
    """A block that ends with `Interrupted` when its stage comes."""

    _stopping: Stopping
    stage: Stage
    is_interrupted: bool = False
    task: Any = None

    def __enter__(self) -> None:
        self.task = asyncio.current_task(self._stopping.loop)
        self._stopping.running.add(self)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._stopping.running.remove(self)
        if self.is_interrupted and not self.task.uncancel() and kind is asyncio.CancelledError:
            # An HTTP tool notes on the cancellation whether its request had a connection yet.
            raise Interrupted(getattr(error, "sent", True)) from None
