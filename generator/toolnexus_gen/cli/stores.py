"""The store that `serve` and `approvals` share."""

from collections.abc import Sequence

import click

from toolnexus_runtime import Registry
from toolnexus_runtime.approvals import default_store_path

from .packages import load_registry, location_of

store_option = click.option(
    "--store",
    metavar="PATH|URL",
    envvar="TOOLNEXUS_STORE",
    show_envvar=True,
    help="A SQLite file or a postgresql:// URL. Default: a file in your state folder.",
)


def default_store(targets: Sequence[str]) -> str:
    """The same file for the same packages, however they are spelled or ordered."""
    locations = sorted({location_of(target) for target in targets})
    return str(default_store_path(locations[0].stem, map(str, locations)))


def load_with_store(targets: Sequence[str]) -> tuple[Registry, str]:
    return load_registry(targets), default_store(targets)
