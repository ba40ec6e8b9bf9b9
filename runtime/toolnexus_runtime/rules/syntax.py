"""Parse a CEL expression into a tree. The library that evaluates CEL does not expose its own."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..extras import require_extra

_TOKEN = re.compile(
    r"""\s+|//[^\n]*
    |(?P<text>[bB]?[rR](?:\"{3}.*?\"{3}|'{3}.*?'{3}|"[^"]*"|'[^']*')
        |[bB]?(?:\"{3}(?:\\.|[^\\])*?\"{3}|'{3}(?:\\.|[^\\])*?'{3}|"(?:\\.|[^\\"])*"|'(?:\\.|[^\\'])*'))
    |(?P<number>0[xX][0-9a-fA-F]+[uU]?|\d*\.?\d+(?:[eE][+-]?\d+)?[uU]?)
    |(?P<word>\w+|&&|\|\||[=!<>]=|.)""",
    re.VERBOSE | re.DOTALL,
)
_CONSTANTS = {"true": True, "false": False, "null": None}
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_LEVELS = (("||",), ("&&",), (*COMPARISONS, "in"), ("+", "-"), ("*", "/", "%"))
PRECEDENCE = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators}
MACROS = ("exists", "all", "exists_one", "existsOne", "filter", "map")
TYPE_NAMES = ("int", "uint", "double", "bool", "string", "bytes", "list", "map", "null_type")
_LONGEST_EXPRESSION = 4000


class RuleError(ValueError):
    """An expression cannot be used. The message says why."""


class Node(NamedTuple):
    """`kind` is literal, name, field, index, call, method, list, map, or an operator.

    `text` is a literal as it was written, which tells `1u` from `1`.
    """

    kind: str
    value: Any = None
    parts: tuple["Node", ...] = ()
    text: str = ""

    @property
    def constant(self) -> Any:
        """The value of a literal, and None for any other node."""
        return self.value if self.kind == "literal" else None

    def free_variables(self) -> set[str]:
        """The variables that it reads and that none of its own macros binds."""
        if self.kind == "name":
            return {self.value} - set(TYPE_NAMES)
        inner = [part.free_variables() for part in self.parts]
        if self.kind == "method" and self.value in MACROS and len(inner) > 2:
            return inner[0] | (set().union(*inner[2:]) - inner[1])
        return set().union(*inner)

    def walk(self) -> Iterator["Node"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def __str__(self) -> str:
        if self.kind == "field":
            return f"{self.parts[0]}.{self.value}"
        if self.kind == "index":
            return f"{self.parts[0]}[{self.parts[1]}]"
        return {"name": str(self.value), "literal": repr(self.value)}.get(
            self.kind, "an expression"
        )


def parse(expression: str) -> Node:
    """Return the tree of an expression that both we and the library can read, or raise."""
    require_extra("rules", "cel", "A rule with a condition or a total")
    import cel

    if len(expression) > _LONGEST_EXPRESSION:
        raise RuleError(f"it is longer than {_LONGEST_EXPRESSION:,} characters")
    try:
        cel.compile(expression)
        return _Parser(expression).whole()
    except (ValueError, SyntaxError, RecursionError) as error:
        place, reason = re.findall(r"(?:<input>:\d+:(\d+): )?((?!.*<input>).+)", f"{error} ")[0]
        reason = reason.removeprefix("Syntax error: ").partition(" expecting")[0].strip()
        raise RuleError(f"it is not valid CEL{place and f' at column {place}'}: {reason}") from None


class _Parser:
    def __init__(self, expression: str) -> None:
        found = [token for token in _TOKEN.finditer(expression) if token.lastgroup]
        self._unread = [("end", ""), *((str(t.lastgroup), t[0]) for t in reversed(found))]

    def whole(self) -> Node:
        node = self._expression()
        self._expect("")
        return node

    def _take(self, *wanted: str) -> str | None:
        return self._unread.pop()[1] if self._unread[-1][1] in wanted else None

    def _expect(self, wanted: str) -> None:
        if self._take(wanted) is None:
            raise ValueError(f"'{self._unread[-1][1]}' is not supported there")

    def _expression(self) -> Node:
        node = self._binary(0)
        if not self._take("?"):
            return node
        then = self._binary(0)
        self._expect(":")
        return Node("?", None, (node, then, self._expression()))

    def _binary(self, level: int) -> Node:
        if level == len(_LEVELS):
            return self._unary()
        node = self._binary(level + 1)
        while operator := self._take(*_LEVELS[level]):
            node = Node(operator, None, (node, self._binary(level + 1)))
        return node

    def _unary(self) -> Node:
        if operator := self._take("!", "-"):
            operand = self._unary()
            if operator == "-" and operand.text[:1] in tuple(".0123456789"):
                return Node("literal", -operand.value, text=f"-{operand.text}")
            return Node("!" if operator == "!" else "negate", None, (operand,))
        node = self._primary()
        while opening := self._take(".", "["):
            if opening == "[":
                key = self._expression()
                self._expect("]")
                if isinstance(key.constant, str):
                    node = Node("field", key.constant, (node,))
                else:
                    node = Node("index", None, (node, key))
            else:
                name = self._unread.pop()[1]
                if self._take("("):
                    node = Node("method", name, (node, *self._until(")")))
                else:
                    node = Node("field", name, (node,))
        return node

    def _primary(self) -> Node:
        kind, text = self._unread.pop()
        if kind == "text":
            import cel

            return Node("literal", cel.evaluate(text), text=text)
        if kind == "number":
            digits = text.rstrip("uU")
            is_hex = digits[:2].lower() == "0x"
            is_whole = is_hex or digits.isdecimal()
            number = int(digits, 16 if is_hex else 10) if is_whole else float(digits)
            return Node("literal", number, text=text)
        if text == "(":
            node = self._expression()
            self._expect(")")
            return node
        if text in ("[", "{"):
            return Node(
                "list" if text == "[" else "map", None, self._until("]" if text == "[" else "}")
            )
        if text in _CONSTANTS:
            return Node("literal", _CONSTANTS[text])
        if text == ".":
            raise ValueError("a name cannot start with '.' here")
        if not text.isidentifier():
            raise ValueError(f"'{text}' is not supported there")
        return Node("call", text, self._until(")")) if self._take("(") else Node("name", text)

    def _until(self, closing: str) -> tuple[Node, ...]:
        parts = []
        while not self._take(closing):
            if not self._take(",", ":"):
                parts.append(self._expression())
        return tuple(parts)
