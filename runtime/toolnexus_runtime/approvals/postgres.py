"""The store for several machines."""

import zlib
from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from .store import BUSY_SECONDS, Reply, Store

_Connection = psycopg.Connection[Any]

_TIMEOUTS = {"connect_timeout": BUSY_SECONDS, "tcp_user_timeout": BUSY_SECONDS * 2000}
# A stricter default level would make the loser of a claim fail instead of finding it taken.
_BEGIN = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; "
    f"SET LOCAL statement_timeout = {BUSY_SECONDS * 1000}; "
    f"SET LOCAL idle_in_transaction_session_timeout = {BUSY_SECONDS * 2000}"
)


class PostgresStore(Store):
    driver_errors = (psycopg.Error,)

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
        self._connection: _Connection | None = None

    def _execute(self, sql: str, values: Sequence[object], lock: str | None) -> Reply:
        connection = self._begin()
        if lock is not None:
            _lock(connection, lock)
        cursor = connection.execute(sql.replace("?", "%s"), values)
        reply = Reply(cursor.fetchall() if cursor.description else [], cursor.rowcount)
        connection.execute("COMMIT")
        return reply

    def _begin(self) -> _Connection:
        if self._connection is not None:
            try:
                self._connection.execute(_BEGIN)
                return self._connection
            except psycopg.OperationalError:
                # It broke while idle. Nothing has run yet, so a new one is safe.
                self._disconnect()
        # No prepared statements, which a pooler in transaction mode cannot follow.
        connection = psycopg.connect(autocommit=True, prepare_threshold=None, **self._settings)
        self._connection = connection
        connection.execute(_BEGIN)
        _lock(connection, "tables")
        self._prepare(connection.execute)
        connection.execute(f"COMMIT; {_BEGIN}")
        return connection

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
        self._connection = None


def _lock(connection: _Connection, name: str) -> None:
    connection.execute("SELECT pg_advisory_xact_lock(%s)", [zlib.crc32(name.encode())])
