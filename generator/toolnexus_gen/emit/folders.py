"""Lock a folder, and exchange two of them, as each operating system does it."""

import ctypes
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_CURRENT_FOLDER = -100  # AT_FDCWD
_EXCHANGE = 2  # Both RENAME_EXCHANGE and RENAME_SWAP


@contextmanager
def locked(folder: Path) -> Iterator[bool]:
    """Wait until no other process holds `folder`. The lock ends with its holder, however it dies.

    Gives False if the folder was removed or replaced in the meantime.
    """
    descriptor = _acquire(folder)
    try:
        yield descriptor is not None and _is_still(descriptor, folder)
    finally:
        if descriptor is not None:
            os.close(descriptor)


def exchange(one: Path, other: Path) -> bool:
    """Give each folder the other's name, in one step. False where the system cannot."""
    first, second = os.fsencode(one), os.fsencode(other)
    library = ctypes.CDLL(None) if os.name == "posix" else None
    if rename := getattr(library, "renameat2", None):
        return bool(rename(_CURRENT_FOLDER, first, _CURRENT_FOLDER, second, _EXCHANGE) == 0)
    if rename := getattr(library, "renamex_np", None):
        return bool(rename(first, second, _EXCHANGE) == 0)
    return False


def _acquire(folder: Path) -> int | None:
    with suppress(FileNotFoundError):
        if sys.platform == "win32":
            # A folder cannot be locked here, but a file can be made to go when it is closed.
            while True:
                with suppress(FileExistsError):
                    flags = os.O_CREAT | os.O_EXCL | os.O_TEMPORARY
                    return os.open(folder / ".toolnexus.lock", flags)
                time.sleep(0.05)
        import fcntl

        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        # Some network file systems have no locks, and a package can be written there all the same.
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        return descriptor
    return None


def _is_still(descriptor: int, folder: Path) -> bool:
    try:
        return sys.platform == "win32" or os.path.samestat(os.fstat(descriptor), folder.stat())
    except FileNotFoundError:
        return False
