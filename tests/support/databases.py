"""A store's database, seen from outside the server."""

import sqlite3
from contextlib import closing, contextmanager


class SqliteDatabase:
    kind = "sqlite"

    def __init__(self, path):
        self.location = str(path)

    def connect(self):
        return closing(sqlite3.connect(self.location, isolation_level=None))

    def load(self, script):
        with self.connect() as connection:
            connection.executescript(script)

    @contextmanager
    def down(self):
        with self.connect() as connection:
            connection.execute("BEGIN EXCLUSIVE")
            yield


class PostgresDatabase:
    kind = "postgresql"

    def __init__(self, cluster):
        self._cluster = cluster
        self.location = cluster.new_schema()

    def connect(self):
        import psycopg

        return psycopg.connect(self.location, autocommit=True)

    def load(self, script):
        with self.connect() as connection:
            # A release's dump names the schema that it was taken from.
            connection.execute(script.replace(" public.", " "))

    @contextmanager
    def down(self):
        self._cluster.crash()
        try:
            yield
        finally:
            self._cluster.start()
