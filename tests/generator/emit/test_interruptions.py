import os
import signal
import subprocess
import sys
from itertools import count
from pathlib import Path
from shutil import copytree, rmtree

import pytest

from tests.support.documents import contents, document, operation, parameter, run, save
from tests.support.serving import QUICK_COMMAND, QUICK_PYTHON
from toolnexus_gen import GenerationError, generate
from toolnexus_gen.emit.write import turn_at

# Forks for each line of its input, and signals the child before that many changes to the disk.
INTERRUPTER = """
import gc, os, signal, sys
from toolnexus_gen import generate
from toolnexus_gen.cli.packages import load_registry
from toolnexus_gen.emit import write

# A shell's background job ignores it.
signal.signal(signal.SIGINT, signal.default_int_handler)
generate("new.json", "warm_tools")
generate("old.json", "warm_tools")
load_registry(["warm_tools"])
gc.freeze()
if sys.argv[2] == "in place":
    write.exchange = lambda one, other: False
sys.dont_write_bytecode = True

def in_a_child(work):
    if not (child := os.fork()):
        try:
            work()
        except BaseException:
            os._exit(1)
        os._exit(0)
    return os.waitpid(child, 0)[1]

def interrupted(left):
    def count(event, arguments):
        nonlocal left
        is_write = event == "open" and "w" in str(arguments[1])
        if is_write or event in ("os.rename", "os.remove", "os.link", "os.mkdir", "os.rmdir"):
            if (left := left - 1) == 0:
                os.kill(os.getpid(), int(sys.argv[1]))
    sys.addaudithook(count)
    generate("new.json", "shop_tools")

def listed():
    tools = load_registry(["shop_tools"])
    print(*(f"{t.name}:{''.join(t.input_schema['properties'])}" for t in tools), end="", flush=True)

for line in sys.stdin:
    status = in_a_child(lambda: interrupted(int(line)))
    in_a_child(listed)
    print("", status, flush=True)
"""
CUSTOM = (
    "from toolnexus_runtime import define_tool\n@define_tool\ndef mine(x: int) -> int:\n  'Mine.'\n"
)
OLD, NEW = ["cats:old", "dogs:old", "mine:x"], ["cats:new", "eels:new", "mine:x"]


def version(name, *tags):
    paths = {f"/{tag}": {"get": operation(tag, parameter(name), tags=[tag])} for tag in tags}
    return save(f"{name}.json", document(paths))


@pytest.mark.skipif(os.name != "posix", reason="It forks, and sends signals.")
@pytest.mark.parametrize("way", ["exchanged", "in place"])
@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT"])
def test_a_signal_at_any_step_leaves_a_whole_package_and_the_next_run_clears_up(how, way):
    generate(version("old", "cats", "dogs"), "original")
    save("original/custom.py", CUSTOM)
    save("original/notes/todo.txt", "mine")
    version("new", "cats", "eels")
    command = [*QUICK_PYTHON, "-c", INTERRUPTER, str(getattr(signal, how).value), way]
    seen, packages = [], {}
    for name in ("old", "new"):
        packages[name] = contents(
            generate(f"{name}.json", copytree("original", f"{name}/shop_tools")).output
        )
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:
        for step in count(1):
            rmtree("shop_tools", ignore_errors=True)
            copytree("old/shop_tools", "shop_tools")
            print(step, file=child.stdin, flush=True)
            *tools, status = child.stdout.readline().split()
            seen.append(tools)
            assert tools in (OLD, NEW)
            if way == "exchanged" and sys.platform == "linux":
                assert contents("shop_tools") in packages.values()
            generate("new.json", "shop_tools")
            assert contents("shop_tools") == packages["new"]
            assert Path("shop_tools/notes/todo.txt").read_text() == "mine"
            assert [*Path().glob(".*"), *Path("shop_tools").glob(".*")] == []
            if status == "0":
                break
    assert seen.count(OLD) > 5 and seen.count(NEW) > 5


def test_the_folder_itself_stays(monkeypatch):
    folder = generate(version("old", "cats")).output.resolve()
    before = folder.stat()
    generate(version("new", "dogs"))
    spec = version("newer", "eels").resolve()
    monkeypatch.chdir(folder)
    generate(spec, ".")
    assert os.path.samestat(before, folder.stat()) and Path("eels.py").exists()


def test_a_first_run_that_fails_leaves_no_folder():
    with pytest.raises(GenerationError):
        generate("absent.json", "a/b/shop_tools")
    assert not Path("a").exists()


def test_runs_at_once_take_turns():
    generate(version("old", "cats"))
    specs = [version(f"v{n}", *(f"tag{n + m}" for m in range(30))) for n in range(3)]
    with turn_at(Path("shop_tools"), to_write=True):
        runs = [
            subprocess.Popen([*QUICK_COMMAND, spec, "-o", "shop_tools"], stderr=subprocess.DEVNULL)
            for spec in specs
        ]
    assert [one.wait() for one in runs] == [0, 0, 0]
    assert sorted(run(spec, "--check").exit_code for spec in specs) == [0, 1, 1]
