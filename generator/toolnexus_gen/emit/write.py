"""Bring a folder in line with the rendered files: all of them, or none."""

import contextlib
import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from ..problems import GenerationError
from .manifest import MANIFEST_NAME, Manifest, file_hash
from .render import MARK


@dataclass(slots=True)
class Drift:
    """How a folder differs from what it should hold, by file name.

    `edited` files are ours but not as we left them. `foreign` ones are in the way and not ours.
    """

    to_write: list[str] = field(default_factory=list)
    to_remove: list[str] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)
    foreign: list[str] = field(default_factory=list)


def measure_drift(folder: Path, files: dict[str, str], previous: Manifest | None) -> Drift:
    drift = Drift()
    recorded = previous.files if previous else {}
    for name in sorted(files.keys() | recorded.keys()):
        path = folder / name
        if not path.is_file():
            drift.foreign += [name] if os.path.lexists(path) and name in files else []
            drift.to_write += [name] if name in files else []
            continue
        data = path.read_bytes()
        found = file_hash(data)
        if name in files and found == file_hash(files[name].encode()):
            continue
        is_untouched, is_marked = found == recorded.get(name), MARK.encode() in data[:200]
        if name not in files and not is_untouched and not is_marked:
            continue
        (drift.to_write if name in files else drift.to_remove).append(name)
        if name != MANIFEST_NAME and not is_untouched:
            (drift.edited if name in recorded or is_marked else drift.foreign).append(name)
    return drift


def write_package(folder: Path, files: dict[str, str], drift: Drift) -> None:
    if not drift.to_write and not drift.to_remove:
        return
    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".toolnexus-", dir=folder) as scratch:
            _swap_in(folder, Path(scratch), files, drift)
    except OSError as error:
        if is_new and folder.is_dir():
            folder.rmdir()
        reason = error.strerror or error
        raise GenerationError(f"{folder} cannot be written: {reason}. Nothing changed.") from None


def _swap_in(folder: Path, scratch: Path, files: dict[str, str], drift: Drift) -> None:
    # Everything that needs disk space happens first. What follows only renames.
    for name in drift.to_write:
        (scratch / name).write_bytes(files[name].encode())
    moves: list[tuple[Path, Path]] = []
    try:
        for name in sorted([*drift.to_write, *drift.to_remove], key=lambda n: n == MANIFEST_NAME):
            target = folder / name
            for source, destination in (
                (target, scratch / f"{name}.old"),
                (scratch / name, target),
            ):
                if os.path.lexists(source):
                    source.replace(destination)
                    moves.append((source, destination))
    except BaseException:
        for source, destination in reversed(moves):
            destination.replace(source)
        raise
    # Python would trust the bytecode of a file that kept its size within the same second.
    changed = {name.removesuffix(".py") for name in [*drift.to_write, *drift.to_remove]}
    for cached in folder.glob("__pycache__/*.pyc"):
        if cached.name.partition(".")[0] in changed:
            with contextlib.suppress(OSError):
                cached.unlink()
