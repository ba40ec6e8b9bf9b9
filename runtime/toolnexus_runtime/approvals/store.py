"""A database that runs one statement at a time, off the event loop, and reconnects by itself."""

import asyncio
import hashlib
import logging
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from ..calls import Refusal

FORMAT_VERSION = 1
BUSY_SECONDS = 3

_PATIENCE_SECONDS = 8
_TABLES = (
    """CREATE TABLE toolnexus_approvals (
        id TEXT PRIMARY KEY, caller TEXT NOT NULL, status TEXT NOT NULL,
        created_at DOUBLE PRECISION NOT NULL, deadline DOUBLE PRECISION NOT NULL,
        parked TEXT NOT NULL, decision TEXT, result TEXT)""",
    "CREATE INDEX toolnexus_approvals_caller ON toolnexus_approvals (caller, status, deadline)",
    "CREATE INDEX toolnexus_approvals_created ON toolnexus_approvals (created_at)",
    """CREATE TABLE toolnexus_keys (
        id TEXT PRIMARY KEY, request TEXT NOT NULL,
        deadline DOUBLE PRECISION NOT NULL, outcome TEXT)""",
    "CREATE INDEX toolnexus_keys_deadline ON toolnexus_keys (deadline)",
)

_log = logging.getLogger("toolnexus.store")


class StoreUnavailable(Refusal):
    """`cause` is for the operator. The message, which callers see, says nothing of the store."""

    def __init__(self, cause: str) -> None:
        super().__init__("store-unavailable", "The server's store is unavailable. Try again later.")
        self.cause = cause


class StoreFormatError(StoreUnavailable):
    """The database is not one that this version can use."""


class Reply(NamedTuple):
    rows: list[Any]
    changed: int


class Store(ABC):
    """Where approvals and idempotency keys live. Make one with `open_store`."""

    location: str
    driver_errors: tuple[type[Exception], ...]

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="toolnexus-store")
        self._last_cause: str | None = None

    async def execute(self, sql: str, *values: object, lock: str | None = None) -> Reply:
        """Run and commit a statement. Those that name the same `lock` never overlap."""
        work = self._thread.submit(self._guarded, self._execute, sql, values, lock)
        try:
            # Python 3.11's `wait_for` loses a cancellation that comes just as the work ends.
            async with asyncio.timeout(_PATIENCE_SECONDS):
                reply: Reply = await asyncio.wrap_future(work)
        except TimeoutError:
            raise self._noted(self._unavailable("it does not answer")) from None
        except StoreUnavailable as error:
            raise self._noted(error) from None
        self._last_cause = None
        return reply

    async def ping(self) -> None:
        """Raise unless the store takes writes."""
        await self.execute("UPDATE toolnexus_format SET version = version WHERE version < 0")

    def check(self) -> None:
        """Connect now, and create the tables or check their format."""
        self._thread.submit(self._guarded, self._execute, "SELECT 1", (), None).result()

    def close(self) -> None:
        """Drop the connection. The next statement makes another."""
        self._thread.submit(self._disconnect).result()

    @abstractmethod
    def _execute(self, sql: str, values: Sequence[object], lock: str | None) -> Reply: ...

    @abstractmethod
    def _disconnect(self) -> None: ...

    def _prepare(self, execute: Callable[[str], Any]) -> None:
        """Create the tables or check their format, within a transaction that excludes others."""
        execute("CREATE TABLE IF NOT EXISTS toolnexus_format (version INTEGER NOT NULL)")
        found = execute("SELECT version FROM toolnexus_format").fetchone()
        if found is None:
            for statement in (*_TABLES, f"INSERT INTO toolnexus_format VALUES ({FORMAT_VERSION})"):
                execute(statement)
        elif found[0] != FORMAT_VERSION:
            raise StoreFormatError(
                f"The store {self.location} has format {found[0]}, and this version reads format "
                f"{FORMAT_VERSION}. Upgrade toolnexus-gen, or use another store."
            )

    def _guarded(self, work: Callable[..., Any], *args: object) -> Any:
        try:
            return work(*args)
        except StoreUnavailable:
            self._disconnect()
            raise
        except self.driver_errors as error:
            self._disconnect()
            raise self._unavailable(" ".join(str(error).split())) from None

    def _unavailable(self, reason: str) -> StoreUnavailable:
        return StoreUnavailable(f"The store {self.location} cannot be used: {reason}")

    def _noted(self, error: StoreUnavailable) -> StoreUnavailable:
        if error.cause != self._last_cause:
            _log.warning("%s", error.cause)
        self._last_cause = error.cause
        return error


StoreLike = Store | str | os.PathLike[str]


def open_store(location: StoreLike) -> Store:
    """The store at a file's path (SQLite) or a `postgresql://` URL. It connects on first use."""
    if isinstance(location, Store):
        return location
    scheme, is_url, _ = str(location).partition("://")
    if not is_url:
        from .sqlite import SqliteStore

        return SqliteStore(Path(location))
    if scheme not in ("postgresql", "postgres"):
        raise ValueError(f"A store is a file's path or a postgresql:// URL, not a {scheme}:// URL.")
    try:
        from .postgres import PostgresStore
    except ImportError:
        message = "A PostgreSQL store needs psycopg: install toolnexus-gen's `postgres` extra."
        raise ValueError(message) from None
    return PostgresStore(str(location))


def default_store_path(label: str, identity: Iterable[str]) -> Path:
    """A file in the user's state folder that is the same whenever `identity` is."""
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    digest = hashlib.sha256(os.fsencode("\0".join(sorted(identity)))).hexdigest()[:12]
    return state / "toolnexus" / f"{label}-{digest}.sqlite3"
