"""Checks that live elsewhere, at their full length."""

import os
import random
import sys
from itertools import islice
from multiprocessing.pool import ThreadPool
from pathlib import Path
from subprocess import run
from tempfile import NamedTemporaryFile
from unittest.mock import patch
from xml.etree import ElementTree

from tests.benchmarks.stress import generator
from tests.benchmarks.stress.stage import Figure

ROOT = Path(__file__).parents[3]


async def generator_scale(stage):
    """Generating from a document of ten times the size, along each axis."""

    def measured(axis):
        return [Figure(*row) for row in generator.rows([axis])]

    # The best of several runs takes many minutes, so only an axis that misses in one gets them.
    with patch.object(generator, "ROUNDS", 1), ThreadPool(2) as pool:
        at_first = pool.map(measured, generator.AXES, chunksize=1)
    for axis, figures in zip(generator.AXES, at_first, strict=True):
        for figure in measured(axis) if any(one.is_missed for one in figures) else figures:
            yield figure


async def store_model(stage):
    """Random calls, decisions, scripts and faults on both stores, against a model."""
    yield _tests(stage, "tests/runtime/storage/test_promises.py", "--numprocesses=3")


async def fuzzing(stage):
    """Random input for the parsers."""
    yield _tests(stage, "tests/fuzz", "--numprocesses=2")


def _tests(stage, *arguments):
    """Each run has a new seed, unless STRESS_SEED gives one."""
    seed = os.environ.get("STRESS_SEED") or str(random.randrange(1_000_000))
    report = stage.folder / "report.xml"
    command = [sys.executable, "-m", "pytest", "--tb=short", f"--junitxml={report}", *arguments]
    env = os.environ | {"STRESS_SEED": seed}
    done = run(command, cwd=ROOT, env=env, capture_output=True, text=True, check=False)
    suite = ElementTree.parse(report).find("testsuite")
    others = sum(int(suite.get(kind)) for kind in ("failures", "errors", "skipped"))
    label = f"With STRESS_SEED={seed}: of {suite.get('tests')} tests, not passed"
    if failure := others or done.returncode:
        with NamedTemporaryFile("w", prefix="stress-", suffix=".log", delete=False) as log:
            log.write(done.stdout)
        causes = (line for line in done.stdout.splitlines() if line.startswith(("E  ", "FAILED")))
        return Figure(label, failure, 0, "\n".join([f"See {log.name}", *islice(causes, 20)]))
    return Figure(label, 0, 0)
