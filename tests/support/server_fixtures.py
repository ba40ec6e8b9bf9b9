"""Fixtures that the tests of the server and of approvals share. A conftest imports them."""

from contextlib import ExitStack

import pytest

from tests.support.apps import CALLERS, running
from tests.support.shop import Shop
from tests.support.shop_tools import registry
from toolnexus_runtime.server import bearer_auth, create_app

__all__ = ["serve_app", "shop"]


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
