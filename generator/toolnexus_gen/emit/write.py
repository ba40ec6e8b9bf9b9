"""Bring a folder in line with the rendered files. At every moment it holds one whole package.

Files can be replaced only one at a time, so a copy of the new package stands in while they are.
The folder itself stays, for the sake of shells, editors and containers that have it open.
"""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..problems import GenerationError
from .drift import Drift
from .folders import exchange, locked
from .manifest import MANIFEST_NAME

_SCRATCH = ".toolnexus-"
_STAGE = f"{_SCRATCH}new"
_ASIDE = f"{_SCRATCH}old"
_REMOVALS = "removals.json"
_INIT = "__init__.py"
_DETOUR = f'__path__.insert(0, __path__[0] + "/{_STAGE}")  # Until toolnexus-gen has finished.'


@contextmanager
def turn_at(folder: Path, *, to_write: bool) -> Iterator[None]:
    """Wait for any other run on `folder`, and clear up after one that was killed."""
    folder = folder.resolve()
    made = [path for path in (folder, *folder.parents) if to_write and not path.exists()]
    try:
        while True:
            if to_write:
                with _reported(folder):
                    folder.mkdir(parents=True, exist_ok=True)
            with locked(folder) as is_held:
                if is_held or not (to_write or folder.exists()):
                    _recover(folder, to_write)
                    try:
                        yield
                    finally:
                        # While the lock is held, so that it goes under no other run's feet.
                        _remove_if_empty(made[:1])
                    return
    finally:
        _remove_if_empty(made[1:])


def write_package(folder: Path, files: dict[str, str], drift: Drift) -> None:
    """Call this during one's turn at `folder`."""
    if not drift.to_write and not drift.to_remove:
        return
    with _reported(folder), ExitStack() as locks:
        folder = folder.resolve()
        try:
            (folder / _STAGE).mkdir()
            for name, text in files.items():
                (folder / _STAGE / name).write_bytes(text.encode())
            if not _behind_a_twin(folder, drift, locks):
                _behind_a_detour(folder, drift)
        finally:
            if not _has_detour(folder):
                _clear(folder)


def _behind_a_twin(folder: Path, drift: Drift, locks: ExitStack) -> bool:
    """Replace the files while a finished twin has the folder's name. False if it cannot have."""
    twin = _twin_of(folder)
    # If this run were killed, the twin would stay, and a shell or git would be left in the other.
    if Path.cwd().is_relative_to(folder) or (folder / ".git").exists():
        return False
    try:
        skipped = shutil.ignore_patterns("__pycache__", f"{_SCRATCH}*")
        shutil.copytree(folder, twin, symlinks=True, ignore=skipped, copy_function=os.link)
        for name in [*drift.to_write, *drift.to_remove]:
            (twin / name).unlink(missing_ok=True)
        for name in drift.to_write:
            os.link(folder / _STAGE / name, twin / name)
    except OSError:
        return False
    locks.enter_context(locked(twin))
    linked = _inodes(twin)
    if not exchange(folder, twin):
        return False
    # The real folder now goes by the twin's name. It gets its own back only if it is whole.
    try:
        _replace_files(twin, drift.to_write, drift.to_remove)
    except _Undone:
        exchange(folder, twin)
        raise
    if exchange(folder, twin):
        for name, _ in _inodes(twin) - linked:
            # An editor saved this while the twin stood in.
            with suppress(OSError):
                (twin / name).replace(folder / name)
    return True


def _behind_a_detour(folder: Path, drift: Drift) -> None:
    """Replace the files while __init__.py sends imports to the staged package."""
    stage, init = folder / _STAGE, folder / _INIT
    (stage / _REMOVALS).write_text(json.dumps(drift.to_remove))
    former = init.read_bytes() if init.is_file() else None
    mark, _, code = (stage / _INIT).read_bytes().partition(b"\n")
    _set_init(folder, b"\n".join([mark, _DETOUR.encode(), code]))
    try:
        _replace_files(folder, [name for name in drift.to_write if name != _INIT], drift.to_remove)
    except _Undone:
        _set_init(folder, former)
        raise
    _set_init(folder, (stage / _INIT).read_bytes())


class _Undone(OSError):
    """A file could not be replaced, and those before it have been put back."""


def _replace_files(folder: Path, to_write: list[str], to_remove: list[str]) -> None:
    aside = folder / _ASIDE
    moves: list[tuple[Path, Path]] = []
    try:
        # Everything that needs disk space happens first. What follows only renames.
        aside.mkdir(exist_ok=True)
        for name in to_write:
            shutil.copyfile(folder / _STAGE / name, aside / name)
        for name in sorted([*to_write, *to_remove], key=MANIFEST_NAME.__eq__):
            for move in ((folder / name, aside / f"{name}.old"), (aside / name, folder / name)):
                if os.path.lexists(move[0]):
                    move[0].replace(move[1])
                    moves.append(move)
    except OSError as error:
        for source, destination in reversed(moves):
            destination.replace(source)
        raise _Undone(*error.args) from None
    _forget_bytecode(folder, [*to_write, *to_remove])


def _set_init(folder: Path, data: bytes | None) -> None:
    if data is None:
        (folder / _INIT).unlink()
    else:
        (folder / _STAGE / "init").write_bytes(data)
        (folder / _STAGE / "init").replace(folder / _INIT)
    _forget_bytecode(folder, [_INIT])


def _forget_bytecode(folder: Path, names: Iterable[str]) -> None:
    # Python would trust the bytecode of a file that kept its size within the same second.
    modules = {name.removesuffix(".py") for name in names}
    for cached in folder.glob("__pycache__/*.pyc"):
        if cached.name.partition(".")[0] in modules:
            with suppress(OSError):
                cached.unlink()


def _recover(folder: Path, may_write: bool) -> None:
    if _has_detour(folder):
        if not may_write:
            raise GenerationError(f"A run that wrote to {folder} was cut short. Generate it again.")
        stage = folder / _STAGE
        staged = [path.name for path in stage.iterdir() if path.suffix in (".py", ".md")]
        removals = [Path(name).name for name in json.loads((stage / _REMOVALS).read_text())]
        _replace_files(folder, [*set(staged) - {_INIT}, MANIFEST_NAME], removals)
        _set_init(folder, (stage / _INIT).read_bytes())
    if may_write:
        _clear(folder)


def _has_detour(folder: Path) -> bool:
    init = folder / _INIT
    return (folder / _STAGE).is_dir() and init.is_file() and _DETOUR.encode() in init.read_bytes()


def _clear(folder: Path) -> None:
    for scratch in [*folder.glob(f"{_SCRATCH}*"), _twin_of(folder)]:
        shutil.rmtree(scratch, ignore_errors=True)


def _twin_of(folder: Path) -> Path:
    return folder.parent / f".{folder.name}.toolnexus"


def _inodes(folder: Path) -> set[tuple[str, int]]:
    return {(entry.name, entry.inode()) for entry in os.scandir(folder)}


def _remove_if_empty(folders: list[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()


@contextmanager
def _reported(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = error.strerror or error
        raise GenerationError(f"{folder} cannot be written: {reason}. Nothing changed.") from None
