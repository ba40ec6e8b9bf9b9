"""Delete old rows in small batches, between which other work reaches the store."""

import asyncio
import time

from .store import Store

_BATCH_SECONDS = 0.02
_LARGEST_BATCH = 5000


async def sweep(store: Store, table: str, before: float) -> None:
    """Delete the rows of `table` whose `deadline` is not after `before`."""
    size = 8
    while True:
        started = time.monotonic()
        reply = await store.execute(
            f"""DELETE FROM {table} WHERE deadline <= ? AND id IN
            (SELECT id FROM {table} WHERE deadline <= ? ORDER BY deadline LIMIT ?)""",
            *(before, before, size),
        )
        if reply.changed < size:
            return
        # Rows differ in size by a factor of thousands, so a batch is measured in time.
        took = time.monotonic() - started
        size = min(_LARGEST_BATCH, size * 2) if took < _BATCH_SECONDS else max(8, size // 2)
        # SQLite keeps no queue, so other processes get their turn only in a pause.
        await asyncio.sleep(min(took, _BATCH_SECONDS))
