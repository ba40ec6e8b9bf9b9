import pytest

from toolnexus_runtime.rules.evaluation import expression
from toolnexus_runtime.rules.syntax import RuleError

LARGE = "has(args.body.amount) && args.body.amount > 100"


def outcome(when, args, spread=()):
    try:
        return expression(when).holds(args, {"name": "agent"}, spread)
    except RuleError:
        return "unknown"


@pytest.mark.parametrize(
    ("when", "args", "expected"),
    [
        (LARGE, {"body": {"amount": 100}}, False),
        (LARGE, {"body": {"other": 500}}, False),
        (LARGE, {"body": {"amount": 100.5}}, True),
        (LARGE, {"body": {"amount": 2**70}}, True),
        (LARGE, {"body": {"Amount": 500}}, True),
        (LARGE, {"body": {"amount[]": "500"}}, "unknown"),
        (LARGE, {"body": {"amount": 1, "AMOUNT": 500}}, "unknown"),
        (LARGE, {"body": {"AMOUNT": 500, "amount": 1}}, "unknown"),
        (LARGE, {"body": {"amount.value": 500}}, "unknown"),
        (LARGE, {"body": {"Amount": {"value": 500}}}, "unknown"),
        (LARGE, {"body": {"amount": "500"}}, "unknown"),
        (LARGE, {"body": {"amount": None}}, "unknown"),
        (LARGE, {"body": {"amount": float("nan")}}, "unknown"),
        (LARGE, {"body": '{"amount": 500}'}, "unknown"),
        (LARGE, {"body": "amount=500"}, "unknown"),
        (LARGE, {}, "unknown"),
        ("double(args.amount) > 100.0", {"amount": "NaN"}, "unknown"),
        ("double(args.amount) > 100.0", {"amount": "99.50"}, False),
        ("args.repo == 'prod'", {"repo": "production"}, False),
        ("args.repo == 'prod'", {"repo": "PROD "}, True),
        ("args.repo == 'prod'", {"repo": ["prod"]}, True),
        ("args.repo.startsWith('Prod-')", {"repo": "pROD-1"}, True),
        ("args.repo != 'sandbox'", {"repo": "sandbox"}, False),
        ("args.repo != 'sandbox'", {"repo": "Sandbox"}, True),
        ("args.id in [7, 8]", {"id": "007"}, True),
        ("args.id == '7'", {"id": 7}, True),
        ("args.id != '007'", {"id": "007"}, False),
        ("args.private == false", {"private": "False"}, True),
        ("args.private == false", {"private": 0}, True),
        ("args.private == false", {"private": True}, False),
        ("'bug' in args.labels", {"labels": ["BUG"]}, True),
        ("args.body.contains('delete')", {"body": r'{"do": "\u0064elete"}'}, True),
        ("args.body.contains('delete')", {"body": "do=%64elete"}, True),
        (
            "args.ops.exists(o, has(o.action) && o.action == 'delete')",
            {"ops": [{"Action": "Delete"}]},
            True,
        ),
        ("size(args) > 1 && caller.name == 'agent'", {"a": 1, "b": 2}, True),
        ("args.amount", {"amount": 1}, "unknown"),
    ],
)
def test_no_other_spelling_gets_round_a_condition(when, args, expected):
    assert outcome(when, args) == expected


def test_a_name_that_lands_beside_the_arguments_cannot_stand_in_for_one():
    when = "has(args.amount) && args.amount > 100"
    assert outcome(when, {"Amount": 500}) == "unknown"
    assert outcome(when, {"filter": {"Amount": 500}}, ["Amount"]) == "unknown"
    assert outcome(when, {"amount": 1, "filter": {"amount": 500}}, ["amount"]) == "unknown"
    assert outcome(when, {"amount": 1, "filter": {"wood": "oak"}}, ["wood"]) is False


@pytest.mark.parametrize(
    ("body", "total"), [({"n": 2.5}, 2.5), ({"n": -5}, 0), ({"N": 9}, 9), ({}, 0)]
)
def test_a_total_is_the_most_that_the_api_may_read(body, total):
    assert expression("has(args.body.n) ? args.body.n : 0").amount({"body": body}, {}, ()) == total
