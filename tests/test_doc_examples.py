"""The examples in the docs: programs and scripts run, commands parse, and settings load."""

import json
import re
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import click
import pytest
import yaml

from samples import depot_api
from tests.e2e.user import toolnexus_gen
from tests.support.serving import AGENT, QUICK_PYTHON, REVIEWER, TOKENS, Server, environment
from toolnexus_gen import generate
from toolnexus_gen.cli import main
from toolnexus_gen.config import read_config
from toolnexus_runtime.server.auth.callers import read_callers

ROOT = Path(__file__).parents[1]
DEPOT = ROOT / "samples/depot.yaml"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# Their examples need scripted models or pytest, and tests/runtime runs them.
RUN_ELSEWHERE = ("in-process.md", "testing.md")
# An example would listen on a fixed port, and for good.
PRELUDE = "import uvicorn; uvicorn.run = lambda app, **options: uvicorn.Config(app, **options)\n"


def blocks(page, *languages):
    """Not the samples that a page shows whole, which `make interop` runs."""
    text = re.sub(r"(?s)/samples/[^)]*\):\n\n```.*?```", "", page.read_text("utf-8"))
    found = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", text)
    return [code for language, code in found if language in languages]


def each(examples_of):
    cases = [
        pytest.param(example, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, example in enumerate(examples_of(page))
    ]
    return pytest.mark.parametrize("example", cases)


def is_script(code):
    return "await call(" in code


def scripts(page):
    """test_guide.py runs those of the recipes, which each need their own setting."""
    return [] if page.name == "recipes.md" else filter(is_script, blocks(page, "python"))


def programs(page):
    """A page's Python blocks build on each other."""
    parts = [code for code in blocks(page, "python") if not is_script(code)]
    return ["\n".join(parts)] if parts and page.name not in RUN_ELSEWHERE else []


def commands(page):
    text = "".join(blocks(page, "sh", "console")).replace("\\\n", " ")
    return re.findall(r"(?m)^(?:\$ |(?:\w+=\S+ )*)toolnexus-gen( .*|)$", text)


@pytest.fixture
def depot(tmp_path):
    """A folder with the sample's document and tools, and the variables for its running API."""
    shutil.copy(DEPOT, tmp_path / "openapi.yaml")
    generate(DEPOT, tmp_path / "my_api_tools")
    with depot_api.running() as url:
        values = {"BASE_URL": url, "AUTH_TOKEN": depot_api.TOKEN}
        prefixes = ("DEPOT_TOOLS", "MY_API_TOOLS")
        yield {f"{prefix}_{name}": values[name] for prefix in prefixes for name in values}


@each(programs)
def test_a_program_runs(example, depot, tmp_path):
    tokens = {name: name.lower() for name in re.findall(r'os\.environ\["(\w+)"\]', example)}
    with Server("my_api_tools", env=depot, cwd=tmp_path) as server:
        code = PRELUDE + example.replace("http://127.0.0.1:8000", server.url)
        if "async def main" in code and "asyncio.run" not in code:
            code += "\nimport asyncio; asyncio.run(main())"
        (tmp_path / "example.py").write_text(code)
        options = {"cwd": tmp_path, "env": environment(tokens | depot), "text": True}
        printed = subprocess.check_output([*QUICK_PYTHON, "example.py"], **options)
    assert "is_error=True" not in printed and not printed.startswith("HTTP ")


@each(scripts)
def test_a_script_pauses_once_and_finishes(example, depot, tmp_path):
    with Server("my_api_tools", "--scripts", env=depot | TOKENS, cwd=tmp_path) as server:
        parked = server.caller(AGENT).invoke("run_script", {"code": example}).json
        assert server.caller(REVIEWER).decide(parked["approval_id"]).json["result"] == "removed 2"


def test_the_readmes_rule_asks_above_its_limit(depot, tmp_path):
    (tmp_path / "toolnexus.toml").write_text(blocks(ROOT / "README.md", "toml")[0])
    toolnexus_gen(cwd=tmp_path)
    assert toolnexus_gen("check", "depot_tools", env=depot, cwd=tmp_path).endswith(
        "No problems found.\n"
    )
    [shown] = blocks(ROOT / "README.md", "text")
    source = (tmp_path / "depot_tools/items.py").read_text()
    assert set(shown.splitlines()) - set(source.splitlines()) == {"    input_schema={...},"}
    with Server("depot_tools", env=depot | TOKENS, cwd=tmp_path) as server:
        for quantity, status in ((100, 200), (101, 202)):
            arguments = {"item_id": 1, "quantity": quantity}
            assert server.caller(AGENT).invoke("update_item", arguments).status == status


@each(commands)
def test_a_command_has_the_flags_that_it_is_shown_with(example, monkeypatch):
    ran = []

    def instead(ctx, callback, /, *arguments, **values):
        ran.append(ctx.command.name)

    monkeypatch.setattr(click.Context, "invoke", instead)
    main(shlex.split(example, comments=True), standalone_mode=False)
    assert len(ran) > 1


@each(lambda page: blocks(page, "toml"))
def test_settings_load(example, tmp_path, monkeypatch):
    data, file = tomllib.loads(example), tmp_path / "example.toml"
    if "callers" in data:
        for variable in re.findall(r'"([A-Z_]+)"', example):
            monkeypatch.setenv(variable, variable.lower())
        file.write_text(example)
        assert len(read_callers(file, False).tokens) >= len(data["callers"])
    else:
        file.write_text(example if data.keys() & {"spec", "apis"} else f'spec = "a"\n{example}')
        assert read_config(file)


@each(lambda page: blocks(page, "json"))
def test_json_is_json(example):
    assert json.loads(example)


@each(lambda page: blocks(page, "yaml"))
def test_yaml_is_yaml(example):
    assert yaml.safe_load(example)
