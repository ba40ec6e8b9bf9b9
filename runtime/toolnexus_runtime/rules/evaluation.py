"""Evaluate a rule's expression for one call."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from ..capacity.offload import SIZE_OF_A_VALUE, size_of
from .apart import evaluate_apart
from .spellings import Spellings
from .syntax import Node, RuleError, parse

# From the library's extensions, which are off by default.
FUNCTIONS = ("lowerAscii", "upperAscii", "trim", "split", "sum", "min", "max")
# So many values are always evaluated in this process.
FEW_VALUES = 64

# What the library gets through in some milliseconds: values copied, and steps of its loops.
_MOST_VALUES = 3000
_MOST_STEPS = 100_000
# How many levels of loop each stands for. Two of them copy their result at every step.
_LOOPS = {"all": 1, "exists": 1, "exists_one": 1, "existsOne": 1, "filter": 2, "map": 2}


@lru_cache(maxsize=4096)
def expression(source: str) -> "Expression":
    return Expression(source)


class Expression:
    """Its methods raise `RuleError` when it cannot be evaluated.

    `spread` are the names that a call's open objects put beside its arguments in the request.
    `give_up` is the monotonic time by which a long evaluation is stopped.
    """

    def __init__(self, source: str) -> None:
        self._program, tree = parse(source)
        from cel.stdlib import STDLIB_FUNCTIONS

        self._source = source
        most = min(_MOST_VALUES, _MOST_STEPS ** (1 / max(1, _loops_in(tree))))
        self._largest_here = int(max(FEW_VALUES, most)) * SIZE_OF_A_VALUE
        nodes = list(tree.walk())
        called = {node.value for node in nodes if node.kind in ("call", "method")}
        self._functions = {name: STDLIB_FUNCTIONS[name] for name in called.intersection(FUNCTIONS)}
        args = Node("name", "args")
        read = [node.value for node in nodes if node.kind == "field" and node.parts[0] == args]
        # Only these are handed to the library, which copies what it gets.
        self._read = set(read)
        self._arguments = self._read if len(read) == nodes.count(args) else None
        self._top_level = Spellings(read, ())
        literals = [node.value for node in nodes if node.kind == "literal"]
        keys = [node.value for node in nodes if node.kind == "field"]
        keys += [n.parts[0].value for n in nodes if n.kind == "in" and n.parts[0].kind == "literal"]
        self._spellings = Spellings((key for key in keys if isinstance(key, str)), literals)

    def holds(
        self,
        args: Mapping[str, Any],
        caller: Mapping[str, Any],
        spread: Iterable[str],
        give_up: float = math.inf,
    ) -> bool:
        """Whether it is true of the arguments as given, or as the API may read them."""
        first, *others = self._values(args, caller, spread, give_up)
        if not isinstance(first, bool):
            raise RuleError("it gives neither true nor false")
        return first or any(value is True for value in others)

    def amount(
        self,
        args: Mapping[str, Any],
        caller: Mapping[str, Any],
        spread: Iterable[str],
        give_up: float = math.inf,
    ) -> float:
        """The most that it may come to, and never less than zero."""
        values = self._values(args, caller, spread, give_up)
        numbers = [value for value in values if type(value) in (int, float)]
        if type(values[0]) not in (int, float) or not all(map(math.isfinite, numbers)):
            raise RuleError("it does not give a finite number")
        return float(max(0, *numbers))

    def _values(
        self,
        args: Mapping[str, Any],
        caller: Mapping[str, Any],
        spread: Iterable[str],
        give_up: float,
    ) -> list[Any]:
        for name in (*spread, *(args.keys() - self._read)):
            if self._top_level.names(name):
                raise RuleError(f"'{name[:80]}' may be taken for an argument that it reads")
        wanted = self._arguments
        given = {name: args[name] for name in args if wanted is None or name in wanted}
        if size_of(given, self._largest_here) <= self._largest_here:
            return self.values_of(given, caller)
        return evaluate_apart({"source": self._source, "args": given, "caller": caller}, give_up)

    def values_of(self, given: dict[str, Any], caller: Mapping[str, Any]) -> list[Any]:
        """Its value for the arguments as given, and then for each other reading of them."""
        try:
            respelled, retyped = self._spellings.of(given)
        except RecursionError:
            raise RuleError("a value is nested too deeply") from None
        values = [self._run(given, caller)]
        values += [self._run(one, caller) for one in respelled]
        for reading in retyped:
            # Other types that the expression does not fit are not what its author had in mind.
            with suppress(RuleError):
                values.append(self._run(reading, caller))
        return values

    def _run(self, args: dict[str, Any], caller: Mapping[str, Any]) -> Any:
        try:
            return self._program.execute({"args": args, "caller": caller, **self._functions})
        except KeyError as error:
            raise RuleError(f"{str(error)[:80]} is not given") from None
        except Exception:  # noqa: BLE001 - the library raises many kinds, whose text may quote a value
            raise RuleError("a value is missing or of another type") from None


def _loops_in(node: Node) -> int:
    """At worst, evaluating it takes the number of values to this power."""
    depths = [*map(_loops_in, node.parts), 0]
    if node.kind == "method" and node.value in _LOOPS:
        return max(depths[0], _LOOPS[node.value], 1 + max(depths[1:]))
    return max(depths)
