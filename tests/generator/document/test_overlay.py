from pathlib import Path

import pytest
import yaml

from tests.support.documents import build, document, operation, parameter, save
from toolnexus_gen import GenerationError
from toolnexus_gen.document.overlay import apply_overlay
from toolnexus_gen.problems import Problems

SETS = Path(__file__).parents[4] / "shared" / "overlay"
SOURCE = document({"/a": {"get": operation("read", *map(parameter, "abc")), "put": operation()}})


def mended(*actions):
    overlay = {"overlay": "1.1.0", "info": {"title": "Mends", "version": "1"}, "actions": actions}
    return build(SOURCE, overlays=[save("overlay.json", overlay)])


def test_actions_apply_in_order():
    package = mended(
        {"target": "$.paths.*.put", "remove": True},
        {"target": "$..parameters[?@.name != 'b']", "remove": True},
        {
            "target": "$.paths['/a'].get",
            "update": {"summary": "New.", "parameters": [parameter("d")]},
        },
        {"target": "$.paths['/a'].get.operationId", "copy": "$.info.title"},
    )
    assert (package.tool.name, package.tool.description) == ("shop", "New.")
    assert list(package.properties) == ["b", "d"]


def test_a_target_that_matches_nothing_warns():
    package = mended({"target": "$.paths['/b']", "remove": True})
    assert package.warnings == ["Overlay target matches nothing"]


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ({"target": "paths..[", "remove": True}, "not RFC 9535 JSONPath"),
        ({"target": "$.info"}, "needs one of update"),
        ({"target": "$.info", "update": 3}, "is an object"),
        ({"target": "$", "remove": True}, "removes the whole document"),
    ],
)
def test_a_bad_action_is_named(action, cause):
    with pytest.raises(GenerationError, match=f"overlay.json, action 1.*{cause}"):
        mended(action)


@pytest.mark.skipif(not SETS.is_dir(), reason="The specification's sets are not in ../shared.")
def test_the_specifications_own_sets_pass():
    folders = [path.parent for path in SETS.glob("*/overlay.yaml")]
    assert folders
    for folder in folders:
        source, overlay, wanted = (
            yaml.safe_load((folder / f"{name}.yaml").read_bytes())
            for name in ("openapi", "overlay", "output")
        )
        apply_overlay(source, overlay, folder.name, Problems())
        assert source == wanted, folder.name
