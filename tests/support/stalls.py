"""Hold up a process or a store that the tests have started, and let it go on."""

from contextlib import contextmanager, suppress

import psutil


@contextmanager
def paused(process):
    """SIGSTOP, for its children too."""
    process.suspend()
    family = [process, *process.children(recursive=True)]
    try:
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.suspend()
        yield
    finally:
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.resume()


def stalled(database):
    """The store keeps its connections, and answers no write meanwhile."""
    if database.kind == "sqlite":
        return database.down()
    with database.connect() as connection:
        return paused(psutil.Process(connection.info.backend_pid).parent())
