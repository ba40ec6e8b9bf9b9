import pytest

from toolnexus_runtime.errors import ArgumentError
from toolnexus_runtime.schemas.validation import ArgumentValidator

ENDLESS = r"^(?=a)(a|aa|a?)+$"
HARD = "a" * 80 + "!"


def takes(schema, value):
    try:
        ArgumentValidator({"properties": {"v": schema}}).accept({"v": value})
    except ArgumentError:
        return False
    return True


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (r"^(?!-)([a-z]+\s?)*(?<!-)$", "ab cd", "-ab"),
        (r"^(?!x)[a-z]+$", "ab", "ab\n"),
        (r"^(?=.)[$a]+$", "$a", "b"),
        (r"^(.)\1$", "aa", "ab"),
        (r"^(?<one>.)\k<one>$", "aa", "ab"),
        (r"^(?!x)\p{L}+$", "jörg", "j0"),
        (r"^([a-z]+\s?)*$", "a" * 5000, "a" * 5000 + "!"),
        (r"^[a-z]+$", "a" * 50_000, "!" + "a" * 50_000),
    ],
    ids=lambda text: text[:20],
)
def test_a_pattern_is_enforced(pattern, good, bad):
    assert takes({"pattern": pattern}, good)
    assert not takes({"pattern": pattern}, bad)


@pytest.mark.parametrize("count", [1, 500])
def test_what_cannot_be_decided_in_time_is_left_to_the_api(count):
    values = [HARD + str(n) for n in range(count)]
    assert takes({"items": {"pattern": ENDLESS}}, values)
    assert not takes({"items": {"pattern": ENDLESS}}, ["b", *values])
    assert not takes({"items": {"type": "string", "pattern": ENDLESS}}, [*values, True])


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"not": {"pattern": ENDLESS}}, HARD),
        ({"oneOf": [{"pattern": ENDLESS}, {"pattern": "!$"}]}, HARD),
        ({"if": {"pattern": ENDLESS}, "then": False}, HARD),
        ({"patternProperties": {ENDLESS: False}}, {HARD: 1}),
        ({"propertyNames": {"pattern": ENDLESS}}, {HARD: 1}),
    ],
)
def test_doubt_is_never_a_reason_to_refuse(schema, value):
    assert takes(schema, value)


@pytest.mark.parametrize("pattern", [r"^[\w.@+-]+$", r"^\w+$", r"^[^\W\d]\w*$", r"^(?!-)\w+\b$"])
def test_a_word_may_be_in_any_script(pattern):
    assert all(takes({"pattern": pattern}, word) for word in ("jorg", "jörg", "木箱", "Ящик"))
    assert not any(takes({"pattern": pattern}, text) for text in ("jö rg", "jörg\n", "☃"))


def test_the_ascii_reading_of_a_word_still_counts():
    assert takes({"pattern": r"^\W+$"}, "ö")
    assert not takes({"pattern": r"^[a-z]+$"}, "jörg")
