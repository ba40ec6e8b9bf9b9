"""`toolnexus-gen login`: sign in to a package's API as yourself."""

import asyncio
import os
import threading
import time
import webbrowser
from collections import ChainMap
from urllib.parse import urlsplit

import click

from toolnexus_runtime.http.auth.schemes import choose
from toolnexus_runtime.logins import terminal
from toolnexus_runtime.logins.loopback import DEFAULT_REDIRECT
from toolnexus_runtime.logins.uses import SchemeUse, able_to_log_in, scheme_uses
from toolnexus_runtime.tools.variables import Variables

from ..terminal import printable
from .failures import reported
from .packages import load_registry

scheme_option = click.option(
    "--scheme", metavar="NAME", help="Which security scheme, if the package has several."
)


@click.command("login", short_help="Sign in to the API as yourself.")
@click.argument("target", metavar="DIR")
@scheme_option
@click.option("--client-id", metavar="ID", help="Of the OAuth application that you registered.")
@click.option(
    "--issuer", metavar="URL", help="The OpenID or OAuth issuer, if the document has none."
)
@click.option("--scope", metavar="SCOPE", multiple=True, help="Default: those that the tools need.")
@click.option(
    "--redirect-url",
    metavar="URL",
    default=DEFAULT_REDIRECT,
    help=f"Default: {DEFAULT_REDIRECT}, on any free port.",
)
@click.option("--device", is_flag=True, help="Show a code to enter on another device.")
@click.option("--no-browser", is_flag=True, help="Print the address, and do not open it.")
@click.option("--status", is_flag=True, help="Only say whether you are signed in. Exits 1 if not.")
def command(
    target: str,
    scheme: str | None,
    client_id: str | None,
    issuer: str | None,
    scope: tuple[str, ...],
    redirect_url: str,
    device: bool,
    no_browser: bool,
    status: bool,
) -> None:
    """Sign in to the API of the package in DIR, in a browser. `call` and `serve` then act as you.

    A client secret, if the application has one, is read from the scheme's variable with
    _CLIENT_SECRET added. Without a browser, the device flow is used if the issuer has it.
    """
    uses = uses_of(target, scheme)
    if status:
        return _show_status(target, uses)
    use = _only(uses)
    given = {"CLIENT_ID": client_id, "ISSUER": issuer, "SCOPES": " ".join(scope)}
    variables = Variables(
        ChainMap({f"{use.env}_{n}": v for n, v in given.items() if v}, os.environ)
    )
    opens = not no_browser and _has_browser()

    def visit(url: str, redirect: str) -> None:
        _say(
            f"{'If no browser opens, go' if opens else 'Go'} to this address to sign in:\n\n  {url}\n"
        )
        _say(f"Waiting for the browser to come back to {redirect}")
        if opens:
            # For some browsers this returns only when they are closed.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    def enter(url: str, code: str) -> None:
        _say(f"On any device, go to {url} and enter the code {code}")

    prompts = terminal.Prompts(opens or no_browser, visit, enter)
    with reported():
        try:
            done = asyncio.run(
                terminal.sign_in(use, variables, prompts, redirect_url, device=device)
            )
        except OSError as error:
            raise click.ClickException(printable(f"The login cannot be kept: {error}")) from None
        _say(f"{_described(use, done)}\n`call` and `serve` now use this login.")
        _warn_if_set_aside(use)


def uses_of(target: str, name: str | None) -> list[SchemeUse]:
    """The schemes that a token can go in: all of them, or the one that is named."""
    uses = [use for use in scheme_uses(load_registry([target])).values() if use.scheme.takes_tokens]
    if not uses:
        raise click.ClickException(
            f"No tool in {target} has a scheme that a person's token could be sent in. If the "
            "document has none, generate with --header 'Authorization: Bearer ${API_TOKEN}'."
        )
    if name is None:
        return uses
    if named := [use for use in uses if _plain(name) in (_plain(use.env), _plain(_name_of(use)))]:
        return named[:1]
    raise click.UsageError(f"There is no such scheme. Choose from {_names(uses)}.")


def _only(uses: list[SchemeUse]) -> SchemeUse:
    likely = able_to_log_in(uses, Variables(None))
    if len(likely) > 1:
        raise click.UsageError(f"Say which scheme with --scheme: {_names(likely)}.")
    return likely[0]


def _show_status(target: str, uses: list[SchemeUse]) -> None:
    with reported():
        found = [(use, asyncio.run(terminal.status(use, Variables(None)))) for use in uses]
        for use, status in found:
            if status is not None:
                click.echo(printable(_described(use, status)))
                _warn_if_set_aside(use)
    if not any(status and status.is_usable for _, status in found):
        raise click.ClickException(f"You are not signed in. Run: toolnexus-gen login {target}")


def _described(use: SchemeUse, status: terminal.Status) -> str:
    api = use.origins(Variables(None))[0]
    if not status.is_usable:
        return f"The login to {api} has ended."
    since = time.strftime("%Y-%m-%d %H:%M", time.localtime(status.since))
    renewal = "by itself" if status.is_renewable else "no: the issuer gave no refresh token"
    return (
        f"Signed in to {api} since {since}.\n"
        f"  Scheme:  {_name_of(use)}\n"
        f"  Issuer:  {urlsplit(status.issuer).netloc}\n"
        f"  Scopes:  {status.scope or 'those that the issuer gives by default'}\n"
        f"  Renews:  {renewal}"
    )


def _warn_if_set_aside(use: SchemeUse) -> None:
    variables = Variables(None)
    chosen = choose(use.tools[0].declaration.auth, variables, use.origins(variables)[0])
    if variables.has_secret(use.env) or use.scheme.grant(variables) not in (
        None,
        "client_credentials",
    ):
        _say(
            f"Warning: a credential is set in {use.env} or beside it, and comes before this login."
        )
    elif chosen and use.env not in [scheme.env for scheme in chosen]:
        _say(f"Warning: {chosen[0].env} is set, and comes before this login.")


def _has_browser() -> bool:
    try:
        return bool(webbrowser.get())
    except webbrowser.Error:
        return False


def _name_of(use: SchemeUse) -> str:
    return use.env.partition("_AUTH_")[2].lower() or use.env


def _names(uses: list[SchemeUse]) -> str:
    return ", ".join(map(_name_of, uses))


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name)).lower()


def _say(text: str) -> None:
    click.echo(printable(text), err=True)
