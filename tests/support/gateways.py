"""Fixtures for tests that call the shop through a `Gateway`."""

from contextlib import ExitStack

import pytest

from tests.support.frameworks.script import registry
from toolnexus_runtime import Gateway


@pytest.fixture
def open_gateway(shop, monkeypatch, tmp_path):
    """Makes gateways for the shop's tools, all on one store."""
    for name, value in shop.env.items():
        monkeypatch.setenv(name, value)
    with ExitStack() as stack:

        def opened(tools=registry, **options):
            options.setdefault("approvals", tmp_path / "store.sqlite3")
            return stack.enter_context(Gateway(tools, **options))

        yield opened


@pytest.fixture
def gateway(open_gateway):
    return open_gateway()
