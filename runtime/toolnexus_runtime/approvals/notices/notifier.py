"""Send what is queued. Each address has a task of its own, so that none waits for another."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress

from ...errors import Refusal
from ...storage.claims import Claims
from .addresses import Address
from .channel import Retired, Undelivered
from .message import Message
from .queue import Attempt, DeliveryLease, NoticeQueue

DIGEST_SECONDS = 10

# For what another worker queued and left.
_POLL_SECONDS = 2
_LONGEST_BACKOFF_SECONDS = 60
_LONGEST_RETRY_AFTER_SECONDS = 600
_LAST_CHANCE_SECONDS = 0.5

logger = logging.getLogger("toolnexus.notify")


class Notifier:
    def __init__(
        self, queue: NoticeQueue, claims: Claims, public_url: Callable[[], str | None]
    ) -> None:
        self._queue = queue
        self._claims = claims
        self._public_url = public_url
        self._alarms: list[asyncio.Event] = []
        self._sending: set[asyncio.Task[None]] = set()
        self._is_stopping = False

    def wake(self, _: object = None) -> None:
        for alarm in self._alarms:
            alarm.set()

    async def run(self) -> None:
        self._is_stopping = False
        self._alarms = [asyncio.Event() for _ in self._queue.addresses]
        await asyncio.gather(*map(self._serve, self._queue.addresses, self._alarms))

    async def stop(self) -> None:
        """Break off what is being sent. It stays queued, for another worker or the next start."""
        self._is_stopping = True
        if self._sending:
            await asyncio.wait(self._sending, timeout=_LAST_CHANCE_SECONDS)
        for sending in self._sending:
            sending.cancel()

    async def _serve(self, address: Address, alarm: asyncio.Event) -> None:
        while not self._is_stopping:
            alarm.clear()
            pause: float = _POLL_SECONDS
            with suppress(Refusal):
                pause = min(pause, await self._send_if_due(address))
            with suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await alarm.wait()

    async def _send_if_due(self, address: Address) -> float:
        """Send a message if one is due, and return the seconds until the next check."""
        store = self._queue.store
        due_at = await self._queue.due_at(address) if store.exists() else None
        if due_at is None:
            return _POLL_SECONDS
        if due_at <= time.time():
            lease = DeliveryLease(store, address)
            await self._claims.once(lease, lambda: self._attempt(lease, address), nullcontext())
        return max(0, due_at - time.time())

    async def _attempt(self, lease: DeliveryLease, address: Address) -> Attempt:
        """Send the next message. A `Refusal` releases the lease."""
        batch = await lease.store.read(lease.batch)
        if self._is_stopping or not batch.notices:
            raise Refusal("not-sent", "There is nothing to send now.")
        message = Message(batch.notices, batch.omitted, self._public_url())
        sending = asyncio.create_task(address.channel.send(message))
        self._sending.add(sending)
        await asyncio.wait([sending])
        self._sending.remove(sending)
        if sending.cancelled():
            raise Refusal("not-sent", "The server is stopping.")
        if (error := sending.exception()) is None:
            if batch.failures:
                logger.warning("Notification address %s works again.", address.label)
            return Attempt(batch, None, DIGEST_SECONDS if batch.is_flood else 0)
        if isinstance(error, Retired):
            logger.warning("Notification address %s is retired: %s.", address.label, error)
            return Attempt(batch, str(error), 0, is_final=True)
        # Only the type of any other error, whose message may quote the address.
        fault = error if isinstance(error, Undelivered) else Undelivered(type(error).__name__)
        if not batch.failures:
            logger.warning("Notification address %s failed: %s. Retrying.", address.label, fault)
        backoff = min(2 ** min(batch.failures, 10), _LONGEST_BACKOFF_SECONDS)
        asked = min(fault.retry_after, _LONGEST_RETRY_AFTER_SECONDS)
        return Attempt(batch, str(fault), max(backoff, asked))
