"""Real Gitea and Jupyter servers on loopback, installed when they are missing."""

import json
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from tests.support.installs import cached, conda_install, pip_install
from tests.support.serving import PATIENCE_SECONDS, eventually

GITEA_USER = "tester"
GITEA_SETTINGS = """
RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


@dataclass
class Service:
    url: str
    token: str
    folder: Path
    variables: dict = field(default_factory=dict)

    def fetch(self, path, posted=None, method=None):
        """What the service itself says, with no tool in between."""
        headers = {"Authorization": f"token {self.token}", "Content-Type": "application/json"}
        body = json.dumps(posted).encode() if posted else None
        request = urllib.request.Request(self.url + path, body, headers, method=method)
        with urllib.request.urlopen(request, timeout=PATIENCE_SECONDS) as response:
            return response.read()


@contextmanager
def _process(command, **options):
    with subprocess.Popen(command, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def _unprivileged(home):
    """Options for a process that Gitea agrees to run in, which is any but root's."""
    options = {"cwd": home, "env": {"PATH": os.environ["PATH"], "HOME": str(home)}}
    if os.geteuid() != 0:
        return options
    nobody = pwd.getpwnam("nobody")
    for path in (home, *home.rglob("*")):
        os.chown(path, nobody.pw_uid, nobody.pw_gid)
    return options | {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


@contextmanager
def gitea_server():
    installed = shutil.which("gitea") or cached("gitea", "gitea=1.25", conda_install) / "bin/gitea"
    # Another user can enter neither pytest's folders nor, perhaps, the checkout.
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        home, port = Path(folder), listener.getsockname()[1]
        (home / "app.ini").write_text(GITEA_SETTINGS.format(port=port))
        gitea = [shutil.copy(installed, home), "--work-path", home, "--config", home / "app.ini"]
        options = _unprivileged(home)

        def run(words):
            return subprocess.check_output([*gitea, *words.split()], text=True, **options)

        run("migrate")
        user = f"--username {GITEA_USER}"
        run(f"admin user create {user} --email tester@example.com --random-password --admin")
        token = run(f"admin user generate-access-token {user} --scopes all --raw").split()[-1]
        # Gitea takes over our socket as descriptor 3, so no other program can get the port.
        # It then sends SIGTERM to its parent, which must therefore be a shell and not pytest.
        options["env"]["LISTEN_FDS"] = "1"
        web = ["sh", "-c", 'trap : TERM; "$@" 3<&0 </dev/null; exit', "sh", *gitea, "web"]
        with _process(web, stdin=listener, **options):
            service = Service(f"http://127.0.0.1:{port}", token, home)
            service.variables = {
                "GITEA_TOOLS_BASE_URL": f"{service.url}/api/v1",
                "GITEA_TOOLS_AUTH_AUTHORIZATION_HEADER_TOKEN": f"token {token}",
            }
            service.fetch("/api/healthz")
            yield service


@contextmanager
def jupyter_server(folder):
    programs = cached("jupyter", "jupyter-server>=2,<3", pip_install) / "bin"
    root, log, token = folder / "root", folder / "log", secrets.token_hex()
    root.mkdir()
    command = [
        *(programs / "python", "-m", "jupyter_server", "--allow-root", "--no-browser"),
        *("--ip=127.0.0.1", "--port=0", "--ServerApp.terminals_enabled=False"),
    ]
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "JUPYTER_TOKEN": token}
    with log.open("w") as file, _process(command, cwd=root, env=env, stderr=file) as process:

        def ports():
            # Its log names the address before anything listens there.
            assert process.poll() is None, log.read_text()
            sockets = psutil.Process(process.pid).net_connections("tcp4")
            return [held.laddr.port for held in sockets if held.status == psutil.CONN_LISTEN]

        yield Service(f"http://127.0.0.1:{eventually(ports)[0]}", token, root)
