"""The store for one machine: a SQLite file that any number of processes can share."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path

from .store import BUSY_SECONDS, Reply, Store, StoreFormatError


class SqliteStore(Store):
    driver_errors = (sqlite3.Error, OSError)

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path.expanduser().absolute()
        self.location = str(self._path)
        self._connection: sqlite3.Connection | None = None

    def _execute(self, sql: str, values: Sequence[object], lock: str | None) -> Reply:
        # SQLite has one writer at a time, so `lock` always holds.
        cursor = (self._connection or self._connect()).execute(sql, values)
        return Reply(cursor.fetchall(), cursor.rowcount)

    def _connect(self) -> sqlite3.Connection:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self._path.exists():
            # SQLite gives its side files the mode of the main one.
            self._path.touch(mode=0o600)
        connection = sqlite3.connect(self._path, timeout=BUSY_SECONDS, isolation_level=None)
        self._connection = connection
        try:
            connection.execute("PRAGMA synchronous = FULL")
            connection.execute("BEGIN IMMEDIATE")
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_NOTADB:
                raise StoreFormatError(f"{self.location} is not a SQLite database.") from None
            raise
        self._prepare(connection.execute)
        connection.execute("COMMIT")
        try:
            connection.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            # This switch does not wait for other processes. One of them will make it.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
        return connection

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
        self._connection = None
