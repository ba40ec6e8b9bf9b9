"""A database that works off the event loop, reconnects by itself, and never waits for long."""

import asyncio
import logging
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from ..capacity.threads import ExitSafeExecutor
from ..errors import Refusal
from .migrations import migrations
from .transaction import Rows
from .transaction import Transaction as Transaction  # noqa: PLC0414

T = TypeVar("T")

BUSY_SECONDS = 3
# How often a write that must not be lost is tried again.
RETRY_SECONDS = 1
# How long a server waits for another one to finish migrating.
MIGRATION_SECONDS = 600

_TIMEOUT_SECONDS = 8
# A full disk may still have room for a few bytes, but not for a call.
_PROBE_BYTES = 256 * 1024

logger = logging.getLogger("toolnexus.store")


class StoreUnavailable(Refusal):
    """The store cannot be reached.

    `cause` is for the operator. The message, which callers see, says nothing of the store.
    """

    def __init__(self, cause: str) -> None:
        super().__init__("store-unavailable", "The server's store is unavailable. Try again later.")
        self.cause = cause


class StoreFormatError(StoreUnavailable):
    """The database is not one that this version can use."""


class Connection(Transaction, Protocol):
    """What differs between the databases."""

    def begin(
        self, lock: str | None, *, writes: bool = True, migrates: bool = False, durable: bool = True
    ) -> None: ...
    def has_table(self, name: str) -> bool: ...
    def close(self) -> None: ...


Work = Callable[[Transaction], T]


@dataclass(slots=True)
class _Job(Generic[T]):
    work: Work[T]
    lock: str | None = None
    undo: Work[object] | None = None
    durable: bool = True
    is_given_up: bool = False
    has_begun_commit: bool = False


class Store(ABC):
    """The database that workers share. Make one with `open_store`."""

    location: str
    driver_errors: tuple[type[Exception], ...]

    def __init__(self) -> None:
        # Separate connections, so that long reads and writes do not delay each other.
        self._reader = _Worker(self, writes=False)
        self._writer = _Worker(self, writes=True)
        self._last_cause: str | None = None
        self._has_failed_a_write = False
        self._probing: asyncio.Task[None] | None = None
        self.failures = 0

    async def execute(self, sql: str, *values: object, undo: Work[object] | None = None) -> Rows:
        """Run and commit one statement. See `transact`."""
        job = _Job(lambda transaction: transaction.execute(sql, *values), undo=undo)
        return await self._await(self._reader if sql.startswith("SELECT") else self._writer, job)

    async def transact(
        self,
        work: Work[T],
        *,
        lock: str | None = None,
        undo: Work[object] | None = None,
        durable: bool = True,
    ) -> T:
        """Run `work` in one transaction. Those that name the same `lock` never overlap.

        Work that is given up, through a timeout or a cancellation, is rolled back. If its commit
        was already under way, `undo` runs once the store answers again. It must do no harm when
        that commit had failed after all. Work that is not `durable` does not wait for the disk, so
        a power cut may lose it.
        """
        return await self._await(self._writer, _Job(work, lock, undo, durable))

    def write_first(self, work: Work[object]) -> None:
        """Queue `work` to run before the next write, or at the next `write_overdue`."""
        self._writer.overdue.append(_Job(work))

    async def write_eventually(self, work: Work[object]) -> None:
        """Run `work` now or, if the store is down, before anything else once it is back."""
        self.write_first(work)
        with suppress(StoreUnavailable):
            await self.write_overdue()

    async def write_overdue(self) -> None:
        """Run the work that an outage has held up, if there is any."""
        if self._writer.overdue:
            await self.transact(lambda transaction: None)

    async def read(self, work: Work[T]) -> T:
        """Run `work`, which only reads, off the event loop. It sees the store at one moment."""
        return await self._await(self._reader, _Job(work))

    async def ping(self) -> None:
        """Raise unless the store takes writes. Those who ask at the same time share one probe."""
        probe = self._probing
        if probe is None or probe.done() or probe.get_loop() is not asyncio.get_running_loop():
            probe = self._probing = asyncio.create_task(self._probe())
            # Whoever asked may have left.
            probe.add_done_callback(lambda task: task.cancelled() or task.exception())
        await asyncio.shield(probe)

    def exists(self) -> bool:
        """Whether the database exists, so that using it creates no file."""
        return True

    def check(self) -> None:
        """Connect now, and bring the tables up to date."""
        self._writer.submit(_Job(lambda transaction: None)).result()

    def try_writing(self) -> bool:
        """Raise unless it could be used, and leave it as it is. True if it would be migrated."""
        try:
            with closing(self._connect()) as connection:
                connection.begin(None)
                found = _format_of(connection)
                _refuse_later_format(found, self.location)
                if found:
                    connection.execute("UPDATE toolnexus_format SET version = version")
                if found < len(migrations()):
                    connection.execute("CREATE TABLE toolnexus_trial (id TEXT)")
                connection.execute("ROLLBACK")
        except self.driver_errors as error:
            raise self._unavailable(" ".join(str(error).split())) from None
        return 0 < found < len(migrations())

    def close(self) -> None:
        """Drop the connections. The next statement makes another."""
        self._reader.close()
        self._writer.close()

    @abstractmethod
    def _connect(self) -> Connection: ...

    async def _probe(self) -> None:
        """Test the store with a write, a large one after a failure. A row left behind gets swept."""
        row_id = f"probe_{os.urandom(8).hex()}"

        def insert(transaction: Transaction, size: int = 0) -> None:
            sql = "INSERT INTO toolnexus_keys (id, request, deadline) VALUES (?, ?, 0)"
            transaction.execute(sql, row_id, os.urandom(size // 2).hex())

        def delete(transaction: Transaction) -> None:
            transaction.execute("DELETE FROM toolnexus_keys WHERE id = ?", row_id)

        def insert_and_delete(transaction: Transaction) -> None:
            insert(transaction)
            delete(transaction)

        if not self._has_failed_a_write:
            return await self.transact(insert_and_delete)
        await self.transact(lambda transaction: insert(transaction, _PROBE_BYTES))
        await self.transact(delete)
        self._has_failed_a_write = False

    async def _await(self, worker: "_Worker", job: _Job[T]) -> T:
        loop, future = asyncio.get_running_loop(), worker.submit(job)
        try:
            # Python 3.11's `wait_for` loses a cancellation that comes just as the work ends.
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                value = await asyncio.wrap_future(future, loop=loop)
        except BaseException as error:
            worker.give_up(job)
            if worker is self._writer and isinstance(error, StoreUnavailable):
                self._has_failed_a_write = True
            if isinstance(error, TimeoutError):
                raise self._noted(self._unavailable("it does not answer")) from None
            if isinstance(error, StoreUnavailable):
                self._noted(error)
            raise
        self._last_cause = None
        return value

    def _unavailable(self, reason: str) -> StoreUnavailable:
        return StoreUnavailable(f"The store {self.location} cannot be used: {reason}")

    def _noted(self, error: StoreUnavailable) -> StoreUnavailable:
        self.failures += 1
        if error.cause != self._last_cause:
            logger.warning("%s", error.cause)
        self._last_cause = error.cause
        return error


class _Worker:
    """One thread with one connection, which runs jobs in turn."""

    def __init__(self, store: Store, *, writes: bool) -> None:
        self._store = store
        self._writes = writes
        self._thread = ExitSafeExecutor("store", 1)
        self._connection: Connection | None = None
        self.overdue: list[_Job[Any]] = []

    def submit(self, job: _Job[T]) -> Future[T]:
        return self._thread.submit(self._run, job)

    def give_up(self, job: _Job[Any]) -> None:
        # The thread sets its flag before it reads this one, so one of the two sees the other's.
        job.is_given_up = True
        # It stays queued for as long as the store is frozen, and must not keep its data meanwhile.
        job.work = lambda transaction: None
        if job.undo and job.has_begun_commit:
            self.overdue.append(_Job(job.undo, job.lock))
            self.submit(_Job(lambda transaction: None))

    def close(self) -> None:
        self._thread.submit(self._disconnect).result()

    def _run(self, job: _Job[T]) -> T:
        try:
            while self.overdue:
                self._commit(self.overdue[0])
                del self.overdue[0]
            return self._commit(job)
        except self._store.driver_errors as error:
            self._disconnect()
            raise self._store._unavailable(" ".join(str(error).split())) from None

    def _commit(self, job: _Job[T]) -> T:
        connection = self._begin(job)
        try:
            value = job.work(connection)
        except self._store.driver_errors:
            raise
        except BaseException:
            connection.execute("ROLLBACK")
            raise
        job.has_begun_commit = True
        connection.execute("ROLLBACK" if job.is_given_up else "COMMIT")
        return value

    def _begin(self, job: _Job[Any]) -> Connection:
        if self._connection is not None:
            try:
                self._connection.begin(job.lock, writes=self._writes, durable=job.durable)
                return self._connection
            except ConnectionError:
                # It broke while idle. Nothing has run yet, so a new one is safe.
                self._disconnect()
        connection = self._store._connect()
        try:
            _migrate(connection, self._store.location)
            connection.begin(job.lock, writes=self._writes, durable=job.durable)
        except BaseException:
            connection.close()
            raise
        self._connection = connection
        return connection

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
        self._connection = None


def _migrate(connection: Connection, location: str) -> None:
    """Run the missing migrations in one locked transaction, so they run once or not at all."""
    steps = migrations()
    connection.begin(None, writes=False)
    found = _format_of(connection)
    connection.execute("COMMIT")
    if found < len(steps):
        connection.begin("tables", migrates=True)
        found = _format_of(connection)
        if found < len(steps):
            connection.execute(
                "CREATE TABLE IF NOT EXISTS toolnexus_format (version INTEGER NOT NULL)"
            )
            for statement in (statement for step in steps[found:] for statement in step):
                statement(connection) if callable(statement) else connection.execute(statement)
            connection.execute("DELETE FROM toolnexus_format")
            connection.execute("INSERT INTO toolnexus_format VALUES (?)", len(steps))
        connection.execute("COMMIT")
    _refuse_later_format(found, location)


def _refuse_later_format(found: int, location: str) -> None:
    if found > (own := len(migrations())):
        raise StoreFormatError(
            f"The store {location} has format {found}, and this version reads format "
            f"{own}. Upgrade toolnexus-gen, or use another store."
        )


def _format_of(connection: Connection) -> int:
    if not connection.has_table("toolnexus_format"):
        return 0
    return connection.execute("SELECT max(version) FROM toolnexus_format").rows[0][0] or 0
