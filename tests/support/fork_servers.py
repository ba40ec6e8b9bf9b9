"""The fork servers of `make test`, and what each has imported. A run without xdist has none."""

import os
import shlex
import tempfile
from contextlib import ExitStack, contextmanager

import trustme

from tests.support import forking
from tests.support.frameworks.script import NO_REPORTING
from tests.support.serving import COMMAND_SERVERS, environment

_FOR_COMMANDS = (
    *(f"toolnexus_gen.cli.{name}" for name in ("approvals", "call", "check", "generate", "serve")),
    "toolnexus_runtime.http.exchange",
    "toolnexus_runtime.in_process.engine",
    "toolnexus_runtime.scripts.service",
    "toolnexus_runtime.server.mcp.endpoint",
    "toolnexus_runtime.server.mcp.stdio",
    "toolnexus_runtime.server.rest.app",
    "toolnexus_runtime.server.run.workers",
    "toolnexus_runtime.storage.postgres",
    "toolnexus_runtime.storage.sqlite",
    *("cel", "jsonschema_rs", "uvloop"),
)
# These take seconds and hundreds of megabytes, which a run of a few files would waste.
_FOR_ALL_TESTS = ("agents", "langchain.agents", "pydantic_ai", "fastapi", "playwright.sync_api")


@contextmanager
def fork_servers(worker_specs, is_whole_suite):
    """Start them, and have xdist's workers forked from the one named "tests"."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        # No test meets a public certificate, and each HTTP client would otherwise load them all.
        trustme.CA().cert_pem.write_to_path(authority := f"{folder}/authority.pem")
        os.environ.update({forking.FOLDER: folder, "SSL_CERT_FILE": authority})
        servers = dict.fromkeys(("tests", *COMMAND_SERVERS), _FOR_COMMANDS)
        servers["tests"] += _FOR_ALL_TESTS if is_whole_suite else ()
        for name, modules in servers.items():
            stack.enter_context(forking.fork_server(name, modules, environment(NO_REPORTING)))
        for spec in worker_specs:
            spec.python = shlex.join(forking.python("tests"))
        yield
