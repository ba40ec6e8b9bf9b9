"""What has been spent of each budget, over a sliding window, in the store."""

import math
import time
from collections.abc import Sequence
from functools import partial

from ..errors import Refusal
from ..storage.store import Store, Transaction
from ..storage.sweeping import sweep
from .call import Call, Charge, new_id

# Sums of decimals are compared at this many places, so that 0.1 and 0.2 fit a limit of 0.3.
_PLACES = 6


class Budgets:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def spend(self, call: Call) -> list[str]:
        """Spend all of a call's charges or none, and return the receipts. Raises `Refusal`."""
        receipts = {charge.account: new_id("spent") for charge in call.verdict.charges}

        def work(transaction: Transaction) -> None:
            now = time.time()
            for charge in call.verdict.charges:
                _refuse_excess(transaction, charge, now, call)
            for charge in {charge.account: charge for charge in call.verdict.charges}.values():
                transaction.execute(
                    "INSERT INTO toolnexus_spending VALUES (?, ?, ?, ?)",
                    *(
                        receipts[charge.account],
                        charge.account,
                        charge.amount,
                        now + charge.seconds,
                    ),
                )

        ids = list(receipts.values())
        await self._store.transact(work, lock="budgets", undo=partial(_delete, ids))
        return ids

    async def give_back(self, receipts: Sequence[str]) -> None:
        await self._store.insist(partial(_delete, receipts))

    async def left(self, charge: Charge) -> float:
        spent = await self._store.read(partial(_spent, charge=charge, now=time.time()))
        return max(0, round(charge.limit - spent, _PLACES))

    async def sweep(self) -> None:
        await sweep(self._store, "toolnexus_spending", time.time())


def _spent(transaction: Transaction, charge: Charge, now: float) -> float:
    reply = transaction.execute(
        "SELECT sum(amount) FROM toolnexus_spending WHERE account = ? AND deadline > ?",
        *(charge.account, now),
    )
    return reply.rows[0][0] or 0


def _refuse_excess(transaction: Transaction, charge: Charge, now: float, call: Call) -> None:
    left = round(charge.limit - _spent(transaction, charge, now), _PLACES)
    excess = round(charge.amount - left, _PLACES)
    if excess <= 0:
        return
    freed_at = transaction.execute(
        """SELECT min(deadline) FROM (
            SELECT deadline, sum(amount) OVER (ORDER BY deadline) AS freed
            FROM toolnexus_spending WHERE account = ? AND deadline > ?) AS so_far
        WHERE freed >= ?""",
        *(charge.account, now, excess - 10**-_PLACES),
    ).rows[0][0]
    wait = math.ceil(charge.seconds if freed_at is None else freed_at - now)
    advice = "It is more than the whole budget, so waiting will not help"
    if freed_at is not None:
        advice = f"It will fit in {wait:,} s. Tell the user, and do not repeat it before then"
    message = (
        f"The call was not run: the budget is {charge.label}, {max(0, left):.15g} is left, and it "
        f"needs {charge.amount:.15g}. {advice}. {charge.message or ''}"
    )
    rule = f"budget: {charge.label}"
    raise Refusal("budget-exceeded", message.strip(), tool=call.tool, rule=rule, retry_after=wait)


def _delete(receipts: Sequence[str], transaction: Transaction) -> None:
    for receipt in receipts:
        transaction.execute("DELETE FROM toolnexus_spending WHERE id = ?", receipt)
