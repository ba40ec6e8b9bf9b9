"""Spend the call's budgets before it runs, and refund them if it certainly did nothing."""

from collections.abc import Awaitable

from ...errors import Refusal
from ..call import Call, Handler
from ..core import CorePart
from ..outcome import Done, Outcome


class SpendBudgets(CorePart):
    def __call__(self, call: Call, next: Handler) -> Awaitable[Outcome]:
        # A paused script paid when it started.
        if not call.verdict.charges or call.origin.resumption:
            return next(call)
        return self._spend(call, next)

    async def _spend(self, call: Call, next: Handler) -> Outcome:
        receipts = await self._core.budgets.spend(call)
        try:
            outcome = await next(call)
        except Refusal:
            await self._core.budgets.give_back(receipts)
            raise
        if isinstance(outcome, Done) and (outcome.result.declined or not outcome.result.sent):
            await self._core.budgets.give_back(receipts)
        return outcome
