import pytest

from tests.support.documents import NUMBER, TEXT, build, document, fields, operation
from tests.support.replies import THINGS, answering
from toolnexus_runtime import Paging


def post(path="/runs/filter", name="read_runs", status="200", arguments=None, **prose):
    body = fields(offset=NUMBER, limit=NUMBER, **arguments or {})
    responses = answering(THINGS, status=status)
    return document({path: {"post": operation(name, body=body, responses=responses, **prose)}})


@pytest.mark.parametrize(
    "source",
    [
        post(),
        post("/runs:search", None, arguments={"query": TEXT}),
        post("/runs", None, summary="List runs"),
        post("/#X-Amz-Target=Batch.DescribeRuns", None),
        post("/tables/query", "query_table", arguments={"query": fields(owner=TEXT)}),
    ],
)
def test_a_post_that_searches_and_pages_is_a_read_and_is_reported_as_a_guess(source):
    package = build(source)
    assert package.tool.effects.read_only
    assert package.tool.paging == Paging("offset", argument="offset")
    assert f"taken for reads: {package.tool.name}." in package.report.notes[-1]
    assert "| read (guessed) |" in (package.report.output / "README.md").read_text()
    assert package.warnings == []


@pytest.mark.parametrize("confirm", ["delete", "risky", "writes"])
@pytest.mark.parametrize(
    "source",
    [
        post("/runs", "create_run"),
        post("/runs", None),
        post("/searches", "create_search"),
        post(status="201"),
        post(name="get_or_create_runs"),
        post(name="grab_and_list_runs"),
        post(name="search_and_delete"),
        post(name="claim_list"),
        post("/runs/reserve", "get_runs"),
        post("/runs/read", "markAsRead"),
        post("/runs/search/export", None),
        post(summary="Cancel the runs that match"),
        post(description="Finds runs, and marks them as seen."),
        post(description="Updates the runs that match."),
        post(arguments={"action": {"enum": ["list", "delete"]}}),
        post(arguments={"update": fields(state=TEXT)}),
        post("/query", "query", arguments={"query": TEXT}),
        post("/search", "search", arguments={"q": TEXT | {"description": "Any SQL."}}),
        post("/search", "search", arguments={"statement": TEXT}),
    ],
)
def test_whatever_may_write_stays_a_write(source, confirm):
    tool = build(source, confirm=confirm).tool
    assert not tool.effects.read_only and tool.paging is None
    assert tool.confirm or confirm != "writes"


def test_a_search_that_does_not_page_is_left_a_write():
    source = document({"/search": {"post": operation("search", body=fields(q=TEXT))}})
    assert not build(source).tool.effects.read_only


def test_a_guess_lifts_no_approval_and_adds_no_retries():
    package = build(post(), confirm="writes", tools={"*": {"retries": 2}})
    assert package.tool.paging and (package.tool.confirm, package.tool.retries) == (True, 0)
    assert "A guess lifts no approval" in package.report.notes[-1]


def test_a_rule_overrides_the_guess_or_confirms_it():
    for rule in ({"effects": "write"}, {"paging": False}, {"hide": ["offset"]}):
        tool = build(post(), tools={"*": rule}).tool
        assert (tool.effects.read_only, tool.paging) == (False, None)
    package = build(post("/runs", None), confirm="writes", tools={"*": {"effects": "read"}})
    assert package.tool.paging and not package.tool.confirm
    assert not any("taken for reads" in note for note in package.report.notes)
