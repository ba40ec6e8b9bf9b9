import pytest

from toolnexus_runtime.errors import ArgumentError, ConfigurationError
from toolnexus_runtime.schemas.validation import ArgumentValidator

STRING = {"type": "string"}
LINE = {"type": "object", "properties": {"sku": STRING}, "required": ["sku"]}
SCHEMA = {
    "type": "object",
    "properties": {
        "quantity": {"type": "integer", "minimum": 1},
        "wood": {"enum": ["oak", "elm"]},
        "lines": {"type": "array", "items": LINE | {"additionalProperties": False}},
        "either": {"anyOf": [STRING, LINE]},
        "day": {"type": "string", "format": "date"},
    },
    "additionalProperties": False,
}


def message_for(arguments, schema=SCHEMA):
    with pytest.raises(ArgumentError) as raised:
        ArgumentValidator(schema).accept(arguments)
    return str(raised.value).removeprefix("Invalid arguments: ").removesuffix(".")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"quantity": 0}, "'quantity': 0 is less than the minimum of 1"),
        ({"quantity": "many"}, '\'quantity\': "many" is not of type "integer"'),
        ({"wood": "ash"}, '\'wood\' must be one of ["oak", "elm"]'),
        ({"lines": [{"sku": "a"}, {}]}, "missing required argument 'lines[1].sku'"),
        ({"either": {"sku": 1}}, "'either.sku': 1 is not of type \"string\""),
        ({"quantiy": 1}, "unknown argument 'quantiy' (did you mean 'quantity'?)"),
        ({"z": 1}, "unknown argument 'z' (this tool takes quantity, wood, lines, either, day)"),
    ],
)
def test_the_message_names_the_argument(arguments, message):
    assert message_for(arguments) == message


@pytest.mark.parametrize("properties", [{"properties": {}}, {}])
def test_a_tool_without_arguments_says_so(properties):
    schema = {"type": "object", "additionalProperties": False} | properties
    assert message_for({"z": 1}, schema) == "unknown argument 'z' (this tool takes none)"


def test_a_value_that_fits_no_alternative_is_told_what_would():
    assert message_for({"either": 5}) == "'either' must be of type string or object"


def test_a_nested_unknown_property_is_named():
    message = message_for({"lines": [{"sku": "a", "colour": 1}]})
    assert message.startswith("'lines[0]': ")
    assert "colour" in message


def test_all_problems_come_at_once():
    message = message_for({"quantity": 0, "z": 1}, SCHEMA | {"required": ["wood"]})
    assert all(name in message for name in ("'quantity'", "'z'", "'wood'"))


@pytest.mark.parametrize(
    "arguments",
    [{"quantity": "x" * 10**6}, {"x" * 10**6: 1}, {"lines": [{}] * 10**4}],
    ids=["value", "name", "count"],
)
def test_the_message_stays_short(arguments):
    assert len(message_for(arguments)) < 1000


def test_formats_are_left_to_the_api():
    assert ArgumentValidator(SCHEMA).accept({"day": "today"}) == {"day": "today"}


@pytest.mark.parametrize("value", [object(), {1: 2}, float("nan")], ids=["object", "key", "nan"])
def test_what_is_not_json_is_refused(value):
    assert message_for({"either": value})


@pytest.mark.parametrize("depth", [300, 100_000])
def test_deep_nesting_is_refused(depth):
    value = 1
    for _ in range(depth):
        value = {"a": value}
    assert message_for(value, {"type": "object", "properties": {"a": {"$ref": "#"}}})


def test_a_broken_schema_is_the_tools_fault():
    with pytest.raises(ConfigurationError, match="input schema is not valid"):
        ArgumentValidator({"type": "text"})


def test_a_schema_fetches_nothing(upstream):
    with pytest.raises(ConfigurationError):
        ArgumentValidator({"properties": {"a": {"$ref": upstream.url + "/a.json"}}})
    assert upstream.requests == []


def paying(kind, **properties):
    return {
        "type": "object",
        "required": ["kind", *properties],
        "properties": {"kind": kind, **properties},
    }


CARD, BANK = paying({"const": "card"}, number=STRING), paying({"enum": ["bank"]}, iban=STRING)
BASE = {"properties": {"kind": {"enum": ["card", "bank"]}}}


@pytest.mark.parametrize("keyword", ["anyOf", "oneOf"])
@pytest.mark.parametrize(
    "forms",
    [
        [CARD, BANK],
        [CARD, BANK, {"type": "null"}],
        [{"$ref": "#/$defs/card"}, {"$ref": "#/$defs/bank"}],
        [{"allOf": [BASE, CARD]}, {"allOf": [BASE, BANK]}],
        [{"anyOf": [CARD, BANK]}, STRING],
    ],
)
@pytest.mark.parametrize(
    ("to", "message"),
    [
        ({"kind": "paypal"}, '\'to.kind\' must be one of ["card", "bank"]'),
        ({"kind": "paypal", "iban": "x"}, '\'to.kind\' must be one of ["card", "bank"]'),
        ({"iban": "x"}, 'missing required argument \'to.kind\' (one of ["card", "bank"])'),
        ({"kind": "card", "iban": "x"}, "missing required argument 'to.number'"),
    ],
)
def test_a_union_is_explained_by_its_discriminator(keyword, forms, to, message):
    schema = {"properties": {"to": {keyword: forms}}, "$defs": {"card": CARD, "bank": BANK}}
    assert message_for({"to": to}, schema) == message


@pytest.mark.parametrize(
    ("union", "value", "message"),
    [
        ({"anyOf": [{"const": "a"}, {"enum": ["b"]}]}, "c", '\'v\' must be one of ["a", "b"]'),
        (
            {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]},
            {},
            "no allowed form fits 'v': it needs one of 'a', 'b'",
        ),
        (
            {"anyOf": [{"minimum": 5}, {"maximum": 1}]},
            3,
            (
                "no allowed form fits 'v': either 'v': 3 is less than the minimum of 5, "
                "or 'v': 3 is greater than the maximum of 1"
            ),
        ),
        ({"oneOf": [STRING, {}]}, "a", "'v': it fits more than one form, and must fit only one"),
    ],
)
def test_a_union_without_a_discriminator_says_what_would_fit(union, value, message):
    assert message_for({"v": value}, {"properties": {"v": union}}) == message


def test_a_value_of_the_wrong_type_is_still_told_the_choices():
    schema = {"properties": {"wood": STRING | {"enum": ["oak", "elm"]}}}
    assert 'must be one of ["oak", "elm"]' in message_for({"wood": True}, schema)
