"""Start `toolnexus-gen` by forking a process that has already imported it.

Imports are most of what the command costs to start, and the tests start it hundreds of times. The
fork is a whole process, with its own session, variables, streams and folder, and it ends through
Python's ordinary exit.

Run as a script, this file stands in for the command, or with `-c` for Python: it has a fork do the
work, and ends as that does.
"""

import gc
import json
import os
import re
import runpy
import select
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from importlib import import_module

# The variable that has the address of a process that forks.
ADDRESS = "TESTS_FORK_SERVER"

_PRELOADED = (
    *(f"toolnexus_gen.cli.{name}" for name in ("approvals", "call", "check", "serve")),
    "toolnexus_runtime.http.exchange",
    "toolnexus_runtime.scripts.service",
    "toolnexus_runtime.server.mcp.endpoint",
    "toolnexus_runtime.server.mcp.stdio",
    "toolnexus_runtime.server.rest.app",
    "toolnexus_runtime.server.run.workers",
    "toolnexus_runtime.storage.postgres",
    "toolnexus_runtime.storage.sqlite",
    "uvloop",
)
# Python and its libraries read these as they load, so a fork would miss a change to them.
_READ_ON_LOADING = re.compile(r"(PYTHON|LC_|SSL_).*|LANG|TZ")
# A `Fork` is sent two numbers of this many characters: its process id, and later its exit code.
_WIDTH = 12
_SERVE = "--fork-server"


def _loading_variables(env):
    return {name: value for name, value in env.items() if _READ_ON_LOADING.fullmatch(name)}


@contextmanager
def fork_server(address, env):
    """Run a process that forks, at the path of a new Unix socket. It ends with its input."""
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        process = subprocess.Popen(
            [sys.executable, "-P", __file__, _SERVE, str(listener.fileno())],
            env=env,
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )
    with process:
        yield address


class Fork:
    """The command, with the part of `subprocess.Popen` that the tests use.

    `streams` are the descriptors of its input, output and errors.
    """

    def __init__(self, address, arguments, env, cwd, streams):
        self.args, self.returncode = arguments, None
        self._channel = socket.socket(socket.AF_UNIX)
        self._channel.connect(address)
        socket.send_fds(self._channel, [b"."], streams)
        request = {"arguments": arguments, "env": env, "cwd": os.path.abspath(cwd or ".")}
        self._channel.sendall(json.dumps(request).encode() + b"\n")
        self.pid = self._read()

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def wait(self, timeout=None):
        if self.returncode is None:
            poller = select.poll()
            poller.register(self._channel, select.POLLIN)
            if not poller.poll(None if timeout is None else timeout * 1000):
                raise subprocess.TimeoutExpired(self.args, timeout)
            with self._channel:
                self.returncode = self._read()
        return self.returncode

    def terminate(self):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGTERM)

    def _read(self):
        return int(self._channel.recv(_WIDTH, socket.MSG_WAITALL))


def _tell(channel, number):
    with suppress(OSError):
        channel.sendall(b"%*d" % (_WIDTH, number))


def _serve(listener):
    """Fork twice for each request: a watcher, and under it the command. Only that one returns."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while select.select([listener, sys.stdin], [], [])[0] == [listener]:
        with listener.accept()[0] as channel:
            if os.fork() == 0:
                listener.close()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                streams = socket.recv_fds(channel, 1, 3)[1]
                with channel.makefile() as lines:
                    request = json.loads(lines.readline())
                if pid := os.fork():
                    _watch(pid, channel)
                os.setsid()
                _tell(channel, os.getpid())
                return request, streams
    os._exit(0)


def _watch(pid, channel):
    """Report the command's exit code. If whoever asked for it is killed first, kill it too."""

    def end_with_the_asker():
        with suppress(OSError):
            channel.recv(1)
        if is_running:
            os.killpg(pid, signal.SIGKILL)

    is_running = True
    threading.Thread(target=end_with_the_asker).start()
    status = os.waitpid(pid, 0)[1]
    is_running = False
    _tell(channel, os.waitstatus_to_exitcode(status))
    os._exit(0)


def _run(request, streams):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    env, arguments = request["env"], request["arguments"]
    os.chdir(request["cwd"])
    if _loading_variables(env) != _loading_variables(os.environ):
        _exec(arguments, env)
    # The old objects know what kind of file they were made for.
    sys.stdin = sys.__stdin__ = open(0, closefd=False)  # noqa: SIM115
    sys.stdout = sys.__stdout__ = open(1, "w", buffering=1, closefd=False)  # noqa: SIM115
    sys.stderr = sys.__stderr__ = open(2, "w", 1, errors="backslashreplace", closefd=False)  # noqa: SIM115
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    os.environ.clear()
    os.environ.update(env)
    sys.path.insert(0, os.getcwd())
    if arguments[:1] == ["-c"]:
        sys.argv[1:] = arguments[2:]
        return exec(arguments[1], {"__name__": "__main__"})  # noqa: S102
    sys.argv[1:] = arguments
    runpy.run_module("toolnexus_gen", run_name="__main__", alter_sys=True)


def _exec(arguments, env):
    module = [] if arguments[:1] == ["-c"] else ["-m", "toolnexus_gen"]
    os.execve(sys.executable, [sys.executable, *module, *arguments], env)


def _stand_in(arguments):
    if ADDRESS not in os.environ:
        _exec(arguments, os.environ)
    fork = Fork(os.environ[ADDRESS], arguments, dict(os.environ), None, [0, 1, 2])
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: os.kill(fork.pid, number))
    if (code := fork.wait()) == -signal.SIGKILL:
        os.kill(os.getpid(), signal.SIGKILL)
    sys.exit(code)


if __name__ == "__main__":
    if sys.argv[1:2] != [_SERVE]:
        _stand_in(sys.argv[1:])
    gc.disable()
    for name in _PRELOADED:
        import_module(name)
    gc.freeze()
    gc.enable()
    _run(*_serve(socket.socket(fileno=int(sys.argv[2]))))
