"""Standard error, in such a way that no call waits for whoever reads it."""

import atexit
import io
import json
import logging
import os
import stat
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from ..text import timestamp
from .threads import Threads

MAX_LOG_BYTES = 1024 * 1024

# A pipe keeps a write of up to this size whole, so the lines of several workers do not mix.
_WHOLE_WRITE = 4096
# Lines that come meanwhile share one wake of the thread.
_GATHER_SECONDS = 0.005
_RETRY_SECONDS = 0.1
_PATIENCE_SECONDS = 0.25
_FLUSH_SECONDS = 1


def _descriptor_of(stream: TextIO | None) -> int:
    try:
        return stream.fileno() if stream else -1
    except (AttributeError, OSError, ValueError):
        return -1


class Log:
    """A regular file is written directly. Lines for anything else wait for a thread, as do those
    that a file would not take. Beyond `max_bytes` of them the rest are `dropped`.
    """

    def __init__(self, stream: TextIO | None) -> None:
        self.stream = stream
        self.max_bytes = MAX_LOG_BYTES
        self.dropped = 0
        # Set by a server that holds its answers until the end of its event loop's turn.
        self.call_soon: Callable[[Callable[[], None]], object] | None = None
        self._gathered: list[bytes] = []
        self._unreported = 0
        self._descriptor = _descriptor_of(stream)
        self._is_file = self._descriptor >= 0 and stat.S_ISREG(os.fstat(self._descriptor).st_mode)
        self._lines: deque[bytes] = deque()
        self._bytes = 0
        self._is_failing = False
        self._progress = threading.Condition()
        self._thread = Threads("log", 1)

    @property
    def is_stuck(self) -> bool:
        """Whether a further line could not be counted on to arrive."""
        return self._is_failing or self._bytes >= self.max_bytes

    def write(self, data: bytes, *, must_keep: bool = False) -> None:
        if self._is_file and not self._bytes:
            data = data[self._attempt(data) :]
        if not data:
            return
        if self._descriptor < 0:
            # Such as a test's capture, which is in memory.
            with suppress(OSError, ValueError):
                print(data.decode(errors="replace"), end="", file=self.stream or io.StringIO())
            return
        with self._progress:
            if self._bytes >= self.max_bytes and not must_keep:
                self.dropped += data.count(b"\n")
                self._unreported += data.count(b"\n")
                return
            if not self._bytes:
                self._thread.submit(self._drain)
            self._queue(data)

    def write_soon(self, data: bytes) -> None:
        """Like `write`, with one system call for all that comes in this turn of the event loop."""
        if self.call_soon is None:
            return self.write(data)
        if not self._gathered:
            self.call_soon(self.write_gathered)
        self._gathered.append(data)

    def write_gathered(self) -> None:
        gathered, self._gathered = self._gathered, []
        if gathered:
            self.write(b"".join(gathered))

    def flush(self, seconds: float = _FLUSH_SECONDS) -> None:
        """Wait for the lines to be written, for as long as someone reads them."""
        self.write_gathered()
        give_up = time.monotonic() + seconds
        with self._progress:
            while self._bytes and time.monotonic() < give_up:
                if not self._progress.wait(_PATIENCE_SECONDS):
                    return

    def _queue(self, data: bytes) -> None:
        self._lines += data.splitlines(keepends=True)
        self._bytes += len(data)

    def _attempt(self, data: bytes) -> int:
        try:
            written = os.write(self._descriptor, data)
        except OSError as error:
            self._is_failing = not isinstance(error, BlockingIOError)
            return 0
        self._is_failing = False
        return written

    def _drain(self) -> None:
        time.sleep(_GATHER_SECONDS)
        while True:
            with self._progress:
                batch = self._lines.popleft()
                while self._lines and len(batch) + len(self._lines[0]) <= _WHOLE_WRITE:
                    batch += self._lines.popleft()
            rest = batch
            while rest := rest[self._attempt(rest) :]:
                time.sleep(_RETRY_SECONDS)
            with self._progress:
                self._bytes -= len(batch)
                if self._unreported and self._bytes <= self.max_bytes // 2:
                    self._report_dropped()
                self._progress.notify_all()
                if not self._bytes:
                    return

    def _report_dropped(self) -> None:
        facts = {"time": timestamp(time.time()), "event": "log-dropped", "lines": self._unreported}
        self._queue(json.dumps(facts, separators=(",", ":")).encode() + b"\n")
        self._unreported = 0


class _LogFile(io.BufferedIOBase):
    name = "<stderr>"

    def __init__(self, log: Log) -> None:
        self.log = log

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.log.write(bytes(data))
        return len(data)

    def fileno(self) -> int:
        return self.log._descriptor

    def isatty(self) -> bool:
        return os.isatty(self.fileno())


_log = Log(None)
_stand_in: TextIO | None = None
atexit.register(lambda: _log.flush())


def stderr_log() -> Log:
    """The log for what is standard error now."""
    global _log
    if sys.stderr is not _log.stream and sys.stderr is not _stand_in:
        _log = Log(sys.stderr)
    return _log


def guard_stderr(max_bytes: int) -> None:
    """Route `sys.stderr`, and Python's logging to it, through the non-blocking log."""
    global _stand_in
    log = stderr_log()
    log.max_bytes = max_bytes
    if sys.stderr is not _stand_in and log._descriptor >= 0:
        sys.stderr.flush()
        file: Any = _LogFile(log)
        _stand_in = io.TextIOWrapper(file, "utf-8", "backslashreplace", line_buffering=True)
        _replace_stderr(_stand_in)


@contextmanager
def guarded_stderr(max_bytes: int) -> Iterator[None]:
    before = sys.stderr
    guard_stderr(max_bytes)
    try:
        yield
    finally:
        _replace_stderr(before)
        stderr_log().flush()


def _replace_stderr(stream: TextIO) -> None:
    loggers = [logging.root, *logging.root.manager.loggerDict.values()]
    for handler in (one for logger in loggers for one in getattr(logger, "handlers", ())):
        if vars(handler).get("stream") is sys.stderr and isinstance(handler, logging.StreamHandler):
            handler.setStream(stream)
    sys.stderr = stream
