"""`toolnexus-gen list`: show a package's tools."""

import json

import click

from ..terminal import printable
from .packages import load_registry


@click.command("list")
@click.argument("targets", metavar="DIR...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print each tool in full, as JSON.")
def command(targets: tuple[str, ...], as_json: bool) -> None:
    """List the tools in DIR, a package's folder or module:attribute."""
    registry = load_registry(targets)
    if as_json:
        click.echo(json.dumps({"tools": [tool.descriptor() for tool in registry]}))
        return
    column = max(map(len, registry.names()), default=0)
    for tool in registry:
        request = f"{tool.method} {tool.path}" if tool.method else "(function)"
        approval = "  [needs approval]" if tool.confirm else ""
        click.echo(printable(f"{tool.name:<{column}}  {' '.join(request.split())}{approval}"))
        for line in tool.rules.lines():
            click.echo(printable(f"{'':<{column}}    {' '.join(line.split())}"))
