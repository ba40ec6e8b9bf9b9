"""Servers and generators that are stopped or killed in the middle of their work."""

import asyncio
import signal
import subprocess
from contextlib import suppress

import psutil

from tests.benchmarks.stress.stage import Figure, unexpected, until
from tests.support.documents import contents, document, operation, parameter, save
from tests.support.serving import COMMAND

UNKNOWN = "outcome-unknown"


async def shutdown(stage):
    """SIGTERM at --grace-seconds 2, while some calls need one second more and others hang."""
    for workers in (1, 2):
        server = await stage.serve("--grace-seconds", 2, "--workers", workers, "--scripts")
        hang = {"key": f"hang-{workers}", "seconds": 100}
        brief = {"key": f"brief-{workers}", "seconds": 1}
        approved, undecided = await server.park(hang), await server.park()
        waiter = server.request(f"/approvals/{undecided}/resume", {"wait_seconds": 50})
        writes = asyncio.gather(
            server.approve(approved),
            server.call("write", hang),
            server.call("write", hang, key="key"),
            server.mcp("write", hang),
            server.call("run_script", {"code": f"await call('write', {hang})"}),
        )
        others = asyncio.gather(server.call("wait", hang), waiter)
        await stage.await_arrivals(hang["key"], 6)
        brief_calls = asyncio.gather(*(server.call("write", brief) for _ in range(20)))
        await stage.await_arrivals(brief["key"], 20)

        name = f"--workers {workers}"
        yield Figure(f"{name}: seconds until it exits", await server.exit_seconds(), 4)
        yield Figure("    its exit code", abs(server.popen.poll() or 0), 0)
        yield unexpected("    calls that could finish, and did not", await brief_calls, "ok")
        yield unexpected("    writes that were sent, and are not told so", await writes, UNKNOWN)
        label = "    a read and a waiter that are not told to come back"
        yield unexpected(label, await others, "shutting-down", "pending")


async def killed_workers(stage):
    """kill -9 of both workers during an approved call, and then of their parent."""
    server = await stage.serve("--workers", 2, "--lease-seconds", 1, "--grace-seconds", 2)
    approval_id = await server.park({"key": "killed", "seconds": 100})
    decision = asyncio.ensure_future(server.approve(approval_id))
    await stage.await_arrivals("killed")
    first = _workers(server)
    for worker in first:
        worker.kill()
    await decision
    await until(lambda: len(_workers(server) - first) == 2, 20)
    yield Figure("Workers that are not replaced", 2 - len(_workers(server) - first), 0)
    resume = f"/approvals/{approval_id}/resume", {"wait_seconds": 10}, {"Connection": "close"}
    yield unexpected("The call does not read as unknown", [await server.request(*resume)], UNKNOWN)
    yield Figure("Times that it reached the API", await stage.arrivals("killed"), 1)

    family = server.process.children(recursive=True)
    server.popen.kill()
    await until(lambda: not any(map(_is_alive, family)), 10)
    orphans = list(filter(_is_alive, family))
    for orphan in orphans:
        orphan.kill()
    yield Figure("Processes that outlive their parent by 10 s", len(orphans), 0)


async def interrupted_generation(stage):
    """A signal comes while a package of 400 modules is replaced, and two runs start at once."""
    package = stage.folder / "out" / "shop_tools"
    own = save(package / "custom_notes.txt", "Written by hand.")

    def start(version):
        reads = (operation(f"read{n}", parameter(version), tags=[f"part{n}"]) for n in range(400))
        source = document({f"/r{n}": {"get": read} for n, read in enumerate(reads)})
        spec = save(stage.folder / f"{version}.json", source)
        command = [*COMMAND, spec, "-o", package]
        return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def is_whole():
        check = (
            "from shop_tools import registry\n"
            "assert len({str(tool.input_schema) for tool in registry}) == 1 and len(registry) == 400"
        )
        run = subprocess.run([COMMAND[0], "-B", "-c", check], cwd=package.parent, check=False)
        return run.returncode == 0 and own.exists()

    assert start("old").wait() == 0
    before, entries = contents(package), set(package.parent.rglob("*"))
    broken = unclean = 0
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
        watched = package / "part1.py"
        inode, run = watched.stat().st_ino, start("new")
        with suppress(FileNotFoundError):
            while run.poll() is None and watched.stat().st_ino == inode:
                pass
        run.send_signal(number)
        run.wait()
        broken += not is_whole()
        is_rerun = start("old").wait() == 0 and contents(package) == before
        unclean += not is_rerun or set(package.parent.rglob("*")) != entries
    yield Figure("Of SIGINT, SIGTERM and SIGKILL, leave a package that is not whole", broken, 0)
    yield Figure("Next runs that fail or leave scratch files", unclean, 0)
    failed = 0
    for _ in range(3):
        runs = [start("one"), start("other")]
        failed += sum(run.wait() != 0 for run in runs) + (not is_whole())
    yield Figure("Of three pairs of runs at once, failed or mixed", failed, 0)


def _workers(server):
    alive = filter(_is_alive, server.process.children())
    return {child for child in alive if "resource_tracker" not in " ".join(child.cmdline())}


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
