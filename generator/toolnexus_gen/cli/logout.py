"""`toolnexus-gen logout`: forget the login that `toolnexus-gen login` made."""

import asyncio

import click

from toolnexus_runtime.logins.terminal import sign_out
from toolnexus_runtime.tools.variables import Variables

from .failures import reported
from .login import scheme_option, uses_of


@click.command("logout", short_help="Forget your login to the API.")
@click.argument("target", metavar="DIR")
@scheme_option
def command(target: str, scheme: str | None) -> None:
    """Delete your tokens for the package in DIR, and ask the issuer to revoke them."""
    with reported():
        ends = [asyncio.run(sign_out(use, Variables(None))) for use in uses_of(target, scheme)]
    if all(end is None for end in ends):
        click.echo("You were not signed in.", err=True)
    elif False in ends:
        click.echo(
            "Signed out. The issuer has not revoked the tokens, so the API may still list this "
            "application among those that you have authorised.",
            err=True,
        )
    else:
        click.echo("Signed out, and the issuer has revoked the tokens.", err=True)
