"""Refuse a caller's `select` before the call runs, if it cannot work or could exhaust memory."""

import math
from collections import Counter
from typing import Any

from ..errors import ArgumentError
from ..projection import compile_projection

_LONGEST_EXPRESSION = 2000
_MOST_GROWTH = 32
_Node = dict[str, Any]


def check_select(expression: object) -> str:
    if not isinstance(expression, str):
        raise ArgumentError("'select' must be text: a JMESPath expression.")
    if len(expression) > _LONGEST_EXPRESSION:
        raise ArgumentError(f"'select' is longer than {_LONGEST_EXPRESSION:,} characters.")
    tree: Any = compile_projection(expression).parsed
    try:
        growth = _growth(tree)
    except RecursionError:
        raise ArgumentError("'select' is nested too deeply.") from None
    if growth > _MOST_GROWTH:
        raise ArgumentError("'select' would repeat the result many times. Select each part once.")
    return expression


def _growth(node: _Node) -> int:
    """At most how many copies of its input the expression makes. `[@,@] | [@,@]` makes four."""
    kind = node["type"]
    parts = [child for child in node["children"] if isinstance(child, dict)]
    if kind == "function_expression":
        _check_function(node["value"], parts)
        # `to_string` escapes again whatever was escaped before.
        return _side_by_side(parts) * (2 if node["value"] == "to_string" else 1)
    if kind.startswith("multi_select"):
        return _side_by_side(parts)
    return math.prod(map(_growth, parts))


def _side_by_side(parts: list[_Node]) -> int:
    """Parts that read different fields copy different data, so only the largest counts."""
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


def _check_function(name: str, arguments: list[_Node]) -> None:
    from jmespath.functions import Functions

    known = Functions.FUNCTION_TABLE
    if name not in known:
        raise ArgumentError(f"'select' has no function {name}(). It has: {', '.join(known)}.")
    signature: Any = known[name]["signature"]
    takes_more = signature[-1].get("variadic") and len(arguments) > len(signature)
    if len(arguments) != len(signature) and not takes_more:
        raise ArgumentError(f"In 'select', {name}() takes {len(signature)} argument(s).")
    if name == "join" and arguments[0]["type"] != "literal":
        raise ArgumentError("In 'select', join() takes a literal separator, such as ', '.")
