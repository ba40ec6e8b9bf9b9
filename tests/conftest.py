import pytest

from tests.support.upstream import Upstream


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
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
