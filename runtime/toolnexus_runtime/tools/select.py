"""`select`: keep only part of a JSON result, with a JMESPath expression."""

import json
import math
import re
from collections import Counter
from functools import cache, lru_cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from ..capacity import slices
from ..errors import ArgumentError
from ..text import clipped, compact, encodable

if TYPE_CHECKING:
    from jmespath.parser import ParsedResult
    from jmespath.visitor import TreeInterpreter

SELECT_SECONDS = 5.0

_LONGEST_EXPRESSION = 2000
_LONGEST_REASON = 300
_LONGEST_OUTLINE = 800
_MOST_GROWTH = 32
_MOST_KEYS_NAMED = 40
_BYTES_PER_STEP = 4
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_Node = dict[str, Any]


class SelectError(ValueError):
    """An expression could not be applied.

    `reason` quotes none of the data, while the message may.
    """

    def __init__(self, reason: str, detail: str | None = None) -> None:
        super().__init__(detail or reason)
        self.reason = reason


def apply_select(text: str, expression: str, seconds: float) -> tuple[str, str | None]:
    """Apply a caller's expression. The call has run by now, so one that fails gives all of `text`."""
    try:
        return selected(text, expression, seconds)
    except SelectError as error:
        return text, f"`select` was not applied, so this is the whole result: {error}"


def selected(text: str, expression: str, seconds: float | None = None) -> tuple[str, str | None]:
    """The selected part of `text` as JSON, and a note if the model needs one. Raises `SelectError`.

    With `seconds` the expression is a caller's, and may neither compute for longer nor make much
    more than it was given. Without, it is the owner's, and the note tells nothing of what it hides.
    """
    from jmespath.exceptions import JMESPathTypeError

    from .bounded_select import Bounded

    try:
        data = slices.loads(text)
        if seconds is None:
            part = slices.dumps(search(expression, data), compact)
        else:
            part = Bounded(seconds, len(text)).select(compiled(expression).parsed, data)
    except (json.JSONDecodeError, slices.MalformedJson):
        raise SelectError("the result is not JSON") from None
    except (ValueError, TypeError, ArithmeticError, RecursionError, ArgumentError) as error:
        reason = "it cannot be evaluated for this result"
        if isinstance(error, JMESPathTypeError):
            reason = f"{error.function_name}() was given a value of the type {error.actual_type}"
        raise SelectError(reason, encodable(clipped(str(error), _LONGEST_REASON))) from None
    if part not in ("null", "[]") or not data:
        return part, None
    shape = "" if seconds is None else f" The result is {_in_words(data)}."
    return part, f"`select` matched nothing.{shape}"


def work_to_select(size: int, expression: str | None) -> int:
    """Estimate the work of applying an expression to a text of `size` characters."""
    return size * (1 + len(expression or "") // _BYTES_PER_STEP)


def check_select(expression: object, *, trusted: bool = False) -> str:
    """Refuse an expression that cannot work. A caller's must not be able to exhaust memory either."""
    if not isinstance(expression, str):
        raise ArgumentError("'select' must be text: a JMESPath expression.")
    if len(expression) > _LONGEST_EXPRESSION and not trusted:
        raise ArgumentError(f"'select' is longer than {_LONGEST_EXPRESSION:,} characters.")
    _check_tree(expression, trusted)
    return expression


# The tools of a large package share a few expressions.
@lru_cache(maxsize=512)
def _check_tree(expression: str, trusted: bool) -> None:
    tree: Any = compiled(expression).parsed
    try:
        _check_functions(tree, trusted)
        repeats = not trusted and _growth(tree) > _MOST_GROWTH
    except RecursionError:
        raise ArgumentError("'select' is nested too deeply.") from None
    if repeats:
        raise ArgumentError("'select' would repeat the result many times. Select each part once.")


def search(expression: str, data: Any) -> Any:
    """Evaluate an owner's expression, with no limits."""
    return _interpreter().visit(compiled(expression).parsed, data)


def value_of(expression: str, data: Any) -> Any:
    """Like `search`, with None if the expression does not suit the data."""
    try:
        return search(expression, data)
    except (ValueError, TypeError):
        return None


@cache
def _interpreter() -> "TreeInterpreter":
    """Return the one JMESPath interpreter.

    Shared, since the library's own for each search is a cycle that waits for the collector.
    """
    from jmespath.visitor import TreeInterpreter

    return TreeInterpreter()


def compiled(expression: str) -> "ParsedResult":
    import jmespath

    try:
        return jmespath.compile(expression)
    except (jmespath.exceptions.JMESPathError, RecursionError) as error:
        raise ArgumentError(f"'select' is not a JMESPath expression: {error}") from None


def path_step(key: str) -> str:
    """A key as an expression spells it."""
    key = key[:80]
    return key if _IDENTIFIER.fullmatch(key) else json.dumps(key)


def outline(value: Any, levels_left: int = 3) -> str:
    """The shape of a JSON value in little space, enough to write a `select` for it."""
    if isinstance(value, list):
        return f"[{outline(value[0], levels_left) if value else ''}]"
    if not isinstance(value, dict):
        return ""
    if not levels_left:
        return "{...}"
    shapes = (
        (key, outline(value[key], levels_left - 1)) for key in islice(value, _MOST_KEYS_NAMED)
    )
    members = [path_step(key) + (shape and f": {shape}") for key, shape in shapes]
    text = "{" + ", ".join(members + ["..."] * (len(value) > _MOST_KEYS_NAMED)) + "}"
    return (
        text
        if len(text) <= _LONGEST_OUTLINE or levels_left == 1
        else outline(value, levels_left - 1)
    )


def _in_words(value: Any) -> str:
    """The outer shape of a JSON value in a few words, enough to write a `select` for it."""
    prefix = ""
    if isinstance(value, list):
        prefix = f"a list of {len(value):,} items"
        if not value or not isinstance(value[0], dict):
            return prefix
        prefix, value = f"{prefix}, the first ", value[0]
    if not isinstance(value, dict):
        return "a single value"
    keys = ", ".join(map(path_step, islice(value, _MOST_KEYS_NAMED)))
    return f"{prefix}an object with the keys {keys or '(none)'}"


def _parts(node: _Node) -> list[_Node]:
    return [child for child in node["children"] if isinstance(child, dict)]


def _growth(node: _Node) -> int:
    """At most how many copies of its input the expression makes. `[@,@] | [@,@]` makes four."""
    kind, parts = node["type"], _parts(node)
    if kind == "function_expression":
        # `to_string` escapes again whatever was escaped before.
        return _side_by_side(parts) * (2 if node["value"] == "to_string" else 1)
    if kind.startswith("multi_select"):
        return _side_by_side(parts)
    return math.prod(map(_growth, parts))


def _side_by_side(parts: list[_Node]) -> int:
    """Return the growth of parts that are evaluated side by side.

    Parts that read different fields copy different data, so only the largest counts.
    """
    by_field: Counter[str | None] = Counter()
    for part in parts:
        if part["type"] != "literal":
            by_field[_first_field(part)] += _growth(part)
    return max(1, by_field.pop(None, 0) + max(by_field.values(), default=0))


def _first_field(node: _Node) -> str | None:
    while node["type"] != "field":
        children = node["children"]
        is_chain = node["type"] in ("subexpression", "index_expression", "pipe", "flatten")
        if not (is_chain or "projection" in node["type"] or len(children) == 1):
            return None
        node = children[0]
    return str(node["value"])


def _check_functions(node: _Node, trusted: bool) -> None:
    from jmespath.functions import Functions

    arguments = _parts(node)
    for argument in arguments:
        _check_functions(argument, trusted)
    if node["type"] != "function_expression":
        return
    name, known = node["value"], Functions.FUNCTION_TABLE
    if name not in known:
        raise ArgumentError(f"'select' has no function {name}(). It has: {', '.join(known)}.")
    signature: Any = known[name]["signature"]
    takes_more = signature[-1].get("variadic") and len(arguments) > len(signature)
    if len(arguments) != len(signature) and not takes_more:
        raise ArgumentError(f"In 'select', {name}() takes {len(signature)} argument(s).")
    if name == "join" and arguments[0]["type"] != "literal" and not trusted:
        raise ArgumentError("In 'select', join() takes a literal separator, such as ', '.")
