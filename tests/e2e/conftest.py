import os
from pathlib import Path

import pytest

from tests.e2e.services import gitea_server, jupyter_server, kubernetes_server, meilisearch_server
from tests.support.installs import ROOT


@pytest.fixture(scope="module")
def gitea():
    with gitea_server() as service:
        yield service


@pytest.fixture(scope="module")
def jupyter(tmp_path_factory):
    with jupyter_server(tmp_path_factory.mktemp("jupyter")) as service:
        yield service


@pytest.fixture(scope="module")
def kubernetes(tmp_path_factory):
    with kubernetes_server(tmp_path_factory.mktemp("kubernetes")) as service:
        yield service


@pytest.fixture(scope="module")
def meilisearch(tmp_path_factory):
    with meilisearch_server(tmp_path_factory.mktemp("meilisearch")) as service:
        yield service


@pytest.fixture(scope="session")
def meilisearch_document():
    """This version serves no document, and its makers' own is not ours to commit."""
    beside = ROOT.parent / "shared/servers/meilisearch-1.5.yaml"
    path = Path(os.environ.get("MEILISEARCH_DOCUMENT", beside))
    if not path.is_file():
        pytest.skip("Set MEILISEARCH_DOCUMENT to open-api.yaml of meilisearch/specifications.")
    return path
