"""Evaluate a rule in another process.

The CEL library holds the GIL until it is done, and its `filter` and `map` take quadratic time. So
only a process keeps a long evaluation from stalling the server, and only a process can be stopped.
"""

import atexit
import json
import os
import sys
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ..capacity import slices
from .syntax import RuleError

if TYPE_CHECKING:
    from subprocess import Popen

RULE_SECONDS = 5.0

# After more than this, a process would keep much memory.
_MOST_BYTES_FOR_REUSE = 1024 * 1024

_encode = json.JSONEncoder(default=str).encode
# By the id of their parent, since a fork must not share them.
_idle: dict[int, list["Popen[bytes]"]] = {}


def evaluate_apart(task: dict[str, Any], give_up: float) -> list[Any]:
    """What `evaluator` answers to `task`, by the monotonic time `give_up`. Raises `RuleError`."""
    seconds = max(0.001, min(give_up - time.monotonic(), 86_400))
    line = slices.dumps({**task, "seconds": seconds}, _encode).encode() + b"\n"
    process, answer = _process(), b""
    assert process.stdin is not None and process.stdout is not None
    timer = threading.Timer(seconds, process.kill)
    timer.daemon = True
    timer.start()
    try:
        with suppress(OSError):
            process.stdin.write(line)
            process.stdin.flush()
            answer = process.stdout.readline()
    finally:
        timer.cancel()
        timer.join()
        if answer and len(line) <= _MOST_BYTES_FOR_REUSE and time.monotonic() < give_up:
            _idle.setdefault(os.getpid(), []).append(process)
        else:
            _end(process)
    if not answer.endswith(b"\n"):
        is_late = time.monotonic() >= give_up
        raise RuleError("it takes too long (rule_seconds)" if is_late else "its process failed")
    values: list[Any] | str = json.loads(answer)
    if isinstance(values, str):
        raise RuleError(values)
    return values


def _process() -> "Popen[bytes]":
    from subprocess import PIPE, Popen

    with suppress(KeyError, IndexError):
        while (process := _idle[os.getpid()].pop()).poll() is not None:
            _end(process)
        return process
    command = [sys.executable, "-P", "-m", f"{__package__}.evaluator"]
    variables = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    try:
        # In a session of its own, where Ctrl-C does not reach it while calls are still finishing.
        return Popen(command, stdin=PIPE, stdout=PIPE, env=variables, start_new_session=True)
    except OSError as error:
        raise RuleError(f"its process cannot be started ({error.strerror})") from None


def _end(process: "Popen[bytes]") -> None:
    with suppress(OSError), process:
        process.kill()


@atexit.register
def _end_all() -> None:
    for process in _idle.pop(os.getpid(), ()):
        _end(process)
