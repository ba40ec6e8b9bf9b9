import signal
from contextlib import ExitStack
from subprocess import PIPE, Popen

import pytest

from tests.released.yard import FIRST
from tests.support.serving import QUICK_PYTHON
from toolnexus_runtime.storage.migrations import migrations

# A second run of these would fail, and so would a run after half of one.
STEP = ["CREATE TABLE runs (n INTEGER)", "INSERT INTO runs VALUES (1)"]
PROGRAM = """
import os, signal, sys
from toolnexus_runtime.storage import open_store, store

class Fatal(list):
    def __iter__(self):
        yield from super().__iter__()
        os.kill(os.getpid(), signal.SIGKILL)

steps = [*store.migrations(), (Fatal if sys.argv[2] == "die" else list)(sys.argv[3:])]
store.migrations = lambda: steps
print(flush=True)
sys.stdin.read()
open_store(sys.argv[1]).check()
"""


@pytest.fixture
def released(database):
    database.load((FIRST / f"{database.kind}.sql").read_text())
    return database


def open_together(database, count, how="live"):
    """The exit codes of processes that open the store at the same moment."""
    command = [*QUICK_PYTHON, "-c", PROGRAM, database.location, how, *STEP]
    with ExitStack() as stack:
        processes = [
            stack.enter_context(Popen(command, stdin=PIPE, stdout=PIPE)) for _ in range(count)
        ]
        for process in processes:
            process.stdout.readline()
        for process in processes:
            process.stdin.close()
    return [process.returncode for process in processes]


def rows(database, sql):
    with database.connect() as connection:
        return connection.execute(sql).fetchall()


@pytest.mark.parametrize("is_new", [False, True])
def test_servers_that_start_together_migrate_once(database, request, is_new):
    if not is_new:
        request.getfixturevalue("released")
    assert open_together(database, 6) == [0] * 6
    assert rows(database, "SELECT * FROM runs") == [(1,)]
    assert rows(database, "SELECT * FROM toolnexus_format") == [(len(migrations()) + 1,)]


def test_an_interrupted_migration_loses_nothing_and_is_made_again(released):
    records = "SELECT * FROM toolnexus_approvals ORDER BY id"
    before = rows(released, records)
    assert open_together(released, 1, "die") == [-signal.SIGKILL]
    assert rows(released, "SELECT * FROM toolnexus_format") == [(1,)]
    assert rows(released, records) == before
    assert open_together(released, 1) == [0]
    assert [row[:5] for row in rows(released, records)] == [row[:5] for row in before]
    assert rows(released, "SELECT * FROM runs") == [(1,)]
