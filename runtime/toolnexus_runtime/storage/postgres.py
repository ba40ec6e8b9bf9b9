"""The store for several machines."""

import zlib
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from .store import BUSY_SECONDS, MIGRATION_SECONDS, Connection, Store
from .transaction import Rows

_TIMEOUTS = {"connect_timeout": BUSY_SECONDS, "tcp_user_timeout": BUSY_SECONDS * 2000}


class PostgresStore(Store):
    driver_errors = (psycopg.Error, ConnectionError)

    def __init__(self, url: str) -> None:
        super().__init__()
        try:
            given = conninfo_to_dict(url)
        except psycopg.Error:
            # The driver's message quotes the URL, password and all.
            raise ValueError("The store's PostgreSQL URL is malformed.") from None
        if "@" in str(given.get("host", "")):
            raise ValueError("Write an @ in the store's password as %40.")
        self._settings: dict[str, Any] = {**_TIMEOUTS, **given}
        address = ":".join(str(given[key]) for key in ("host", "port") if key in given)
        self.location = f"postgresql://{address}/{given.get('dbname', '')}"

    def _connect(self) -> Connection:
        # No prepared statements, which a pooler in transaction mode cannot follow.
        return _Connection(
            psycopg.connect(autocommit=True, prepare_threshold=None, **self._settings)
        )


class _Connection:
    def __init__(self, raw: psycopg.Connection[Any]) -> None:
        self._raw = raw

    def execute(self, sql: str, *values: object) -> Rows:
        cursor = self._raw.execute(sql.replace("%", "%%").replace("?", "%s"), values)
        return Rows(cursor.fetchall() if cursor.description else [], cursor.rowcount)

    def begin(
        self, lock: str | None, *, writes: bool = True, migrates: bool = False, durable: bool = True
    ) -> None:
        seconds = MIGRATION_SECONDS if migrates else BUSY_SECONDS
        # A read's statements all see one moment, as on SQLite. At that level, the loser of a claim
        # would fail instead of finding it taken, so writes have the lower one.
        level = "READ COMMITTED" if writes else "REPEATABLE READ"
        try:
            self._raw.execute(
                f"BEGIN ISOLATION LEVEL {level}; "
                f"SET LOCAL statement_timeout = {seconds * 1000}; "
                f"SET LOCAL idle_in_transaction_session_timeout = {BUSY_SECONDS * 2000}"
                + ("" if durable else "; SET LOCAL synchronous_commit = off")
            )
        except psycopg.OperationalError as error:
            raise ConnectionError(str(error)) from None
        if lock is not None:
            self.lock(lock)

    def lock(self, name: str) -> None:
        self.execute("SELECT pg_advisory_xact_lock(?)", zlib.crc32(name.encode()))

    def has_table(self, name: str) -> bool:
        # Not `to_regclass`, whose cache may miss a table that another server has just made.
        visible = "SELECT 1 FROM pg_class WHERE relname = ? AND pg_table_is_visible(oid)"
        return bool(self.execute(visible, name).rows)

    def close(self) -> None:
        self._raw.close()
