import os

import pytest

from tests.support.upstream import Upstream


@pytest.fixture(autouse=True)
def no_proxy_of_the_developer(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def other():
    """A second origin."""
    with Upstream() as server:
        yield server
