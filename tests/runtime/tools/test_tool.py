import json
import os
import subprocess
import sys

import pytest

from tests.support.declaring import declare
from toolnexus_runtime import BaseUrl, Bearer, Body, Env, Param, ToolContext
from toolnexus_runtime.errors import ArgumentError

URL = BaseUrl("https://api.test", env="BASE") + "/crates"
NULLABLE = {"type": ["string", "null"]}
SCHEMA = {
    "type": "object",
    "properties": {"page": NULLABLE, "shelf": NULLABLE, "name": {"type": "string"}},
    "additionalProperties": False,
}


def fingerprint(args=None, method="POST", url=URL, **options):
    return declare(method, url, **options).fingerprint(args or {"a": 1}, ToolContext())


def test_null_is_kept_in_a_json_body_and_dropped_for_a_parameter():
    tool = declare("PATCH", URL, query=["page"], input_schema=SCHEMA)
    assert tool.accept({"page": None, "shelf": None}) == {"shelf": None}
    with pytest.raises(ArgumentError, match="'name': null is not of type"):
        tool.accept({"name": None})


@pytest.mark.parametrize(("method", "body"), [("GET", "json"), ("POST", "form")])
def test_null_is_dropped_where_it_cannot_be_written(method, body):
    tool = declare(method, URL, body=body, input_schema=SCHEMA)
    assert tool.accept({"shelf": None, "name": None}) == {}


def test_null_does_not_hide_a_required_or_unknown_argument():
    tool = declare("GET", URL, input_schema=SCHEMA | {"required": ["name"]})
    with pytest.raises(ArgumentError, match="'name': null is not.*unknown argument 'other'"):
        tool.accept({"name": None, "other": None})


@pytest.mark.parametrize("body", ["json", "form", "multipart"])
def test_a_fingerprint_survives_any_json_round_trip(body):
    before = {"b": {"y": (1.0, 1e22, 0.1), "x": "é"}, "a": [{"q": None, "p": True}]}
    after = json.loads(
        '{"a":[{"p":true,"q":null}],"b":{"x":"\\u00e9","y":[1,1%s,0.1]}}' % ("0" * 22)
    )
    assert fingerprint(before, body=body) == fingerprint(after, body=body)


def test_a_fingerprint_is_the_same_in_another_process():
    script = """
from toolnexus_runtime import *
def count(crates: set[int], wood: str = "oak") -> int: ...
tool = http_tool(
    name="t", description="", method="POST", url=BaseUrl("https://api.test", env=["A"]) + "/x",
    query={"p", "q", "r", "s"}, body=Body("multipart/form-data", files={"f", "g", "h", "i"}),
    auth=[AllOf(Bearer("A"), Basic("B")), OAuth2("C", scopes={"j", "k", "l", "m"})],
)
for each in (tool, define_tool(count)):
    print(each.fingerprint({"p": 1, "f": {"text": "x"}}, ToolContext()))
"""
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": s}
        )
        for s in "12"
    }
    assert len(outputs) == 1


@pytest.mark.parametrize(
    "change",
    [
        {"args": {"a": 2}},
        {"args": {"a": True}},
        {"args": {"a": "1"}},
        {"name": "other"},
        {"method": "PUT"},
        {"url": URL + "/all"},
        {"input_schema": SCHEMA},
        {"params": {"a": Param("header")}},
        {"body": Body("application/merge-patch+json")},
        {"pinned": {"org": "acme"}},
        {"auth": Bearer("KEY")},
    ],
    ids=str,
)
def test_a_fingerprint_changes_with_the_call_or_the_declaration(change):
    assert fingerprint(**change) != fingerprint()


@pytest.mark.parametrize(("variable", "changes"), [("BASE", True), ("ORG", True), ("KEY", False)])
def test_a_fingerprint_follows_settings_but_not_a_rotated_secret(monkeypatch, variable, changes):
    options = {"auth": Bearer("KEY"), "pinned": {"org": Env("ORG")}}
    for name in ("BASE", "ORG", "KEY"):
        monkeypatch.setenv(name, "https://one.test")
    before = fingerprint(**options)
    monkeypatch.setenv(variable, "https://two.test")
    assert (fingerprint(**options) != before) == changes
