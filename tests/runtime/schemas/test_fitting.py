import json

from toolnexus_runtime.schemas.fitting import Fitter

PROSE = "The first sentence. " + "More follows here. " * 40


def an_object(**properties):
    return {"type": "object", "properties": properties, "additionalProperties": False}


def test_a_schema_that_fits_loses_only_markup():
    fitted = Fitter().fit(an_object(a={"type": "string", "description": "An <b>id</b>."}), 1000)
    assert fitted == (an_object(a={"type": "string", "description": "An id."}), False)


def test_prose_gives_way_before_structure_and_deeper_prose_first():
    leaf = {"type": "string", "enum": ["x"], "description": PROSE}
    schema = an_object(a={**an_object(**{f"k{n}": leaf for n in range(20)}), "description": PROSE})
    fitted, is_cut = Fitter().fit(schema, 1300)
    assert is_cut
    assert fitted["properties"]["a"]["description"].startswith("The first sentence.")
    assert fitted["properties"]["a"]["properties"]["k19"] == {"type": "string", "enum": ["x"]}


def test_the_deepest_levels_are_loosened_first():
    deep = an_object(**{f"k{n}": {"type": "string"} for n in range(100)})
    schema = an_object(a=an_object(b=deep), z={"type": "string", "enum": ["x", "y"]})
    assert Fitter().fit(schema, 600).schema == an_object(
        a=an_object(b={"type": "object"}), z={"type": "string", "enum": ["x", "y"]}
    )


def test_a_huge_enum_goes_without_taking_its_neighbours():
    zones = {"type": "string", "maxLength": 40, "enum": [f"zone{n}" for n in range(500)]}
    fitted = Fitter().fit(an_object(zone=zones, size={"enum": ["s", "m"]}), 600).schema
    assert fitted == an_object(zone={"type": "string", "maxLength": 40}, size={"enum": ["s", "m"]})


def test_of_too_many_arguments_the_required_stay_and_the_root_opens():
    schema = an_object(**{f"filter_{n}": {"type": "string"} for n in range(900)})
    fitted = Fitter().fit({**schema, "required": ["filter_899"]}, 2000).schema
    assert 1900 < len(json.dumps(fitted)) <= 2000
    assert fitted["required"] == ["filter_899"] and "filter_899" in fitted["properties"]
    assert "additionalProperties" not in fitted


def test_definitions_that_are_out_of_reach_go():
    definitions = {f"D{n}": an_object(next={"$ref": f"#/$defs/D{n + 1}"}) for n in range(200)}
    schema = {**an_object(a={"$ref": "#/$defs/D0"}), "$defs": {**definitions, "D200": {}}}
    assert list(Fitter().fit(schema, 520).schema["$defs"]) == ["D0", "D1", "D2", "D3"]
