import asyncio
import stat

import pytest

from tests.support.shop_tools import registry
from toolnexus_runtime.server import local_app, open_store


def test_a_store_of_a_later_format_is_refused_and_left_alone(database):
    local_app(registry, approvals=database.location)
    with database.connect() as connection:
        connection.execute("UPDATE toolnexus_format SET version = 99")
        with pytest.raises(ValueError, match="has format 99, and this version reads format 1"):
            local_app(registry, approvals=database.location)
        assert connection.execute("SELECT version FROM toolnexus_format").fetchall() == [(99,)]


@pytest.mark.anyio
async def test_a_cancellation_is_not_lost_when_the_statement_has_just_ended(tmp_path):
    store = open_store(tmp_path / "store")
    pinging = asyncio.create_task(store.ping())
    await asyncio.sleep(0)
    store.close()  # Queued behind the statement, so that has ended now.
    await asyncio.sleep(0)
    pinging.cancel()
    await asyncio.wait([pinging])
    assert pinging.cancelled()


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
