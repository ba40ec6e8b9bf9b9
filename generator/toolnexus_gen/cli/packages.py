"""Load the registries that a command line names."""

import importlib
import importlib.util
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

import click

from toolnexus_runtime import Registry


def load_registry(targets: Sequence[str]) -> Registry:
    """One registry of all the targets, each a package's folder, a file or `module:attribute`."""
    registries = [_load(target) for target in targets]
    if len(registries) == 1:
        return registries[0]
    try:
        return Registry(tool for registry in registries for tool in registry)
    except ValueError as error:
        raise click.ClickException(f"{' and '.join(targets)} cannot be joined. {error}") from None


def location_of(target: str) -> Path:
    """Where a target that has been loaded lives, however it was spelled."""
    file = Path(_module_of(target)[0].__file__ or ".").resolve()
    return file.parent if file.name == "__init__.py" else file


def _load(target: str) -> Registry:
    try:
        module, attribute = _module_of(target)
    except click.ClickException:
        raise
    except Exception as error:
        message = f"{target} cannot be imported: {type(error).__name__}: {error}"
        raise click.ClickException(message) from error
    registry = getattr(module, attribute, None)
    if not isinstance(registry, Registry):
        raise click.ClickException(f"{target} has no Registry named '{attribute}'.")
    return registry


def _module_of(target: str) -> tuple[ModuleType, str]:
    path = Path(target)
    if not path.exists() and ":" in target:
        name, _, attribute = target.rpartition(":")
        if "" not in sys.path:
            sys.path.insert(0, "")
        return importlib.import_module(name), attribute
    file = (path / "__init__.py" if path.is_dir() else path).resolve()
    if not file.is_file() or file.suffix != ".py":
        raise click.ClickException(
            f"{target} is not a package of tools. Give the folder that `toolnexus-gen SPEC` wrote, "
            "or module:attribute."
        )
    return _import_file(file), "registry"


def _import_file(file: Path) -> ModuleType:
    location = file.parent if file.name == "__init__.py" else file
    name = location.stem.replace(".", "_")
    # Two folders may share a name, with each other or with an installed module.
    while (spec := importlib.util.find_spec(name)) and Path(spec.origin or "").resolve() != file:
        name += "_"
    if name in sys.modules:
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # Last, so that hand-written tools find their neighbours but shadow nothing.
    sys.path.append(str(location.parent))
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module
