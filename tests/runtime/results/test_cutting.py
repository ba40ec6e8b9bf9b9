import json

import pytest

from toolnexus_runtime.results.cutting import cut, skipped

COUNT = 800_000


@pytest.fixture(scope="module")
def numbers():
    return json.dumps(list(range(COUNT)), separators=(",", ":"))


def test_a_list_of_very_many_items_is_cut_and_counted(numbers):
    assert cut(numbers, 12) == ("[0,1,2,3,4]", "the first 5 of 800,000 items")
    assert "of 800,000 items of `all`" in cut(f'{{"all":{numbers},"next":1}}', 1000)[1]


def test_an_offset_reaches_into_very_many_items(numbers):
    assert json.loads(skipped(numbers, 500_000)) == list(range(500_000, COUNT))
    assert skipped(numbers, COUNT) == "[]"
