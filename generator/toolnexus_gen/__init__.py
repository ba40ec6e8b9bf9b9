"""Turn an OpenAPI document into a package of Python tools.

PYTEST_DONT_REWRITE: since we ship a plugin, pytest would warn a program that imports this first.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .options import Rule
    from .pipeline import generate
    from .problems import GenerationError
    from .report import Report

__all__ = ["GenerationError", "Report", "Rule", "generate"]

_HOMES = {
    "GenerationError": "problems",
    "Report": "report",
    "Rule": "options",
    "generate": "pipeline",
}


def __getattr__(name: str) -> Any:
    # Serving starts through this package too, and should not wait for the generator to load.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
