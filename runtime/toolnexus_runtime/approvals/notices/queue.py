"""The notices in the store: the queue, each address's lease, and the delivery status."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from ...storage.lease import Lease
from ...storage.store import Store, Transaction
from ...text import timestamp
from ..record import Approval
from ..rows import marks
from .addresses import Address
from .message import Notice

MOST_WAITING = 1000
# More notices than this, waiting or within a minute, are a flood.
MOST_SINGLE = 20

_FLOOD_SECONDS = 60
_MOST_IN_A_DIGEST = 200
# A notice of a call that has been decided would send its reader to nothing.
_IS_PENDING = """EXISTS (SELECT 1 FROM toolnexus_approvals a
    WHERE a.id = toolnexus_notices.approval AND a.status = 'pending')"""
_WAITING = f"""FROM toolnexus_notices
    WHERE address = ? AND sent_at IS NULL AND deadline > ? AND {_IS_PENDING}"""


class Batch(NamedTuple):
    """What goes out next. `failures` counts the address's since it last took a message."""

    notices: list[Notice]
    omitted: int
    is_flood: bool
    failures: int


class Attempt(NamedTuple):
    """One try at delivering a notice. `pause` is how long the address is then left alone."""

    batch: Batch
    error: str | None
    pause: float
    is_final: bool = False


class NoticeQueue:
    """The notices that wait in the store to be sent. With no `addresses`, it queues nothing."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.addresses: Sequence[Address] = ()

    def add(self, transaction: Transaction, approval: Approval) -> None:
        # In one order on every server, so that two transactions cannot wait for each other.
        for digest, label, _ in sorted(self.addresses, key=lambda address: address.digest):
            reply = transaction.execute(
                f"""INSERT INTO toolnexus_notices
                    (id, approval, address, label, caller, tool, created_at, deadline)
                SELECT ?, ?, ?, ?, ?, ?, ?, ? WHERE ? > (SELECT count(*) {_WAITING})""",
                *(f"{approval.id}/{digest}", approval.id, digest, label),
                *(approval.caller.name, approval.tool, approval.created_at, approval.deadline),
                *(MOST_WAITING, digest, approval.created_at),
            )
            if not reply.changed:
                transaction.execute(
                    """INSERT INTO toolnexus_addresses (id, omitted) VALUES (?, 1)
                    ON CONFLICT (id) DO UPDATE SET omitted = toolnexus_addresses.omitted + 1""",
                    digest,
                )

    def remove(self, transaction: Transaction, approval_id: str) -> None:
        transaction.execute("DELETE FROM toolnexus_notices WHERE approval = ?", approval_id)

    async def due_at(self, address: Address) -> float | None:
        """When the address may next be sent to, or None if nothing waits for it."""
        reply = await self.store.execute(
            f"""SELECT coalesce((SELECT deadline FROM toolnexus_addresses WHERE id = ?), 0)
            {_WAITING} LIMIT 1""",
            *(address.digest, address.digest, time.time()),
        )
        return reply.rows[0][0] if reply.rows else None

    async def deliveries(self, approval_id: str) -> list[dict[str, Any]]:
        """How each notice of an approval has fared, as a reviewer is shown it."""
        reply = await self.store.execute(
            f"""SELECT label, attempts, sent_at, error, deadline, {_IS_PENDING} FROM toolnexus_notices
            WHERE approval = ? ORDER BY label""",
            approval_id,
        )
        return [
            {
                "address": label,
                "status": "sent" if sent_at else _unsent_status(deadline, is_pending),
                "attempts": attempts,
                "sent_at": sent_at and timestamp(sent_at),
                "error": error,
            }
            for label, attempts, sent_at, error, deadline, is_pending in reply.rows
        ]


def _unsent_status(deadline: float, is_pending: bool) -> str:
    return "failed" if deadline <= time.time() else "waiting" if is_pending else "withdrawn"


class DeliveryLease(Lease[Attempt]):
    """The claim on sending one message to an address. It passes on when its lease ends."""

    def __init__(self, store: Store, address: Address) -> None:
        super().__init__(store, "toolnexus_addresses", address.digest)

    async def finish(self, value: Attempt) -> None:
        batch, error, pause, is_final = value
        ids, now = [notice.id for notice in batch.notices], time.time()

        def work(transaction: Transaction) -> None:
            transaction.execute(
                f"""UPDATE toolnexus_notices SET attempts = attempts + 1, sent_at = ?, error = ?
                WHERE id IN ({marks(ids)}) AND sent_at IS NULL""",
                *(None if error else now, error, *ids),
            )
            if is_final:
                sql = f"UPDATE toolnexus_notices SET deadline = ? WHERE id IN ({marks(ids)})"
                transaction.execute(sql, now, *ids)
            failures = batch.failures + 1 if error else 0
            if (
                self.set(transaction, owner="", deadline=now + pause, failures=failures)
                and not error
            ):
                sql = "UPDATE toolnexus_addresses SET omitted = omitted - ? WHERE id = ?"
                transaction.execute(sql, batch.omitted, self.row)

        await self.store.transact(work)

    def batch(self, transaction: Transaction) -> Batch:
        now = time.time()
        # The least tried first, so that one which the address refuses holds up no other.
        waiting = transaction.execute(
            f"""SELECT id, approval, caller, tool, created_at, deadline {_WAITING}
            ORDER BY attempts, created_at LIMIT ?""",
            *(self.row, now, _MOST_IN_A_DIGEST),
        ).rows
        omitted, failures, recent = transaction.execute(
            """SELECT omitted, failures,
                (SELECT count(*) FROM toolnexus_notices WHERE address = ? AND created_at > ?)
            FROM toolnexus_addresses WHERE id = ?""",
            *(self.row, now - _FLOOD_SECONDS, self.row),
        ).rows[0]
        if omitted:
            # Those that were left out of the queue may have been decided since, too.
            (unqueued,) = transaction.execute(
                """SELECT count(*) FROM toolnexus_approvals a
                WHERE status = 'pending' AND deadline > ? AND NOT EXISTS
                    (SELECT 1 FROM toolnexus_notices n WHERE n.approval = a.id AND n.address = ?)""",
                *(now, self.row),
            ).rows[0]
            omitted = min(omitted, unqueued)
        is_flood = max(len(waiting), recent) > MOST_SINGLE
        notices = [Notice(*row) for row in (waiting if is_flood else waiting[:1])]
        return Batch(notices, omitted, is_flood, failures)
