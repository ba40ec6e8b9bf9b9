"""Tell how a folder differs from the rendered files."""

import os
from dataclasses import dataclass, field
from pathlib import Path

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
