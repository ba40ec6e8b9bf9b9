import json
import random
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.documents import TEXT, contents, document, fields, operation, ref, run, save
from toolnexus_gen import generate

CUSTOM = '''
from toolnexus_runtime import define_tool

@define_tool
def double(n: int) -> int:
    """Double a number."""
    return n * 2
'''


def shop(*paths, title="Shop"):
    items = {
        path: {"post": operation(body=fields(note=ref("Note")), tags=[path.split("/")[1]])}
        for path in paths
    }
    source = document(items, components={"schemas": {"Note": fields(text=TEXT)}})
    return save("api.json", source | {"info": {"title": title, "version": "1"}})


def test_the_order_of_paths_changes_nothing():
    paths = [f"/{tag}/{n}" for tag in ("cats", "dogs") for n in range(50)]
    first = generate(shop(*paths), "one/shop_tools")
    random.Random(1).shuffle(paths)
    assert contents(generate(shop(*paths), "two/shop_tools").output) == contents(first.output)


def test_the_bytes_are_the_same_in_every_process():
    shop("/cats", "/dogs", "/eels")
    for seed in "12":
        command = [sys.executable, "-m", "toolnexus_gen", "api.json", "-o", f"{seed}/shop_tools"]
        subprocess.run(command, env={"PYTHONHASHSEED": seed}, check=True, capture_output=True)
    assert contents("1/shop_tools") == contents("2/shop_tools")


def test_a_new_operation_changes_only_its_module_and_the_indexes():
    generate(shop("/cats", "/dogs"))
    report = generate(shop("/cats", "/cats/new", "/dogs"))
    assert report.stale == ["README.md", "cats.py", "manifest.json"]


def test_stale_modules_go_and_hand_written_tools_stay():
    generate(shop("/cats", "/dogs"))
    save("shop_tools/custom.py", CUSTOM)
    generate(shop("/cats"))
    assert not Path("shop_tools/dogs.py").exists()
    assert run("call", "shop_tools", "double", '{"n": 4}').stdout == "8\n"
    assert run("api.json", "--check").exit_code == 0


def test_an_edited_file_is_overwritten_only_by_force():
    generate(shop("/cats"))
    module = Path("shop_tools/cats.py")
    module.write_text(module.read_text() + "raise SystemExit('The old package was run.')\n")
    before = contents("shop_tools")
    for flags in ([], ["--check"]):
        result = run("api.json", *flags)
        assert result.exit_code == 1 and "by hand: cats.py" in result.stderr
    assert contents("shop_tools") == before
    assert run("api.json", "--force").exit_code == run("api.json", "--check").exit_code == 0


def test_a_checkout_with_windows_line_ends_is_not_an_edit():
    generate(shop("/cats"))
    for name, data in contents("shop_tools").items():
        save(f"shop_tools/{name}", data.replace(b"\n", b"\r\n"))
    assert run("api.json", "--check").exit_code == 0


def test_a_file_that_was_not_generated_is_never_replaced():
    save("shop_tools/cats.py", "mine = 1\n")
    result = run(shop("/cats"), "--force")
    assert result.exit_code == 1 and "cats.py" in result.stderr
    assert contents("shop_tools") == {"cats.py": b"mine = 1\n"}


def test_another_apis_package_needs_force():
    generate(shop("/cats"))
    other = shop("/dogs", title="Kennel")
    assert "holds the tools of 'Shop'" in run(other, "-o", "shop_tools").stderr
    assert run(other, "-o", "shop_tools", "--force").exit_code == 0


def test_a_write_that_fails_halfway_leaves_the_old_package(monkeypatch):
    generate(shop("/cats", "/dogs"))
    before = contents("shop_tools")
    replace = Path.replace

    def fail_on_eels(source, target):
        if target.name == "eels.py":
            raise OSError(28, "No space left on device")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", fail_on_eels)
    assert "No space left on device. Nothing changed." in run(shop("/cats/new", "/eels")).stderr
    assert contents("shop_tools") == before


def test_a_rerun_uses_the_recorded_options_and_says_so():
    run(shop("/cats", "/dogs"), "--include", "tag:cats", "--confirm", "writes")
    assert "Using the options recorded" in run("api.json").stderr
    (tool,) = json.loads(run("list", "shop_tools", "--json").stdout)["tools"]
    assert (tool["path"], tool["requires_approval"]) == ("/cats", True)


@pytest.mark.parametrize("name", ["../outside.py", "custom.py"])
def test_a_manifest_cannot_have_other_files_removed(name):
    generate(shop("/cats"))
    victim = save(Path("shop_tools", name), "mine = 1\n")
    manifest = json.loads(Path("shop_tools/manifest.json").read_text())
    manifest["files"][name] = "0" * 20
    save("shop_tools/manifest.json", manifest)
    run("api.json", "--force")
    assert victim.read_text() == "mine = 1\n"
