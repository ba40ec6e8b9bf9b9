import re

import pytest

from tests.support.documents import TEXT, build, document, fields, operation, parameter, run, save
from tests.support.replies import THINGS, answering, listing, number
from toolnexus_gen import GenerationError, generate
from toolnexus_runtime import Paging

SOURCE = document(
    {
        "/things": {
            "get": operation("list_things", parameter("at"), number("page")),
            "post": operation("add_thing", body=fields(at=TEXT)),
        },
        "/status": {"get": operation("get_status", responses=answering(fields(up=TEXT)))},
    }
)
BY_CURSOR = {"style": "cursor", "argument": "at", "items": "rows", "next": "header:X-At"}


def paging_of(package):
    return {tool.name: tool.paging for tool in package.registry if tool.paging}


@pytest.mark.parametrize("given", [BY_CURSOR, Paging(**BY_CURSOR)])
def test_a_rule_sets_it_on_the_reads_that_have_the_argument_and_is_recorded(given):
    package = build(SOURCE, tools={"*": {"paging": given}})
    assert paging_of(package) == {"list_things": Paging(**BY_CURSOR)}
    output = package.report.output
    assert generate(output.parent / "api.json", output, check=True).up_to_date


def test_the_later_rule_wins_and_false_removes_it():
    rules = {"*": {"paging": BY_CURSOR}, "list_things": {"paging": False}}
    assert paging_of(build(SOURCE, tools=rules)) == {}


@pytest.mark.parametrize(
    ("tool", "rule", "complaint"),
    [
        ("list_things", {"paging": True}, "Write false, or a table"),
        ("list_things", {"paging": {"style": "pages"}}, "The style is one of link, next-url"),
        ("list_things", {"paging": {"style": "page"}}, "needs `argument`"),
        ("list_things", {"paging": BY_CURSOR | {"item": "a"}}, "Did you mean 'items'?"),
        ("list_things", {"paging": BY_CURSOR | {"first": "1"}}, "`first` must be a whole number"),
        ("list_things", {"paging": BY_CURSOR | {"next": 3}}, "`next` must be text"),
        ("list_things", {"paging": BY_CURSOR | {"more": "a.["}}, "`more` is not a JMESPath"),
        ("list_things", {"paging": BY_CURSOR | {"total": "size(a)"}}, "has no function size()"),
        ("list_things", {"paging": BY_CURSOR | {"next": "header:a b"}}, "must name a header"),
        ("list_things", {"paging": BY_CURSOR | {"argument": "pgae"}}, "Did you mean 'page'?"),
        ("list_things", {"paging": BY_CURSOR | {"argument": "at.x"}}, "no argument 'at.x'"),
        ("list_things", {"paging": BY_CURSOR, "hide": ["at"]}, "neither pinned nor hidden"),
        ("add_thing", {"paging": BY_CURSOR}, 'If add_thing is one, add `effects = "read"`'),
    ],
)
def test_a_faulty_rule_is_named(tool, rule, complaint):
    with pytest.raises(GenerationError, match=f"(?s)The rule for '{tool}'.*{re.escape(complaint)}"):
        build(SOURCE, tools={tool: rule})


def test_a_check_reports_each_change_of_paging():
    save("api.json", listing(THINGS, number("page")))
    save("toolnexus.toml", 'spec = "api.json"\n')
    run()
    save("api.json", listing(THINGS, number("page"), headers=["Link"]))
    checked = run("--check")
    assert checked.exit_code == 1
    changed = "list_things: paging changed from page argument=page to"
    assert f"Other changes\n  {changed} link argument=page" in checked.stderr
    save("toolnexus.toml", 'spec = "api.json"\n[tools.list_things]\npaging = false\n')
    assert f"Breaking changes\n  {changed} none" in run("--check").stderr
