"""`toolnexus-gen serve`: a package's tools over MCP and REST."""

import gc
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import click

from toolnexus_runtime import Registry
from toolnexus_runtime.approvals import StoreFormatError, StoreUnavailable
from toolnexus_runtime.catalog import CatalogOptions
from toolnexus_runtime.limits import Limits
from toolnexus_runtime.principal import LOCAL_CALLER
from toolnexus_runtime.server import App, JwtVerifier, bearer_auth, create_app
from toolnexus_runtime.server.guard import ANY_HOST, LOCAL_NAMES, is_loopback
from toolnexus_runtime.server.service import Options, Service

from ..terminal import printable
from .packages import load_registry
from .serve_callers import read_callers
from .stores import default_store, store_option

_TOKENS = "TOOLNEXUS_AGENT_TOKEN and TOOLNEXUS_REVIEWER_TOKEN"
_LIMITS = {
    "schema_budget": "Bytes of one listed input schema.",
    "max_result_chars": "Characters of a result shown to a model.",
    "max_request_bytes": "Bytes of a request's body.",
    "max_response_bytes": "Bytes of the API's response.",
    "max_calls": "Calls in flight in one worker.",
    "max_calls_per_caller": "One caller's calls in flight in one worker.",
    "max_pending": "One caller's pending approvals.",
    "approval_seconds": "How long an approval waits for a decision, and then for its caller.",
    "retention_seconds": "How long finished approvals and idempotency keys are kept.",
    "lease_seconds": "How long after a crash a running call reads as unknown.",
}


@dataclass
class Plan:
    """What the command line asks for. Each worker builds its own app from it."""

    targets: tuple[str, ...]
    hosted: bool
    store: str | None
    host: str
    public_hosts: tuple[str, ...]
    callers: Path | None
    oauth: dict[str, Any]
    options: Options

    def load(self) -> tuple[Registry, Options]:
        # Over stdio, a package that prints as it loads would break the protocol.
        with redirect_stdout(sys.stderr):
            registry = load_registry(self.targets)
        options = self.options.copy()
        options["approvals"] = self.store or default_store(self.targets)
        return registry.hosted() if self.hosted else registry, options

    def app(self) -> App:
        callers = read_callers(self.callers, bool(self.oauth))
        verifier = JwtVerifier(**self.oauth) if self.oauth else None
        auth = bearer_auth(callers.tokens, verifier) if callers.tokens or verifier else None
        is_local = is_loopback(self.host)
        if auth is None and (self.public_hosts or not is_local):
            raise ValueError(f"A public server needs tokens. Set {_TOKENS}, or give --callers.")
        registry, options = self.load()
        if callers.credentials:
            options["credentials"] = callers.credentials_of
        own_names = (*LOCAL_NAMES, _in_url(self.host)) if is_local else [ANY_HOST]
        return create_app(
            registry,
            authenticate=auth,
            host=self.host,
            allowed_hosts=self.public_hosts or own_names,
            rest=auth is not None,
            **options,
        )


def _limit_options(command: Callable[..., None]) -> Callable[..., None]:
    for name, text in reversed(_LIMITS.items()):
        default = getattr(Limits(), name, None) or getattr(CatalogOptions(), name)
        command = click.option(
            f"--{name.replace('_', '-')}",
            type=float if name.endswith("seconds") else int,
            metavar="N",
            default=default,
            help=f"{text} Default: {default}.",
        )(command)
    return command


@click.command("serve", short_help="Serve tools over MCP and REST.")
@click.argument("targets", metavar="DIR...", nargs=-1, required=True)
@click.option("--stdio", is_flag=True, help="Speak MCP on standard input and output.")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="Default: 8000. 0: any.")
@click.option("--host", metavar="ADDRESS", help="Default: 127.0.0.1, or 0.0.0.0 when public.")
@click.option("--public-host", metavar="NAME", multiple=True, help="The server's public name.")
@click.option("--workers", type=click.IntRange(1), metavar="N", help="Processes. Default: 1.")
@click.option("--hosted", is_flag=True, help="Leave out the tools that need approval.")
@store_option
@click.option(
    "--callers",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A TOML file that gives each host its token, tools and credentials.",
)
@click.option("--jwks-url", metavar="URL", help="Accept JWTs that are signed with these keys.")
@click.option("--jwt-issuer", metavar="URL", help="The issuer that a JWT must name.")
@click.option("--jwt-audience", metavar="TEXT", help="The audience that a JWT must name.")
@click.option("--jwt-resource", metavar="URL", help="This server's MCP URL. Default: the audience.")
@click.option("--jwt-scope", metavar="SCOPE", multiple=True, help="A scope that a JWT must have.")
@click.option("--client-approval", is_flag=True, help="Let a host's user approve, in an MCP form.")
@click.option("--search", is_flag=True, help="List three tools that find and call the rest.")
@click.option(
    "--pin", "pinned", metavar="SEL", multiple=True, help="Tools that --search lists too."
)
@click.option(
    "--schemas",
    type=click.Choice(["declared", "portable"]),
    default="declared",
    help="portable: only what every model provider accepts.",
)
@click.option("--select", is_flag=True, help="Give each tool a JMESPath argument for its result.")
@_limit_options
@click.option(
    "--grace-seconds",
    type=click.IntRange(1),
    metavar="N",
    default=60,
    help="How long SIGTERM waits for calls in flight. Default: 60.",
)
def command(
    targets: tuple[str, ...],
    stdio: bool,
    port: int | None,
    host: str | None,
    public_host: tuple[str, ...],
    workers: int | None,
    hosted: bool,
    store: str | None,
    callers: Path | None,
    grace_seconds: int,
    **options: Any,
) -> None:
    """Serve the tools in each DIR (a folder, or module:attribute).

    With no tokens: MCP at /mcp, for programs on this machine only.

    With TOOLNEXUS_AGENT_TOKEN and TOOLNEXUS_REVIEWER_TOKEN, --callers or --jwks-url: REST at /,
    MCP at /mcp and the reviewer's page at /review, behind one bearer check.
    """
    oauth = _take_oauth(options)
    if stdio and (port is not None or host or public_host or workers or callers or oauth):
        raise click.UsageError(
            "--stdio has no address, workers or tokens. Leave those options out."
        )
    if options["pinned"] and not options["search"]:
        raise click.UsageError("--pin needs --search. Without it every tool is listed.")
    host = host or ("0.0.0.0" if public_host else "127.0.0.1")
    plan = Plan(targets, hosted, store, host, public_host, callers, oauth, cast(Options, options))
    # Starting up allocates much and frees little, so collecting would only slow it.
    gc.disable()
    try:
        if stdio:
            _serve_stdio(plan, grace_seconds)
        else:
            _serve_http(plan, 8000 if port is None else port, workers or 1, grace_seconds)
    finally:
        gc.enable()


def _take_oauth(options: dict[str, Any]) -> dict[str, Any]:
    needed = {"jwks_url": "jwks_url", "issuer": "jwt_issuer", "audience": "jwt_audience"}
    flags = {**needed, "resource": "jwt_resource", "scopes": "jwt_scope"}
    oauth = {keyword: value for keyword, flag in flags.items() if (value := options.pop(flag))}
    if oauth and not oauth.keys() >= needed.keys():
        raise click.UsageError("JWTs need all of --jwks-url, --jwt-issuer and --jwt-audience.")
    return oauth


def _serve_stdio(plan: Plan, grace_seconds: int) -> None:
    from toolnexus_runtime.server.stdio import run_stdio

    registry, options = plan.load()
    try:
        service = Service(registry, options, rest=False)
    except ValueError as error:
        raise click.ClickException(printable(str(error))) from None
    _announce(plan, service, "on standard input and output", _store_lines(plan, service))
    run_stdio(service, grace_seconds)


def _serve_http(plan: Plan, port: int, workers: int, grace_seconds: int) -> None:
    from .serve_http import listen, run

    try:
        app = plan.app()
    except ValueError as error:
        raise click.ClickException(printable(str(error))) from None
    lines = _store_lines(plan, app.service)
    try:
        listener = listen(plan.host, port)
    except OSError as error:
        message = (
            f"Cannot listen on {plan.host} port {port}: {error.strerror}. Try --port or --host."
        )
        raise click.ClickException(printable(message)) from None
    with listener:
        url = f"http://{_in_url(plan.host)}:{listener.getsockname()[1]}"
        if app.has_rest:
            lines[:0] = [f"REST:      {url}/tools", f"Review:    {url}/review"]
        else:
            lines.insert(0, f"No tokens: only this machine can call. For REST, set {_TOKENS}.")
        if plan.public_hosts:
            lines.append(
                f"Answers only to the Host {', '.join(plan.public_hosts)}. Put TLS in front."
            )
        _announce(plan, app.service, f"at {url}/mcp", lines)
        run(plan.app if workers > 1 else lambda: app, listener, workers, grace_seconds)


def _store_lines(plan: Plan, service: Service) -> list[str]:
    lines = []
    for store in service.stores:
        lines.append(f"Store:     {store.location}")
        try:
            store.check()
        except StoreUnavailable as error:
            # A database server may come back, but a path that was given is just wrong.
            is_wrong_path = plan.store is not None and "://" not in plan.store
            if is_wrong_path or isinstance(error, StoreFormatError):
                raise click.ClickException(printable(error.cause)) from None
            lines.append(f"Warning: {error.cause}. Calls that need it are refused meanwhile.")
    return lines


def _announce(plan: Plan, service: Service, where: str, lines: list[str]) -> None:
    registry = service.gateway.registry
    guarded = sum(tool.confirm for tool in registry)
    if guarded:
        store = " --store ..." if plan.store else ""
        lines.append(f"Decide:    toolnexus-gen approvals {' '.join(plan.targets)}{store}")
    if advice := service.catalog(LOCAL_CALLER).crowding_advice():
        lines.append(f"Warning: {advice}")
    count = f"{len(registry):,} tool{'' if len(registry) == 1 else 's'}"
    head = f"Serving {count} ({guarded:,} with approval) over MCP {where}"
    click.echo(printable("\n  ".join([head, *lines])), err=True)


def _in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host
