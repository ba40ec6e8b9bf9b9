"""The real model. These tests never fetch it: `serve --search --semantic` does, and .ci/run."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.support.needs import require
from tests.support.serving import QUICK_COMMAND, Server, environment, eventually
from tests.support.shop import PACKAGE
from toolnexus_runtime import extras, http_tool
from toolnexus_runtime.catalog import CatalogOptions
from toolnexus_runtime.search.index import SearchIndex
from toolnexus_runtime.search.model import REPOSITORY, TOKENIZER, fetched_before, load_model
from toolnexus_runtime.search.vectors import Vectors

OPERATIONS = """
POST /absences Record that an employee is out of office
GET /invoices List invoices
POST /invoices/{id}/refund Refund an invoice
DELETE /invoices/{id} Delete an invoice
GET /vehicles List vehicles
POST /servers/{id}/restart Restart a server
DELETE /servers/{id} Delete a server
"""


@pytest.fixture(scope="module")
def folder():
    return require(fetched_before(), f"{REPOSITORY} has not been fetched.")


@pytest.fixture
def index(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    lines = (line.split(" ", 2) for line in OPERATIONS.strip().splitlines())
    tools = [
        http_tool(
            name=text.lower().replace(" ", "_"), description=text, method=how, url=f"http://a{path}"
        )
        for how, path, text in lines
    ]
    index = SearchIndex(tools, Vectors(load_model(str(folder))))
    index.meaning.rows.result()
    return index


@pytest.mark.parametrize(
    ("query", "path"),
    [
        ("book a vacation", "/absences"),
        ("which cars do we have", "/vehicles"),
        ("reboot the machine", "/servers/{id}/restart"),
        ("reimburse a customer", "/invoices/{id}/refund"),
    ],
)
def test_a_request_that_shares_no_word_with_its_tool_finds_it(index, query, path):
    assert index.search(query, 1)[0].path == path


@pytest.mark.parametrize("query", ["how tall is Mount Everest", "?!", "\ud800", "发" * 100_000])
def test_a_request_for_something_else_is_not_given_a_confident_answer(index, query):
    assert index.find(query, 5).is_doubtful


def test_a_server_takes_the_model_from_a_folder_with_no_network(folder, shop, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "model", ignore=shutil.ignore_patterns("model.onnx"))
    variables = {"XDG_CACHE_HOME": tmp_path, "HF_HUB_OFFLINE": 1, "HF_HUB_CACHE": tmp_path / "none"}
    flags = ("--search", "--semantic", "--semantic-model", copy)
    with Server(PACKAGE, *flags, env=shop.env | variables) as server:
        eventually(lambda: "Search by meaning is ready." in server.log)
        result = eventually(
            lambda: json.loads(
                server.caller().call("search_tools", {"query": "reimburse"})["content"][0]["text"]
            )["tools"]
        )
        assert result[0]["name"] == "refund"
        assert server.stop() == 0


def test_once_the_model_is_fetched_nothing_is_sent(folder):
    script = """
import os, sys
def forbid(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        os._exit(3)
sys.addaudithook(forbid)
from toolnexus_runtime.search.model import load_model
load_model().embed("text")
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_server_that_cannot_have_the_model_says_so_and_does_not_start(tmp_path):
    done = subprocess.run(
        [*QUICK_COMMAND, "serve", PACKAGE, "--stdio", "--search", "--semantic"],
        env=environment({"HF_HUB_OFFLINE": 1, "HF_HUB_CACHE": tmp_path}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode and "Traceback" not in done.stderr
    assert f"{REPOSITORY} cannot be fetched" in done.stderr and "--semantic-model" in done.stderr


def test_a_folder_without_a_usable_model_is_refused(tmp_path):
    options = {"search": True, "semantic": True, "semantic_model": str(tmp_path)}
    with pytest.raises(ValueError, match=f"must hold {TOKENIZER}"):
        CatalogOptions(**options)
    for name in (TOKENIZER, "model.onnx"):
        (tmp_path / name).write_text("{")
    with pytest.raises(ValueError, match="cannot be used"):
        CatalogOptions(**options)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda module: None)
    with pytest.raises(ValueError, match=r"toolnexus-gen\[semantic\]"):
        CatalogOptions(search=True, semantic=True)


def test_meaning_needs_search():
    with pytest.raises(ValueError, match="needs `search`"):
        CatalogOptions(semantic=True)
