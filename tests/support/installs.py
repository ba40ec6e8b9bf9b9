"""Programs that tests and benchmarks install for themselves, under .cache/."""

import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.needs import require

ROOT = Path(__file__).parents[2]
CACHE = ROOT / ".cache"


def pip_install(folder, *requirements, python=sys.executable):
    """Make a virtual environment with these packages, and return its folder of programs."""
    subprocess.run([python, "-m", "venv", folder], check=True)
    programs = Path(folder, "bin")
    install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([programs / "python", *install, *requirements], check=True)
    return programs


def conda_install(folder, requirement):
    micromamba = require(shutil.which("micromamba"), f"Needs micromamba, to install {requirement}.")
    create = ["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
    subprocess.run([micromamba, *create, "--prefix", folder, requirement], check=True)


def cached(name, requirement, install):
    """The folder .cache/NAME, after `install(folder, requirement)` has succeeded there once."""
    folder, receipt = CACHE / name, CACHE / name / ".installed"
    if not receipt.exists() or receipt.read_text() != requirement:
        print(f"Installing {requirement} in {folder}", file=sys.stderr)
        install(folder, requirement)
        receipt.write_text(requirement)
    return folder
