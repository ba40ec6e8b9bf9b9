"""The fixture, as another project's test run meets it."""

import subprocess
import sys

from tests.support.examples import python_examples
from tests.support.installs import ROOT
from tests.support.serving import environment

TESTS = """
import sys
import pytest

def test_nothing_of_ours_is_loaded_until_the_fixture_is_used():
    assert [name for name in sys.modules if "toolnexus" in name] == ["toolnexus_pytest"]

@pytest.fixture
def gateway(toolnexus_mock):
    from toolnexus_runtime import BaseUrl, Registry, http_tool
    tool = http_tool(name="ping", description="", method="GET", url=BaseUrl(env="URL") + "/ping")
    return toolnexus_mock.gateway(Registry([tool]))

def test_stubbed(toolnexus_mock, gateway):
    toolnexus_mock.stub("ping", "pong")
    assert gateway.call_sync("ping").text == "pong"

def test_swallowed(gateway):
    gateway.call_sync("ping")

def test_noticed(gateway):
    assert gateway.call_sync("ping").status == "ok"

def test_afterwards():
    pass
"""


def run_pytest(folder, tests, first=""):
    (folder / "test_theirs.py").write_text(tests)
    # By the name of its entry point, and without the plugins of this project's other packages.
    program = f"{first}\nimport pytest\npytest.main(['-q', '-p', 'toolnexus', '-W', 'error'])"
    done = subprocess.run(
        [sys.executable, "-c", program],
        cwd=folder,
        env=environment({"PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1, "PYTHONPATH": ROOT}),
        capture_output=True,
        text=True,
        check=False,
    )
    return done.stdout + done.stderr


def test_a_missing_stub_fails_the_test_itself(tmp_path):
    said = run_pytest(tmp_path, TESTS)
    assert said.startswith("..FF."), said
    assert "2 failed, 3 passed in" in said
    for failure in said.split("test_noticed __"):
        assert "Nothing stubs ping {}: GET https://api.test/ping" in failure


def test_the_examples_of_the_docs(tmp_path):
    said = run_pytest(tmp_path, "\n".join(python_examples("testing.md")))
    assert "\n3 passed in" in said, said


def test_a_program_may_import_its_tools_before_it_starts_pytest(tmp_path):
    # Pytest does this for each package of a wheel that has a plugin, and warns if it is too late.
    conftest = "import pytest; pytest.register_assert_rewrite('toolnexus_runtime')"
    (tmp_path / "conftest.py").write_text(conftest)
    said = run_pytest(tmp_path, "def test(): pass", first="import toolnexus_runtime")
    assert "\n1 passed in" in said, said
