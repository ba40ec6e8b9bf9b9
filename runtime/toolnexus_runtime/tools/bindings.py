"""The values that a function carries with it, which decide what a call of it does."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum
from functools import partial
from pathlib import PurePath
from typing import Any

_PLAIN = str | bytes | int | float | Decimal | date | timedelta | Enum | PurePath | None
_DEEPEST = 8


def bound_values(function: Callable[..., Any], levels_left: int = _DEEPEST) -> dict[str, object]:
    """A partial's arguments, a closure's variables and a method's attributes, as JSON data.

    The data is the same in every process, so an object such as a client counts only by its type.
    """
    if isinstance(function, partial):
        given = {"args": function.args, **function.keywords, "func": function.func}
    elif inspect.isfunction(function):
        given = {}
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            with suppress(ValueError):  # It is assigned only after the function is defined.
                given[name] = cell.cell_contents
    else:
        given = getattr(getattr(function, "__self__", function), "__dict__", {})
    return {name: _as_data(value, levels_left - 1) for name, value in given.items()}


def _as_data(value: Any, levels_left: int) -> object:
    if isinstance(value, _PLAIN):
        return repr(value)
    if levels_left <= 0:
        return None
    if inspect.isfunction(value) or inspect.ismethod(value) or isinstance(value, partial):
        return [getattr(value, "__qualname__", None), bound_values(value, levels_left // 2)]
    if is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name, None) for field in fields(value)}
    if isinstance(value, Mapping):
        value = list(value.items())
    if isinstance(value, list | tuple | set | frozenset):
        items = [_as_data(item, levels_left - 1) for item in value]
        return sorted(items, key=repr) if isinstance(value, set | frozenset) else items
    return type(value).__qualname__
