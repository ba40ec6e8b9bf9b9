"""A curated package meets each kind of change: on a small document, and on GitHub's."""

import json
import tarfile
from copy import deepcopy
from pathlib import Path

import pytest

from tests.support.documents import NUMBER, TEXT, document, fields, operation, parameter, run, save
from tests.support.replies import answering
from toolnexus_gen import generate

CORPUS = Path(__file__).parents[4] / "shared" / "corpus.tar.xz"
ISSUES = "/repos/{owner}/{repo}/issues"
CONFIG = """
spec = "github.json"
output = "github_tools"
confirm = "delete"
"""
DOZEN = """
include = [
    "path:/repos/{owner}/{repo}/issues", "issues_get", "issues_update",
    "issues_list_comments", "issues_create_comment", "issues_delete_comment",
    "pulls_list", "pulls_get", "pulls_list_files", "repos_get", "repos_get_content",
]
"""
PIN = """
[tools."*"]
pin = { owner = "acme" }
"""


def small_document():
    where = parameter("owner", "path"), parameter("repo", "path")
    listing = operation("issues/list-for-repo", *where, parameter("labels"))
    return document({ISSUES: {"get": listing, "post": operation("issues/create", *where)}})


def github_document():
    if not CORPUS.exists():
        pytest.skip("GitHub's document is not in ../shared.")
    with tarfile.open(CORPUS) as archive:
        member = next(one for one in archive if one.name.endswith("github-rest.json"))
        return json.load(archive.extractfile(member))


@pytest.fixture(scope="module", params=[small_document, github_document])
def source(request):
    return request.param()


def listing(source):
    return source["paths"][ISSUES]["get"]


def without_labels(source):
    listing(source)["parameters"] = [
        one
        for one in listing(source)["parameters"]
        if not one.get("name", one.get("$ref")).endswith("labels")
    ]


def with_labels(source, **how):
    without_labels(source)
    listing(source)["parameters"].append(parameter("labels", **how))


def add_tool(source):
    source["paths"][ISSUES]["put"] = operation("issues/triage", parameter("owner", "path"))


def add_credential(source):
    source["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    listing(source)["security"] = [{"token": []}]
    source["security"] = []


def rename_to_a_deletion(source):
    source["paths"][ISSUES]["post"]["operationId"] = "issues/purge"


CHANGES = {
    ("safety", "tool-added"): add_tool,
    ("safety", "url-changed"): lambda s: s.update(servers=[{"url": "https://other.example"}]),
    ("safety", "credential-changed"): add_credential,
    ("safety", "approval-changed"): rename_to_a_deletion,
    ("breaking", "tool-removed"): lambda s: s["paths"][ISSUES].pop("post"),
    ("breaking", "argument-removed"): without_labels,
    ("breaking", "argument-required"): lambda s: with_labels(s, required=True),
    ("breaking", "argument-retyped"): lambda s: with_labels(s, schema=NUMBER),
    ("other", "argument-added"): lambda s: listing(s)["parameters"].append(parameter("age")),
    ("other", "description-changed"): lambda s: listing(s).update(description="New words."),
}


def check(source, *changes):
    # The changes touch only these parts, and GitHub's whole document is slow to copy.
    paths = source["paths"] | {ISSUES: deepcopy(source["paths"][ISSUES])}
    source = source | {"paths": paths, "components": dict(source.get("components", {}))}
    for change in changes:
        change(source)
    save("github.json", source)
    result = run("--check", "--json")
    assert result.stdout, result.stderr
    (report,) = json.loads(result.stdout)["packages"]
    return result.exit_code, [(one["severity"], one["kind"]) for one in report["changes"]]


def test_each_change_gets_its_report_and_exit_code(source):
    is_github = len(source["paths"]) > 1
    save("github.json", source)
    save("toolnexus.toml", CONFIG + (DOZEN if is_github else "") + PIN)
    assert run().exit_code == 0
    tools = json.loads(run("list", "github_tools", "--json").stdout)["tools"]
    assert len(tools) == (12 if is_github else 2)
    assert not any("owner" in tool["input_schema"]["properties"] for tool in tools)
    request = run("call", "github_tools", "issues_list_for_repo", '{"repo": "x"}', "--dry-run")
    assert "/repos/acme/x/issues\n" in request.stdout

    assert check(source) == (0, [])
    for wanted, change in CHANGES.items():
        code, found = check(source, change)
        assert (code, found[0]) == (1, wanted)
    _, found = check(source, CHANGES["other", "description-changed"], without_labels, add_tool)
    assert [severity for severity, _ in found] == ["safety", "breaking", "other"]
    said = run().stderr
    assert (
        said.index("Safety-relevant")
        < said.index("argument 'labels' removed")
        < said.index("Other")
    )
    assert run("--check").exit_code == 0


@pytest.mark.parametrize(
    ("select", "items", "lost"),
    [
        ("items[].{id: id, total: total}", {"type": "array", "items": fields(id=TEXT)}, "total"),
        ("sort_by(items, &total)", {"type": "array", "items": fields(id=TEXT)}, "total"),
        ("items[].total", fields(total=TEXT), "[]"),
    ],
)
def test_a_select_that_a_changed_reply_has_broken_is_a_breaking_change(select, items, lost):
    def listing(items):
        read = operation("read", responses=answering(fields(items=items)))
        return save("api.json", document({"/a": {"get": read}}))

    whole = {"type": "array", "items": fields(id=TEXT, total=TEXT)}
    generate(listing(whole), tools={"read": {"select": select}})
    report = generate(listing(items), check=True)
    assert not report.up_to_date
    assert (report.changes[0].severity, report.changes[0].kind) == ("breaking", "select-broken")
    assert f"reads {lost}," in report.changes[0].detail
    assert any(f"read ({lost})" in note for note in generate("api.json").notes)
    assert generate("api.json", check=True).changes == []
