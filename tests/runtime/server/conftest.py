import pytest

from tests.support.serving import AGENT, REVIEWER, TOKENS, Server
from tests.support.shop import PACKAGE

PUBLIC_HOST = "tools.example.com"


@pytest.fixture(scope="session")
def public(shop):
    with Server(PACKAGE, "--public-host", PUBLIC_HOST, env=shop.env | TOKENS) as server:
        yield server


@pytest.fixture(scope="session")
def local(shop):
    with Server(PACKAGE, env=shop.env) as server:
        yield server


@pytest.fixture
def agent(public):
    return public.caller(AGENT, Host=PUBLIC_HOST)


@pytest.fixture
def reviewer(public):
    return public.caller(REVIEWER, Host=PUBLIC_HOST)


@pytest.fixture
def stranger(public):
    return public.caller(Host=PUBLIC_HOST)
