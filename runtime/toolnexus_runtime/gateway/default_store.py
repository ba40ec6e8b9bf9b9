"""Find the store of tools that were given none, also after they have moved to another folder.

A store is named after the place from which it was first used. Each place leaves a record of what it
serves, so that a later copy or release of the same project finds that store and keeps using it.
"""

import json
import os
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..errors import CallError
from ..http.declare import HttpTool
from ..storage import default_store_path, state_folder
from ..tools.new_packages import has_new_package
from ..tools.toolset import ToolSet
from ..tools.variables import Variables


class _Record(NamedTuple):
    """What is noted about a default store.

    `project` is the same for every release. `folders` are where this one's tools are.
    """

    store: str
    project: str
    folders: list[str]
    tools: list[str]


def package_store(tools: ToolSet, folders: Sequence[Path], *, remember: bool) -> Path:
    """The store of the packages in `folders`, for the command line."""
    own = default_store_path(folders[0].stem, map(str, folders))
    return _find(own, "packages", tools, folders, _project_name(folders[0]), remember)


def program_store(tools: ToolSet) -> Path:
    """The store of a program's registry, which its subsets share."""
    # A registry has no path. Its names keep two apps in one folder from seeing each other's calls.
    here = Path.cwd()
    of_subset, own = (
        default_store_path("app", [str(here), *some.names()]) for some in (tools, tools.whole)
    )
    if of_subset != own and of_subset.exists():
        return of_subset  # Up to 0.2.0 a subset had a store of its own.
    packages = sorted({folder for t in tools.whole if (folder := getattr(t.home, "folder", None))})
    name = _project_name(here)
    if not packages and not name:
        return own  # Nothing would tell these tools from another project's.
    return _find(own, "program", tools.whole, packages, name, remember=True)


def known_stores() -> list[tuple[Path, list[str]]]:
    """Each default store that has been used, with the folders of its tools."""
    records = filter(None, map(_read, sorted(_records_folder().glob("*.json"))))
    return [(state_folder() / record.store, record.folders) for record in records]


def _find(
    own: Path, kind: str, tools: ToolSet, folders: Sequence[Path], name: str, remember: bool
) -> Path:
    file = _records_folder() / f"{own.stem}.json"
    facts = [kind, name, *(folder.stem for folder in folders), *sorted(_addresses(tools))]
    # As a digest, since an address may hold a secret.
    project = default_store_path("project", facts).stem
    record = _Record(own.name, project, list(map(str, folders)), tools.names())
    known = _read(file)
    if not own.exists() and (earlier := known or _earlier_release(record)):
        record = record._replace(store=earlier.store)
    if remember and record != known:
        with suppress(OSError):
            state_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            file.parent.mkdir(exist_ok=True)
            # Workers start together, and none may read half a record.
            draft = file.with_suffix(f".{os.urandom(8).hex()}")
            draft.write_text(json.dumps(record))
            draft.replace(file)
    return own.with_name(record.store)


def _earlier_release(new: _Record) -> _Record | None:
    """The nearest record of the same project that has mostly the same tools."""
    tools, is_new_project = set(new.tools), has_new_package(new.folders)
    found = [
        record
        for record in map(_read, sorted(_records_folder().glob("*.json")))
        if record
        and record.project == new.project
        and (record.folders == new.folders or not is_new_project)
        and 2 * len(tools.intersection(record.tools)) >= min(len(tools), len(record.tools))
    ]
    place = os.pathsep.join(new.folders)
    return max(
        found,
        key=lambda record: len(os.path.commonprefix([place, os.pathsep.join(record.folders)])),
        default=None,
    )


def _addresses(tools: ToolSet) -> set[str]:
    declared = [tool.declaration for tool in tools if isinstance(tool, HttpTool)]
    addresses = ["/".join(one.template.split("/")[:3]) for one in declared if not one.base]
    for base in {id(one.base): one.base for one in declared if one.base}.values():
        with suppress(CallError):
            addresses.append(base.resolve(Variables(None)))
    # Only the hosts, so that a new version of the API or a new login is the same project.
    return {address.split("/")[2].rpartition("@")[2] for address in addresses if "://" in address}


def _project_name(start: Path) -> str:
    """The name in the nearest pyproject.toml, if there is one."""
    for folder in (start, *start.parents):
        with suppress(OSError, ValueError, KeyError, TypeError):
            data = tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))
            return str((data.get("project") or data["tool"]["poetry"])["name"])
    return ""


def _read(file: Path) -> _Record | None:
    try:
        return _Record(*json.loads(file.read_text()))
    except (OSError, ValueError, TypeError):
        return None


def _records_folder() -> Path:
    return state_folder() / "projects"
