from contextlib import ExitStack

import pytest

from tests.support.account_tools import ENV, registry
from tests.support.apps import CALLERS, running
from tests.support.issuer import Issuer
from toolnexus_runtime.server import JwtVerifier, bearer_auth, create_app


@pytest.fixture
def issuer(monkeypatch):
    """The API and its issuer, with the variables of a server whose callers sign in there."""
    with Issuer() as server:
        server.env = server.variables(ENV) | {"BANK_TOOLS_BASE_URL": server.url}
        server.env["TOOLNEXUS_LOGIN_KEY"] = "k" * 32
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def own_issuer():
    """Where callers get their JWTs for the server."""
    with Issuer() as server:
        server.audience = "https://tools.example.com/mcp"
        keys = f"{server.url}/keys"
        verifier = JwtVerifier(jwks_url=keys, issuer=server.url, audience=server.audience)
        server.auth = bearer_auth(CALLERS, verifier)
        yield server


@pytest.fixture
def serve(issuer, tmp_path):
    with ExitStack() as stack:

        def start(tools=registry, mount=lambda app: app, prefix="", **options):
            options = {"user_login": True, "approvals": tmp_path / "store"} | options
            options.setdefault("authenticate", bearer_auth(CALLERS))
            app = create_app(tools, public_url="http://127.0.0.1", **options)
            site = stack.enter_context(running(mount(app), prefix))
            app.service.public_url, site.service = site.url, app.service
            return site

        yield start
