"""Chromium, and a server on PostgreSQL with two workers, under a mounted path, that takes JWTs.

A screenshot of a failed test's last state goes to its tmp_path.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.apps import Site
from tests.support.databases import PostgresDatabase
from tests.support.installs import ROOT
from tests.support.needs import require
from tests.support.review_app import PREFIX
from tests.support.review_page import DESKTOP, JWKS
from tests.support.serving import PATIENCE_SECONDS, environment
from tests.support.sockets import closed_port
from tests.support.upstream import Reply, Upstream

expect.set_options(timeout=PATIENCE_SECONDS * 500)


@pytest.fixture(scope="session")
def chromium():
    # The headless shell is the same engine without a browser's window, and takes half the CPU.
    programs = map(shutil.which, ("chromium-headless-shell", "chromium", "google-chrome"))
    return require(next(filter(None, programs), None), "No Chromium on PATH.")


# Not for the session: while Playwright is open, no other test can run an event loop.
@pytest.fixture(scope="package")
def browser(chromium):
    with sync_playwright() as playwright:
        flags = ["--no-proxy-server", "--disable-gpu"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture(scope="session")
def database(cluster):
    return PostgresDatabase(cluster)


@pytest.fixture(scope="session")
def workers(chromium, shop, database):
    with (
        Upstream() as issuer,
        closed_port() as closed,
        socket.create_server(("127.0.0.1", 0), backlog=256) as listener,
    ):
        issuer.reply = Reply(body=JWKS)
        variables = {"STORE": database.location, "JWKS_URL": issuer.url, "CLOSED_PORT": closed}
        command = [sys.executable, "-m", "uvicorn", "--factory", "tests.support.review_app:build"]
        command += ["--workers", "2", "--fd", str(listener.fileno()), "--log-level", "warning"]
        process = subprocess.Popen(
            [*command, "--timeout-worker-healthcheck", str(PATIENCE_SECONDS)],
            env=environment(shop.env | variables),
            cwd=ROOT,
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )
        try:
            site = Site(listener.getsockname()[1], PREFIX)
            assert site.nobody.get("/readyz").status == 200
            yield site
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@pytest.fixture
def site(workers, database):
    for table in ("approvals", "summaries", "spending"):
        database.load(f"DELETE FROM toolnexus_{table}")
    return workers


@pytest.fixture
def page(browser, tmp_path, request):
    faults, failed_before = [], request.session.testsfailed
    page = browser.new_page(viewport=DESKTOP, locale="en-US")
    page.on("pageerror", faults.append)
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    yield page
    if faults or request.session.testsfailed > failed_before:
        page.screenshot(path=tmp_path / "page.png")
    page.unroute_all(behavior="ignoreErrors")
    page.close()
    assert faults == []
