"""What a program can use of toolnexus-gen, as data that two versions can compare."""

import dataclasses
import inspect
from importlib import import_module

import click

from toolnexus_gen.cli import main

MODULES = (
    "toolnexus_gen",
    "toolnexus_runtime",
    "toolnexus_runtime.approvals",
    "toolnexus_runtime.catalog",
    "toolnexus_runtime.server",
)
NAMED_ELSEWHERE = {
    "toolnexus_runtime.custom": ["add_custom_tools"],
    "toolnexus_runtime.server.protocol": ["HttpProtocol"],
}


def exported():
    """The parameters of each exported name and of its public methods. None for other members."""
    modules = {name: import_module(name).__all__ for name in MODULES} | NAMED_ELSEWHERE
    found = {}
    for module, names in modules.items():
        for name in names:
            value = getattr(import_module(module), name)
            found[f"{module}:{name}"] = _parameters(value)
            for member, inner in _members(value):
                found[f"{module}:{name}.{member}"] = _parameters(inner)
    return found


def flags():
    context = click.Context(main)
    return {
        name: sorted(
            flag for option in main.get_command(context, name).params for flag in option.opts
        )
        for name in main.list_commands(context)
    }


def _members(value):
    if not inspect.isclass(value):
        return []
    own = [base for base in value.__mro__ if base.__module__.startswith("toolnexus")]
    names = {name for base in own for name in vars(base)}
    if dataclasses.is_dataclass(value):
        names |= {field.name for field in dataclasses.fields(value)}
    skipped = ("_", "model_")
    return [(n, getattr(value, n, None)) for n in sorted(names) if not n.startswith(skipped)]


def _parameters(value):
    """Each as `name`, after `*` if it is keyword-only, and before `=` if it may be left out."""
    if not (inspect.isfunction(value) or inspect.ismethod(value) or inspect.isclass(value)):
        return None
    try:
        parameters = inspect.signature(value).parameters.values()
    except ValueError:
        return None
    marks = {"KEYWORD_ONLY": "*", "VAR_KEYWORD": "**", "VAR_POSITIONAL": "..."}
    return [
        f"{marks.get(one.kind.name, '')}{one.name}{'' if one.default is one.empty else '='}"
        for one in parameters
    ]
