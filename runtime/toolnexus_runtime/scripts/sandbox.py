"""Run a script in Monty, a Python interpreter that has no files, network or environment.

The script runs in rounds. Whenever it can go no further, all the calls that it waits for are made,
and it gets their replies in the order in which it asked. So the same replies lead to the same
course, which is what lets a script be replayed.
"""

import ast
import asyncio
import os
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

import pydantic_monty as monty

from ..gateway.limits import Limits
from . import files
from .numbers import Numbers

LONGEST_VALUE = 1_000_000
LONGEST_PRINT = 10_000

_SCRIPT_FILE = "<python-input-1>"
_NICENESS = 10
# Replies are parsed and values written in here, where the work counts against the script's limits.
_PRELUDE = f"""
import json as _json

def _dumps(value, limit):
    text = _json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_plain)
    if len(text) > limit:
        raise ValueError(f"A value has {{len(text)}} characters, and the limit is {{limit}}.")
    return text

def _plain(value):
    if "coroutine" in str(type(value)):
        raise TypeError("A call was not awaited, so it did not run. Write `await call(...)`.")
    return list(value) if isinstance(value, (set, frozenset, range)) else str(value)

def _finish(value):
    return value if isinstance(value, str) and len(value) <= {LONGEST_VALUE} else _dumps(value, {LONGEST_VALUE})

async def call(name, args=None, max_pages=None, select=None, partial=False, full=False):
    asked = [name, args or {{}}, max_pages, select]
    asked += [bool(partial), True] if full else [True] if partial else []
    kind, text = await _call(_dumps(asked, _longest_request))
    if kind == "refused":
        raise PermissionError(text)
    if kind != "ok":
        raise RuntimeError(text)
    try:
        return _json.loads(text) if text else None
    except ValueError:
        return text
"""


class Stop(Exception):
    """Raised by the host to end or pause a script. The script cannot catch it."""


class Round(NamedTuple):
    """The calls that a script waits for, each as JSON, and how long it asked to sleep first."""

    calls: list[str]
    sleep_seconds: float


Answer = Callable[[Round], Awaitable[list[tuple[str, str]]]]


@dataclass(slots=True)
class Ending:
    """One of `value`, `error` and `stop` says how the script ended."""

    value: str | None = None
    error: str | None = None
    stop: Stop | None = None
    line: int | None = None
    printed: str = ""


class Sandbox:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        # Monty's own async pool can abort Python 3.11 at exit, so each script gets a thread.
        self._threads = ThreadPoolExecutor(limits.max_scripts * 2, "toolnexus-script")
        self._lock = threading.Lock()
        self._opened = ExitStack()
        self._pool: monty.Monty | None = None

    async def run(self, code: str, seed: str, started_at: float, answer: Answer) -> Ending:
        """The clock stands at `started_at` and `random` starts from `seed`, as they must in a replay."""
        loop = asyncio.get_running_loop()
        driver = _Driver(answer, loop, self._limits)
        policy: Any = {
            "datetime": datetime.fromtimestamp(started_at, UTC),
            "random_start": {"seed": seed},
            "sleep": "call_host",
        }
        try:
            return await loop.run_in_executor(self._threads, self._run, code, policy, driver)
        finally:
            driver.abandon()

    def close(self) -> None:
        with self._lock:
            self._opened.close()
            self._pool = None

    def _run(self, code: str, policy: Any, driver: "_Driver") -> Ending:
        limits, ending = self._limits, driver.ending
        bounds: monty.ResourceLimits = {
            "max_feed_duration_secs": limits.script_cpu_seconds,
            "max_memory": limits.script_memory_bytes,
            "max_suspensions": limits.max_script_calls * 4 + 1000,
        }
        try:
            with self._workers().checkout(limits=bounds, os_policy=policy) as session:
                session.feed_run(
                    _PRELUDE + files.PRELUDE, inputs={"_longest_request": limits.max_request_bytes}
                )
                _lower_priority(session.worker_pid)
                value = driver.drive(session, _finishing(code))
                ending.value = (
                    driver.numbers.from_script(value) if isinstance(value, str) else "null"
                )
        except Stop as stop:
            ending.stop = stop
        except (monty.MontyRuntimeError, monty.MontySyntaxError) as error:
            lines = [frame.line for frame in error.traceback() if frame.filename == _SCRIPT_FILE]
            ending.error = error.display("type-msg")
            ending.line = lines[-1] if lines else ending.line
        except monty.MontyError as error:
            ending.error = f"The sandbox stopped: {error}"
        ending.printed = driver.output.text
        return ending

    def _workers(self) -> monty.Monty:
        with self._lock:
            if self._pool is None:
                most, patience = self._limits.max_scripts * 2, self._limits.script_cpu_seconds + 5
                # A worker serves one script, so that it keeps neither memory nor anyone's data.
                pool = monty.Monty(
                    min_processes=0,
                    max_processes=most,
                    request_timeout=patience,
                    max_checkouts_per_worker=1,
                )
                self._pool = self._opened.enter_context(pool)
            return self._pool


class _Output:
    """Collects what a script prints.

    It refers to nothing else: the collector cannot see a cycle that leads through Monty.
    """

    text = ""

    def add(self, stream: str, text: str) -> None:
        self.text += text[: LONGEST_PRINT - len(self.text)]


class _Driver:
    """Works in the script's thread, and hands each round to the event loop."""

    def __init__(self, answer: Answer, loop: asyncio.AbstractEventLoop, limits: Limits) -> None:
        self.ending = Ending()
        self.output = _Output()
        self.numbers = Numbers()
        self._answer = answer
        self._loop = loop
        self._limits = limits
        self._calls: dict[int, str] = {}
        self._sleeps: list[int] = []
        self._sleep_seconds = 0.0
        self._round: Future[list[tuple[str, str]]] | None = None
        self._is_abandoned = False

    def abandon(self) -> None:
        self._is_abandoned = True
        if self._round is not None:
            self._round.cancel()

    def drive(self, session: monty.MontySession, code: str) -> Any:
        state: Any = session.feed_start(code, print_callback=self.output.add)
        while not isinstance(state, monty.MontyComplete):
            if isinstance(state, monty.FutureSnapshot):
                if state.position.filename == _SCRIPT_FILE:
                    self.ending.line = code.encode()[: state.position.start].count(b"\n") + 1
                state = state.resume(self._replies())
            elif isinstance(state, monty.FunctionSnapshot):
                state = self._called(state)
            else:
                state = state.resume()
        return state.output

    def _called(self, state: monty.FunctionSnapshot) -> Any:
        name, first = state.function_name, next(iter(state.args), None)
        if name == "_call" and isinstance(first, str):
            self._calls[state.call_id] = first
            if sum(map(len, self._calls.values())) > self._limits.script_log_bytes:
                raise Stop(
                    f"its calls are over {self._limits.script_log_bytes:,} bytes (script_log_bytes)"
                )
            if len(self._calls) > self._limits.max_script_calls:
                raise Stop(
                    f"it gathers over {self._limits.max_script_calls:,} calls (max_script_calls)"
                )
            return state.resume({"future": ...})
        if state.is_os_function and name == "time.sleep":
            self._play(Round([], first or 0))
            return state.resume({"return_value": None})
        if state.is_os_function and name == "asyncio.sleep":
            self._sleep_seconds = max(self._sleep_seconds, first or 0)
            self._sleeps.append(state.call_id)
            return state.resume({"future": ...})
        return state.resume_not_handled() if state.is_os_function else state.resume_auto()

    def _replies(self) -> dict[int, Any]:
        calls, sleeps, seconds = self._calls, self._sleeps, self._sleep_seconds
        self._calls, self._sleeps, self._sleep_seconds = {}, [], 0
        replies = self._play(Round([*map(self.numbers.from_script, calls.values())], seconds))
        readable = ((kind, self.numbers.to_script(text)) for kind, text in replies)
        values = dict(zip(calls, readable, strict=True)) | dict.fromkeys(sleeps)
        return {number: {"return_value": values[number]} for number in sorted(values)}

    def _play(self, waiting: Round) -> list[tuple[str, str]]:
        self._round = asyncio.run_coroutine_threadsafe(self._answered(waiting), self._loop)
        try:
            return self._round.result()
        except CancelledError:
            raise Stop("its caller left") from None

    async def _answered(self, waiting: Round) -> list[tuple[str, str]]:
        # Checked on the loop, where `abandon` runs, so that no call starts after it.
        if self._is_abandoned:
            raise Stop("its caller left")
        return await self._answer(waiting)


def _finishing(code: str) -> str:
    """`code`, with its last expression and what it returns passed to `_finish`. No line moves."""
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        module = ast.parse(code)
        last = [one for one in module.body[-1:] if isinstance(one, ast.Expr)]
        lines = code.encode().splitlines(keepends=True)
        for value in reversed([*_returned(module), *last]):
            for row, column, text in (
                (value.end_lineno or 0, value.end_col_offset, b"))"),
                (value.lineno, value.col_offset, b" _finish(("[isinstance(value, ast.Expr) :]),
            ):
                lines[row - 1] = lines[row - 1][:column] + text + lines[row - 1][column:]
        return b"".join(lines).decode()
    return code


def _returned(node: ast.AST) -> Iterator[ast.expr | ast.Expr]:
    """The values of the `return` statements outside any function, in their order."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Return) and child.value:
            yield child.value
        elif not isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.expr):
            yield from _returned(child)


def _lower_priority(pid: int | None) -> None:
    """A script that only computes must not take the processor from other callers."""
    if pid is not None and hasattr(os, "setpriority"):
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, pid, _NICENESS)
