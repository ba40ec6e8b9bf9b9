import pytest

from tests.e2e.services import gitea_server, jupyter_server


@pytest.fixture(scope="module")
def gitea():
    with gitea_server() as service:
        yield service


@pytest.fixture(scope="module")
def jupyter(tmp_path_factory):
    with jupyter_server(tmp_path_factory.mktemp("jupyter")) as service:
        yield service
