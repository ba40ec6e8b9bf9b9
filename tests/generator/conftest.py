import sys

import pytest

from tests.support.documents import build, document, operation


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test works in an empty folder, and forgets the packages that it imported from there."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    known = set(sys.modules)
    yield
    for name in sys.modules.keys() - known:
        if str(getattr(sys.modules[name], "__file__", "")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def tool_at(upstream):
    """Generate one operation, whose calls go to `upstream`. `rule` is its table in toolnexus.toml."""

    def make(path, *parameters, method="get", rule=None, version="3.0.3", top=None, **more):
        name = more.pop("name", "run")
        paths = {path: {method: operation(name, *parameters, **more)}}
        tools = {"*": rule} if rule else None
        source = document(paths, version, **top or {})
        return build(source, base_url=upstream.url, confirm="none", tools=tools)

    return make
