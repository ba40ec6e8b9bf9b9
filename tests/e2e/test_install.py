"""Installed outside the checkout, with no development extras, it generates and serves."""

import shutil
import subprocess
import sys

import pytest
from mcp import Client, StdioServerParameters

from samples import depot_api
from tests.e2e.user import json_from, toolnexus_gen
from tests.support.installs import ROOT, pip_install
from tests.support.serving import AGENT, TOKENS, Server

pytestmark = pytest.mark.anyio


def built_wheel(folder):
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", folder]
    subprocess.run([*build, ROOT], check=True)
    return next(folder.glob("toolnexus_gen-*.whl"))


def git_url(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [built_wheel, git_url])
async def test_an_installed_copy_generates_and_serves(tmp_path, monkeypatch, source):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    program = pip_install(tmp_path / "env", source(tmp_path)) / "toolnexus-gen"
    shutil.copy(ROOT / "samples/depot.yaml", tmp_path)
    toolnexus_gen("depot.yaml", command=[program], cwd=tmp_path)
    (tmp_path / "depot.yaml").unlink()

    with depot_api.running() as url:
        env = {"DEPOT_TOOLS_BASE_URL": url, "DEPOT_TOOLS_AUTH_TOKEN": depot_api.TOKEN}
        arguments = ["serve", "depot_tools", "--stdio", "--store", "store"]
        stdio = StdioServerParameters(command=str(program), args=arguments, env=env, cwd=tmp_path)
        async with Client(stdio) as client:
            assert (await json_from(client, "create_item", name="Dolly"))["id"] == 4

        monkeypatch.setattr("tests.support.serving.COMMAND", [program])
        with Server("depot_tools", env=env | TOKENS, cwd=tmp_path) as server:
            assert (
                "Dolly"
                in server.caller(AGENT).call("get_item", {"item_id": 4})["content"][0]["text"]
            )
            assert server.caller().get("/review").status == 200
