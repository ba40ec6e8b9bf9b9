"""`toolnexus-gen call`: call one tool, or show the request that it would send."""

import asyncio
import json
import sys
from pathlib import Path
from typing import Any

import click

from toolnexus_runtime import Registry, ToolContext, ToolResult
from toolnexus_runtime.catalog import present
from toolnexus_runtime.gateway.call import LIBRARY, Call
from toolnexus_runtime.gateway.pipeline import Pipeline
from toolnexus_runtime.gateway.principal import LOCAL_CALLER
from toolnexus_runtime.tools.context import MAX_RESPONSE_BYTES

from ..terminal import printable
from .failures import reported
from .packages import load_registry


@click.command("call")
@click.argument("target", metavar="DIR")
@click.argument("name", metavar="TOOL")
@click.argument("arguments", metavar="[JSON]", default="{}")
@click.option(
    "--dry-run",
    is_flag=True,
    help="Print the exact request, with secrets masked, and send nothing.",
)
@click.option(
    "--save", type=click.Path(dir_okay=False, path_type=Path), help="Write the result to this file."
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="Replace the tool's own.",
)
@click.option(
    "--max-response-bytes",
    type=click.IntRange(1),
    default=MAX_RESPONSE_BYTES,
    metavar="N",
    help="[16 MiB]",
)
def command(
    target: str,
    name: str,
    arguments: str,
    dry_run: bool,
    save: Path | None,
    timeout: float | None,
    max_response_bytes: int,
) -> None:
    """Call TOOL with a JSON object of arguments, or with - to read that from stdin."""
    args = _parse(sys.stdin.read() if arguments == "-" else arguments)
    registry = load_registry([target])
    ctx = ToolContext(timeout=timeout, max_response_bytes=max_response_bytes)
    if dry_run:
        return _show_request(registry, name, args, ctx)
    result = asyncio.run(registry.call(name, args, ctx))
    if result.error_kind == "approval-required":
        result.output += (
            f" See its request with --dry-run, or call it through `toolnexus-gen serve {target}`."
        )
    if result.is_error:
        raise click.ClickException(printable(result.output))
    _show_result(result, save)


def _parse(text: str) -> dict[str, Any]:
    try:
        args = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise click.ClickException(f"The arguments are not valid JSON: {error}.") from None
    if not isinstance(args, dict):
        raise click.ClickException("""The arguments must be a JSON object, such as '{"id": 7}'.""")
    return args


def _show_request(registry: Registry, name: str, args: dict[str, Any], ctx: ToolContext) -> None:
    pipeline = Pipeline(registry)
    call = pipeline.open(Call(name, args, LOCAL_CALLER, LIBRARY), "dry-run")
    with reported():
        tool, verdict = pipeline.prepare(call)
        click.echo(printable(tool.preview(call.arguments, ctx)))
    if verdict.action == "ask":
        click.echo("A real call needs a person's approval.", err=True)


def _show_result(result: ToolResult, save: Path | None) -> None:
    shown = present(result, sys.maxsize)
    notes = shown.notes
    if save:
        try:
            save.write_bytes(result.parts[0].data if result.parts else result.output.encode())
        except OSError as error:
            raise click.ClickException(
                f"The call succeeded, but {save}: {error.strerror}."
            ) from None
    else:
        click.echo(printable(shown.text) if sys.stdout.isatty() else shown.text)
        if result.parts:
            notes = [*notes, "The result is binary. Pass --save FILE to keep it."]
    for note in notes:
        click.echo(printable(note), err=True)
