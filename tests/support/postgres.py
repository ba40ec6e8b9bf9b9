"""A PostgreSQL cluster of the tests' own, which listens only on a socket in its folder."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

from tests.support.needs import require


def _programs():
    found = [
        shutil.which("initdb"),
        *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))[::-1],
    ]
    initdb = require(next(filter(None, found), None), "PostgreSQL's initdb is not installed.")
    return Path(initdb).resolve().parent


class Cluster:
    def __init__(self):
        self._programs = _programs()
        self._folder = tempfile.mkdtemp(prefix="pg")
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)
        env = {"PGDATA": f"{self._folder}/data", "LC_ALL": "C", "PATH": os.defpath}
        self._options = {"env": env, "cwd": self._folder, "user": self._user}
        self.url = f"postgresql://tests@/postgres?host={self._folder}"

    def __enter__(self):
        self._run("initdb", "--no-sync", "--auth=trust", "--username=tests", "--encoding=UTF8")
        # It waits for the end of its input, which also comes when the tests are killed. Like the
        # server it leaves our tree of processes, and so outlives a kill of all that tree.
        clear_up = 'exec 3<&0; (read _ <&3; "$0" stop -s --wait --mode=immediate; rm -r "$1") &'
        self._cleaner = subprocess.Popen(
            ["sh", "-c", clear_up, self._programs / "pg_ctl", self._folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
            **self._options,
        )
        self.start()
        return self

    def __exit__(self, *exc_info):
        self._cleaner.communicate()

    def start(self):
        options = f"-F -c autovacuum=off -c listen_addresses='' -k {self._folder}"
        # Otherwise each new table is also written to the log, and replayed after a crash.
        options += " -c wal_level=minimal -c max_wal_senders=0"
        self._run("pg_ctl", "start", "--wait", "--log=log", f"--options={options}")

    def crash(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def new_schema(self):
        """The URL of an empty store. A database of its own would mean copying 8 MB."""
        import psycopg

        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE SCHEMA {name}")
        return f"{self.url}&options=-csearch_path%3D{name}"

    def dump(self):
        """The statements that make the store at `url` again, without pg_dump's own settings."""
        lines = self._run("pg_dump", "--inserts", "--no-owner", self.url).splitlines()
        noise = ("--", "SET ", "SELECT pg_catalog", "\\")
        return "".join(f"{line}\n" for line in lines if line and not line.startswith(noise))

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=False, **self._options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
