"""Each test here runs once on SQLite and once on PostgreSQL."""

import sqlite3
from contextlib import ExitStack, closing, contextmanager

import pytest

from tests.support.postgres import Cluster
from tests.support.server_fixtures import serve_app, shop
from tests.support.serving import TOKENS, Server
from tests.support.shop import PACKAGE

__all__ = ["serve_app", "shop"]


class SqliteDatabase:
    def __init__(self, path):
        self.location = str(path)

    def connect(self):
        return closing(sqlite3.connect(self.location, isolation_level=None))

    @contextmanager
    def down(self):
        with self.connect() as connection:
            connection.execute("BEGIN EXCLUSIVE")
            yield


class PostgresDatabase:
    def __init__(self, cluster):
        self._cluster = cluster
        self.location = cluster.new_database()

    def connect(self):
        import psycopg

        return psycopg.connect(self.location, autocommit=True)

    @contextmanager
    def down(self):
        self._cluster.crash()
        try:
            yield
        finally:
            self._cluster.start()


@pytest.fixture(scope="session")
def cluster():
    with Cluster() as running:
        yield running


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    if request.param == "sqlite":
        return SqliteDatabase(tmp_path / "store.sqlite3")
    return PostgresDatabase(request.getfixturevalue("cluster"))


@pytest.fixture
def site(serve_app, database):
    return serve_app(approvals=database.location)


@pytest.fixture
def start(shop, database):
    """Starts server processes on the test's store, side by side."""
    with ExitStack() as stack:

        def start_servers(count, *flags, env=None):
            arguments = (PACKAGE, "--store", database.location, *flags)
            variables = shop.env | TOKENS | (env or {})
            servers = [Server(*arguments, env=variables) for _ in range(count)]
            for server in servers:
                stack.push(server)
            return [server.__enter__() for server in servers]

        yield start_servers
