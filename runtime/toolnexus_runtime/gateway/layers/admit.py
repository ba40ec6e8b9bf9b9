"""Give the call one of the limited slots for calls in flight, or refuse it at once."""

import asyncio
import time
from collections.abc import Callable
from contextlib import ExitStack

from ...capacity.memory import RESERVATION
from ...errors import Refusal
from ..admission import Slot
from ..call import Call, Handler
from ..core import CorePart
from ..limits import Limits
from ..outcome import Outcome

_POLL_SECONDS = 0.02


class Admit(CorePart):
    async def __call__(self, call: Call, next: Handler) -> Outcome:
        if call.origin.is_inner:
            return await self._inner(call, next)
        call.slot = call.slot or Slot(self._core.admission, call.principal.name)
        with call.slot:
            return await next(call)

    async def _inner(self, call: Call, next: Handler) -> Outcome:
        """An outer call only waits for its inner ones, so one of them at a time uses its slot."""
        assert call.origin.parent is not None and call.origin.parent.slot is not None
        outer = call.origin.parent.slot

        def enter() -> None:
            own = Slot(self._core.admission, call.principal.name)
            call.slot = own if outer.is_lent else stack.enter_context(outer.lend())
            stack.enter_context(call.slot)

        with ExitStack() as stack:
            await when_free(call, enter, self._core.limits)
            reservation = stack.enter_context(RESERVATION.get().inner())
            stack.callback(RESERVATION.reset, RESERVATION.set(reservation))
            return await next(call)


async def when_free(call: Call, take: Callable[[], None], limits: Limits) -> None:
    """Call `take`, which raises `Refusal` while there is no room. Only some origins try again."""
    give_up = time.monotonic() + limits.script_seconds
    while True:
        try:
            return take()
        except Refusal:
            if not call.origin.waits_for_a_slot or time.monotonic() > give_up:
                raise
        await asyncio.sleep(_POLL_SECONDS)
