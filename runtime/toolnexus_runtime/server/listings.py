"""Lists of tools as JSON, each made once and off the event loop."""

import hashlib
import threading
from collections.abc import Callable, Hashable
from typing import NamedTuple

from ..capacity.holds import HOLD, SMALL_BYTES
from ..capacity.offload import LONG, offload
from .wire import to_long_json

_MOST_KEPT = 256
_MOST_BYTES_KEPT = 64 * 1024 * 1024


class Listing(NamedTuple):
    body: bytes
    etag: str


class Listings:
    """Keeps the latest, and as many before it as fit."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, Listing] = {}
        self._lock = threading.Lock()

    async def get(self, key: Hashable, make: Callable[[], object], *, is_long: bool) -> Listing:
        """Raises `Refusal` if there is no room for one more answer of its size."""
        listing = self._kept.get(key) or await offload(LONG + is_long, self._made, key, make)
        if len(listing.body) > SMALL_BYTES:
            HOLD.get().take(len(listing.body))
        return listing

    def _made(self, key: Hashable, make: Callable[[], object]) -> Listing:
        if listing := self._kept.get(key):
            return listing
        body = to_long_json(make())
        listing = Listing(body, f'"{hashlib.sha256(body).hexdigest()[:32]}"')
        with self._lock:
            kept = self._kept
            kept[key] = listing
            while len(kept) > 1 and (
                len(kept) > _MOST_KEPT
                or sum(len(one.body) for one in kept.values()) > _MOST_BYTES_KEPT
            ):
                del kept[next(iter(kept))]
        return listing
