import json

from tests.support.documents import (
    NUMBER,
    TEXT,
    build,
    document,
    fields,
    operation,
    parameter,
    run,
    save,
)
from toolnexus_runtime import Budget, Condition

CONFIG = """
spec = "api.json"
output = "shop_tools"

[tools.create_refund]
confirm_when = "args.amount > 100"
deny_when = { when = "has(args.amount) && args.amount > 5000", message = "Ask \\"finance\\"." }
budget = { total = "args.amount", limit = 500, per = "24h" }

[tools."method:delete"]
budget = { limit = 20, per = "1h" }
"""


def source(**properties):
    remove = {"delete": operation(None, parameter("id", "path"))}
    refund = operation("createRefund", body=fields(note=TEXT, **properties))
    return document({"/refunds": {"post": refund}, "/refunds/{id}": remove, "/orders/{id}": remove})


def project(config=CONFIG, **properties):
    save("api.json", source(**properties or {"amount": NUMBER}))
    save("toolnexus.toml", config)


def test_rules_are_written_into_the_declarations_and_all_apply():
    rules = {
        "create_refund": {
            "confirm_when": ["args.amount > 100", "has(args.note)"],
            "message": "Why.",
        },
        "method:post": {"confirm_when": "caller.name == 'intern'"},
        "method:delete": {"budget": {"limit": 20, "per": "1h"}},
    }
    package = build(source(amount=NUMBER), tools=rules)
    assert package.registry["create_refund"].rules.confirm_when == (
        Condition("args.amount > 100", message="Why."),
        Condition("has(args.note)", message="Why."),
        Condition("caller.name == 'intern'"),
    )
    shared = Budget(limit=20, per="1h", name="shop_tools/method:delete")
    assert [tool.rules.budget for tool in package.registry.subset("method:delete")] == [
        (shared,)
    ] * 2
    assert "at most 20 calls per 1h" in (package.report.output / "README.md").read_text()


def test_a_misspelt_or_removed_field_stops_the_run():
    project(CONFIG.replace('"args.amount > 100"', '"args.amuont > 100"'))
    misspelt = run()
    assert misspelt.exit_code == 1 and "Did you mean `amount`" in misspelt.stderr
    project(cents=NUMBER)
    assert "there is no args.amount" in run().stderr


def test_any_change_to_a_rule_is_safety_relevant():
    project()
    assert run().exit_code == run("--check").exit_code == 0
    for old, new in (("> 100", "> 200"), ("limit = 20", "limit = 21"), ("finance", "sales")):
        project(CONFIG.replace(old, new))
        changes = json.loads(run("--check", "--json").stdout)["packages"][0]["changes"]
        assert {(change["severity"], change["kind"]) for change in changes} == {
            ("safety", "rule-changed")
        }


def test_an_apis_own_rule_does_not_replace_a_shared_one():
    project("""
        [tools.create_refund]
        deny_when = "args.amount > 9"
        [apis.shop]
        spec = "api.json"
        tools.create_refund.deny_when = "args.amount < 0"
        """)
    run()
    assert run("list", "shop_tools").stdout.count("deny when") == 2
