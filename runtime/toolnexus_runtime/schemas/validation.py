"""Check a call's arguments against the tool's schema, and say what is wrong with them."""

import difflib
import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from ..errors import ArgumentError, ConfigurationError
from ..text import clipped
from .repair import coerce, has_whole_float

if TYPE_CHECKING:
    from jsonschema_rs import ValidationError

_MOST_PROBLEMS = 8
_LONGEST_PROBLEM = 300


class ArgumentValidator:
    def __init__(self, schema: dict[str, Any]) -> None:
        import jsonschema_rs

        self._schema = schema
        try:
            self._compiled = jsonschema_rs.validator_for(
                schema, validate_formats=False, offline=True
            )
        except ValueError as error:
            reason = str(error).partition("\n")[0]
            raise ConfigurationError(f"The tool's input schema is not valid: {reason}") from error

    def accept(self, arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            if not has_whole_float(arguments) and self._compiled.is_valid(arguments):
                return arguments
            repaired: dict[str, Any] = coerce(arguments, self._schema)
            errors = list(islice(self._compiled.iter_errors(repaired), _MOST_PROBLEMS))
        except (ValueError, RecursionError) as error:
            raise ArgumentError(f"Invalid arguments: they are not usable JSON ({error}).") from None
        if not errors:
            return repaired
        problems = (problem for error in errors for problem in self._explain(error))
        raise ArgumentError("Invalid arguments: " + "; ".join(dict.fromkeys(problems)) + ".")

    def allows_null(self, argument: str) -> bool:
        errors = self._compiled.iter_errors({argument: None})
        return not any(error.instance_path == [argument] for error in errors)

    def _explain(self, error: "ValidationError") -> Iterator[str]:
        path = error.instance_path
        kind = error.kind.name
        facts = error.kind.as_dict()
        if kind == "required":
            yield f"missing required argument '{_dotted([*path, facts['property']])}'"
        elif kind == "additionalProperties" and not path:
            yield from map(self._unknown, facts["unexpected"][:_MOST_PROBLEMS])
        elif kind in ("anyOf", "oneOf") and (closest := _closest_branch(error)):
            for inner in closest[:_MOST_PROBLEMS]:
                yield from self._explain(inner)
        elif kind in ("anyOf", "oneOf") and (types := _wanted_types(error)):
            yield f"'{_dotted(path)}' must be of type {' or '.join(types)}"
        elif kind == "enum":
            allowed = json.dumps(facts["options"], ensure_ascii=False)
            yield f"'{_dotted(path)}' must be one of {_shortened(allowed)}"
        else:
            yield (f"'{_dotted(path)}': " if path else "") + _shortened(error.message)

    def _unknown(self, name: str) -> str:
        known = list(self._schema.get("properties", ()))
        name = _shortened(name)
        if near := difflib.get_close_matches(name, known, n=1):
            return f"unknown argument '{name}' (did you mean '{near[0]}'?)"
        return (
            f"unknown argument '{name}' (this tool takes {_shortened(', '.join(known) or 'none')})"
        )


def _closest_branch(error: "ValidationError") -> "list[ValidationError] | None":
    """The errors of the one alternative that the value was evidently meant for, if there is one."""
    branches = [
        branch
        for branch in error.kind.as_dict().get("context", ())
        if branch and not any(_is_wrong_type(inner, error) for inner in branch)
    ]
    branches.sort(key=len)
    if len(branches) == 1 or (branches and len(branches[0]) < len(branches[1])):
        return list(branches[0])
    return None


def _wanted_types(error: "ValidationError") -> list[str]:
    """The types that the alternatives take, if the value has none of them."""
    types = []
    for branch in error.kind.as_dict().get("context", ()):
        wrong = [e for e in branch if _is_wrong_type(e, error)]
        if not wrong:
            return []
        types += wrong[0].kind.as_dict()["types"]
    return list(dict.fromkeys(types))


def _is_wrong_type(inner: "ValidationError", outer: "ValidationError") -> bool:
    return inner.kind.name == "type" and inner.instance_path == outer.instance_path


def _dotted(path: Iterable[str | int]) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return _shortened("".join(steps).removeprefix("."))


def _shortened(text: str) -> str:
    return clipped(text, _LONGEST_PROBLEM)
