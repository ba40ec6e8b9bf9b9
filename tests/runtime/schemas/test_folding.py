import pytest

from toolnexus_runtime.schemas.folding import folded

TEXT = {"type": "string", "description": "Some text."}


def filters(suffixes, **more):
    family = {field + suffix: TEXT for field in "abcd" for suffix in ("", *suffixes)}
    return {"type": "object", "properties": family | more, "additionalProperties": False}


@pytest.mark.parametrize("form", ["__{}", "_{}", ".{}", "[{}]"])
def test_each_way_of_writing_a_suffix_folds(form):
    suffixes = [form.format("gt"), form.format("lt")]
    schema, note = folded(filters(suffixes))
    assert schema == {"type": "object", "properties": dict.fromkeys("abcd", TEXT)}
    assert note.endswith(f": a, b, c, d + {' '.join(suffixes)}.")


def test_a_suffix_of_another_type_says_so():
    flags = {f"{field}__empty": {"type": "boolean"} for field in "abc"}
    note = folded(filters(["__gt", "__lt"], **flags)).note
    assert note.endswith(": a, b, c + __gt __lt __empty(boolean); d + __gt __lt.")


def test_what_the_note_could_not_say_stays():
    own = {"a__gt": {**TEXT, "description": "Its own words."}, "a__rare": TEXT, "z__gt": TEXT}
    schema = filters(["__gt", "__lt", "__n"], **own) | {"required": ["b__lt"]}
    assert folded(schema).schema["properties"].keys() == {*"abcd", *own, "b__lt"}


def test_a_few_suffixes_are_not_worth_folding():
    assert folded(filters(["__gt"])) == (filters(["__gt"]), "")
