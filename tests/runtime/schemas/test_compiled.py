from concurrent.futures import ThreadPoolExecutor

import pytest

from toolnexus_runtime.errors import ArgumentError, ConfigurationError
from toolnexus_runtime.schemas import compiled
from toolnexus_runtime.schemas.validation import ArgumentValidator


def linked(count):
    """Entities that each lead to all the others."""

    def entity(number):
        links = {f"to{step}": {"$ref": f"#/$defs/{(number + step) % count}"} for step in (1, 7)}
        fields = {f"f{n}": {"type": "integer"} for n in range(8)}
        return {"type": "object", "properties": fields | links}

    return entity(0) | {"$defs": {str(number): entity(number) for number in range(count)}}


@pytest.fixture
def kept(monkeypatch):
    monkeypatch.setattr(compiled, "KEPT", compiled.Kept())
    return compiled.KEPT


def test_of_a_huge_schema_only_what_a_call_touches_is_compiled(kept):
    validator = ArgumentValidator(linked(500))
    assert validator.accept({"to1": {"to7": {"f0": "1"}}}) == {"to1": {"to7": {"f0": 1}}}
    with pytest.raises(ArgumentError, match="'to7.f3': true is not"):
        validator.accept({"to7": {"f3": True}})
    assert kept.weight < 100


def test_all_tools_share_one_budget_and_work_on_beyond_it(kept, monkeypatch):
    monkeypatch.setattr(compiled, "_HEAVIEST_IN_ALL", 500)
    validators = [ArgumentValidator(linked(20)) for _ in range(10)]
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda one: one.accept({"to1": {"f0": "1"}}), validators * 5))
    assert results == [{"to1": {"f0": 1}}] * 50
    assert 0 < kept.weight <= 500


@pytest.mark.parametrize("count", [2, 500])
@pytest.mark.parametrize(
    "fault", [{"type": "text"}, {"required": True}, {"anyOf": 5}, {"items": 1}]
)
def test_a_fault_anywhere_in_a_schema_is_the_tools(count, fault):
    schema = linked(count)
    schema["$defs"][str(count - 1)] = fault
    with pytest.raises(ConfigurationError, match="input schema is not valid"):
        ArgumentValidator(schema)


@pytest.mark.parametrize("count", [2, 500])
@pytest.mark.parametrize("fault", [{"$ref": "#/$defs/gone"}, {"pattern": "("}])
def test_a_dangling_reference_or_a_broken_pattern_is_the_tools(count, fault):
    schema = linked(count)
    schema["$defs"]["1"]["properties"]["f0"] = fault
    with pytest.raises(ConfigurationError, match="input schema is not valid"):
        ArgumentValidator(schema).accept({"to1": {"f0": "x"}})
