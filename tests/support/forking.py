"""Start Python by forking a process that has already imported what it will need.

Imports are most of what a process costs to start, and the tests start hundreds. A fork is a whole
process, with its own session, variables, streams and folder, and it ends through Python's ordinary
exit.

Run as a script, this file stands in for Python. Its first argument names a fork server, and the
rest are Python's. It has a fork do the work, and ends as that does.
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
import warnings
from contextlib import contextmanager, suppress
from importlib import import_module

# The variable that names the folder of the fork servers' sockets.
FOLDER = "TESTS_FORK_SERVERS"

# Python and its libraries read these as they load, so a fork would miss a change to them.
_READ_ON_LOADING = re.compile(r"(PYTHON|LC_|SSL_).*|LANG|TZ")
# A `Fork` is sent two numbers of this many characters: its process id, and later its exit code.
_WIDTH = 12
_SERVE = "--fork-server"


def _loading_variables(env):
    return {name: value for name, value in env.items() if _READ_ON_LOADING.fullmatch(name)}


def address_of(server):
    """The path of a fork server's socket, or None if there are no fork servers."""
    return f"{os.environ[FOLDER]}/{server}" if FOLDER in os.environ else None


def python(server):
    """A command that stands in for Python, and has that server fork."""
    return sys.executable, "-S", "-P", __file__, server


@contextmanager
def fork_server(server, modules, env):
    """Run a process that imports `modules`, and then forks on request. It ends with its input."""
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address_of(server))
        listener.listen()
        process = subprocess.Popen(
            [sys.executable, "-P", __file__, _SERVE, str(listener.fileno()), *modules],
            env=env,
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )
    with process:
        yield


class Fork:
    """A Python process, with the part of `subprocess.Popen` that the tests use.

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
    """Fork twice for each request: a watcher, and under it the program. Only that one returns."""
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
    """Report the program's exit code. If whoever asked for it is killed first, kill it too."""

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
    match arguments[arguments[0] == "-u" :]:
        case ["-c", code, *rest]:
            sys.argv, sys.path[:0] = ["-c", *rest], [""]
            exec(code, {"__name__": "__main__"})  # noqa: S102
        case ["-m", module, *rest]:
            sys.argv[1:], sys.path[:0] = rest, [os.getcwd()]
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case [script, *rest]:
            sys.argv[1:], sys.path[:0] = rest, [os.path.dirname(os.path.abspath(script))]
            runpy.run_path(script, run_name="__main__")


def _exec(arguments, env):
    os.execve(sys.executable, [sys.executable, *arguments], env)


def _stand_in(server, *arguments):
    if not (address := address_of(server)):
        _exec(arguments, os.environ)
    fork = Fork(address, arguments, dict(os.environ), None, [0, 1, 2])
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: os.kill(fork.pid, number))
    if (code := fork.wait()) == -signal.SIGKILL:
        os.kill(os.getpid(), signal.SIGKILL)
    sys.exit(code)


if __name__ == "__main__":
    if sys.argv[1] != _SERVE:
        _stand_in(*sys.argv[1:])
    gc.disable()
    # pytest would have failed on a warning, had it been the one to import them.
    with warnings.catch_warnings(action="error"):
        for name in sys.argv[3:]:
            import_module(name)
    gc.freeze()
    gc.enable()
    _run(*_serve(socket.socket(fileno=int(sys.argv[2]))))
