"""Calls that wait for a person, and the stores that keep them and idempotency keys."""

from .store import Store, StoreFormatError, StoreUnavailable, default_store_path, open_store

__all__ = ["Store", "StoreFormatError", "StoreUnavailable", "default_store_path", "open_store"]
