import json

import pytest

from toolnexus_runtime.results.cutting import cut, skipped

COUNT = 800_000


@pytest.fixture(scope="module")
def numbers():
    return json.dumps(list(range(COUNT)), separators=(",", ":"))


def test_a_list_of_very_many_items_is_cut_and_counted(numbers):
    assert cut(numbers, 12)[:2] == ("[0,1,2,3,4]", "the first 5 of 800,000 items")
    assert "of 800,000 items of `all`" in cut(f'{{"all":{numbers},"next":1}}', 1000)[1]


def test_an_offset_reaches_into_very_many_items(numbers):
    assert json.loads(skipped(numbers, 500_000)) == list(range(500_000, COUNT))
    assert skipped(numbers, COUNT) == "[]"


@pytest.mark.parametrize(
    ("before", "after", "path"),
    [
        ('{"total":1.50,"rows":', ',"next":"b"}', "rows"),
        ('{"note":"[","rows":', ',"next":"]"}', "rows"),
        ('{"errors":[],"rows":', ',"ids":[1]}', "rows"),
        ('{"data":{"rows":', "}}", "data.rows"),
    ],
)
def test_a_wrapped_list_is_cut_whatever_brackets_stand_beside_it(before, after, path):
    rows = [f"é{number:03}" for number in range(900)]
    kept, losses, _ = cut(before + json.dumps(rows, ensure_ascii=False) + after, 2000)
    shown = json.loads(kept.removeprefix(before).removesuffix(after))
    assert 2000 - len('"é000",') < len(kept) <= 2000
    assert shown == rows[: len(shown)]
    assert losses == f"the first {len(shown)} of 900 items of `{path}`"


@pytest.mark.parametrize("widths", [range(1, 60), range(60, 1, -1), [1, 1, 1, 900]])
def test_as_many_items_are_kept_as_fit_however_uneven_they_are(widths):
    items = ["x" * width for width in widths]
    lists = [json.dumps(items[:count], separators=(",", ":")) for count in range(1, len(items))]
    for limit in range(len(lists[0]), len(lists[-1]) + 1):
        assert cut(json.dumps(items), limit)[0] == [one for one in lists if len(one) <= limit][-1]
