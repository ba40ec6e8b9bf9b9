import gc
import sys
import uuid
from contextlib import ExitStack

import pytest

from tests.support.apps import CALLERS, running
from tests.support.databases import PostgresDatabase, SqliteDatabase
from tests.support.fork_servers import fork_servers
from tests.support.postgres import Cluster
from tests.support.serving import TOKENS, Server
from tests.support.shop import PACKAGE, Shop
from tests.support.shop_tools import registry
from tests.support.upstream import Upstream
from toolnexus_runtime.server import bearer_auth, create_app


def pytest_configure():
    # At Python's own threshold, a quarter of the time to collect the tests is the collector's.
    gc.set_threshold(100_000)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes(config, specs):
    # On macOS, system libraries do not survive a fork.
    if sys.platform == "linux":
        config.add_cleanup((stack := ExitStack()).close)
        stack.enter_context(fork_servers(specs, is_whole_suite=not config.option.file_or_dir))


def pytest_collection_modifyitems(items):
    """Give the browser's tests to two workers, as their first.

    They mostly wait, and so run beside the others. Were any left at the end, each worker that took
    one would start a browser and its servers.
    """
    browser = [item for item in items if item.path.parent.name == "review"]
    others = [item for item in items if item.path.parent.name != "review"]
    half = len(browser) // 2
    middle = len(items) // 2 - half
    items[:] = browser[:half] + others[:middle] + browser[half:] + others[middle:]


def pytest_collection_finish():
    """The tests and what they import stay, so no collection need walk through them."""
    gc.freeze()


def pytest_sessionfinish():
    """Spare the last collections, pytest's and Python's, a walk through every imported library."""
    gc.collect()  # An unclosed resource still warns.
    gc.freeze()


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def upstream():
    with Upstream() as server:
        yield server


@pytest.fixture(autouse=True)
def private_state_folder(tmp_path_factory, monkeypatch):
    """Keep approval stores out of the developer's home folder."""
    # `mktemp` would list the folders of all earlier tests to find a free number.
    state = tmp_path_factory.getbasetemp() / "state" / uuid.uuid4().hex
    state.mkdir(parents=True)
    monkeypatch.setenv("XDG_STATE_HOME", str(state))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.getbasetemp() / "data"))


@pytest.fixture(scope="session")
def shop():
    with Shop() as api:
        yield api


@pytest.fixture
def serve_app(shop, monkeypatch):
    """Starts `create_app` in this process, with the shop's tools and three callers by default."""
    for name, value in shop.env.items():
        monkeypatch.setenv(name, value)
    with ExitStack() as stack:

        def serve(tools=registry, callers=CALLERS, **options):
            options.setdefault("authenticate", bearer_auth(callers))
            return stack.enter_context(running(create_app(tools, **options)))

        yield serve


@pytest.fixture(scope="session")
def cluster():
    with Cluster() as running:
        yield running


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    """A test that takes this runs once on SQLite and once on PostgreSQL."""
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

        def start_servers(count, *flags, env=None, package=PACKAGE):
            arguments = (package, "--store", database.location, *flags)
            variables = shop.env | TOKENS | (env or {})
            servers = [Server(*arguments, env=variables) for _ in range(count)]
            for server in servers:
                stack.push(server)
            return [server.__enter__() for server in servers]

        yield start_servers
