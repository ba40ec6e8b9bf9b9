import asyncio
import stat
import sys
import threading
from contextlib import closing

import pytest

from tests.support.serving import AGENT, TOKENS, Server, eventually
from tests.support.shop import PACKAGE, all_at_once
from tests.support.shop_tools import registry
from toolnexus_runtime.server import local_app
from toolnexus_runtime.storage import open_store


def test_a_store_of_a_later_format_is_refused_and_left_alone(database):
    local_app(registry, approvals=database.location)
    with database.connect() as connection:
        connection.execute("UPDATE toolnexus_format SET version = 99")
        with pytest.raises(ValueError, match="has format 99, and this version reads format \\d"):
            local_app(registry, approvals=database.location)
        assert connection.execute("SELECT version FROM toolnexus_format").fetchall() == [(99,)]


@pytest.mark.anyio
async def test_a_cancellation_is_not_lost_when_the_statement_has_just_ended(tmp_path):
    store = open_store(tmp_path / "store")
    writing = asyncio.create_task(store.execute("DELETE FROM toolnexus_keys"))
    await asyncio.sleep(0)
    store.close()  # Queued behind the statement, so that has ended now.
    await asyncio.sleep(0)
    writing.cancel()
    await asyncio.wait([writing])
    assert writing.cancelled()


def test_a_sqlite_store_is_private(tmp_path):
    local_app(registry, approvals=tmp_path / "new" / "store")
    assert stat.S_IMODE((tmp_path / "new" / "store").stat().st_mode) == 0o600


def test_another_kind_of_file_is_not_overwritten(tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("Mine. " * 100)
    with pytest.raises(ValueError, match="is not a SQLite database"):
        local_app(registry, approvals=notes)
    assert notes.read_text() == "Mine. " * 100


def test_a_stores_password_is_never_shown():
    assert (
        open_store("postgresql://me:hunter2@db.invalid/x").location == "postgresql://db.invalid/x"
    )
    with pytest.raises(ValueError, match="malformed") as caught:
        open_store("postgresql://me:hunter2@db.invalid/x?nonsense")
    assert "hunter2" not in str(caught.value)


@pytest.mark.anyio
@pytest.mark.parametrize("moment", ["before its commit", "after its commit"])
async def test_work_that_is_given_up_takes_no_lasting_effect(database, moment):
    store, started, go_on = open_store(database.location), threading.Event(), threading.Event()

    def claim(transaction):
        transaction.execute("INSERT INTO toolnexus_keys VALUES ('k', 'r', 0, NULL, NULL)")
        started.set()
        go_on.wait()

    def undo(transaction):
        transaction.execute("DELETE FROM toolnexus_keys")

    is_late = moment == "after its commit"
    claiming = asyncio.create_task(store.transact(claim, undo=undo if is_late else None))
    await asyncio.to_thread(started.wait)
    if is_late:
        go_on.set()
        store.check()  # Queued behind the claim, and the loop has had no turn since.
    claiming.cancel()
    await asyncio.wait([claiming])
    go_on.set()
    await store.ping()
    assert (await store.execute("SELECT id FROM toolnexus_keys")).rows == []
    store.close()


@pytest.mark.skipif(sys.platform != "linux", reason="It sets another process's limits.")
def test_a_server_is_not_ready_while_its_disk_is_full(shop, tmp_path):
    import resource

    with Server(PACKAGE, "--store", tmp_path / "store", env=shop.env | TOKENS) as server:
        agent, large = server.caller(AGENT), {"order_id": "1", "note": "x" * 20_000}
        assert agent.get("/readyz").status == 200
        hard = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (400_000, hard))
        eventually(lambda: {agent.invoke("refund", large).status for _ in range(3)} == {503})
        assert [agent.get("/readyz").status for _ in range(3)] == [503] * 3
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (hard, hard))
        assert agent.get("/readyz").status == 200
        assert agent.invoke("refund", large).status == 202


def test_probes_leave_nothing_behind(site, database):
    with database.down():
        assert site.nobody.get("/readyz").status == 503
    assert all_at_once(8, lambda _: site.nobody.get("/readyz").status) == [200] * 8
    with database.connect() as connection:
        assert connection.execute("SELECT id FROM toolnexus_keys").fetchall() == []


@pytest.mark.anyio
async def test_a_read_sees_nothing_that_is_written_between_its_statements(database):
    store, count = open_store(database.location), "SELECT count(*) FROM toolnexus_keys"

    def count_twice(transaction):
        before = transaction.execute(count).rows[0][0]
        database.load("INSERT INTO toolnexus_keys (id, request, deadline) VALUES ('a', '', 0)")
        return before, transaction.execute(count).rows[0][0]

    with closing(store):
        assert await store.read(count_twice) == (0, 0)
        assert (await store.execute(count)).rows == [(1,)]
