"""Calls that wait for a person, and idempotency keys."""

from ..storage import default_store_path, open_store
from ..storage.store import Store, StoreFormatError, StoreUnavailable

__all__ = ["Store", "StoreFormatError", "StoreUnavailable", "default_store_path", "open_store"]
