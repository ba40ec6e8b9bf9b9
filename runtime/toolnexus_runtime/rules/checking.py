"""Check an expression against the schema of the arguments that it will see."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ..schemas.pointers import resolve
from ..schemas.walk import JSONSchema
from ..text import near_matches
from ..tools.rules import Rules
from .functions import SIGNATURES, time_zone
from .program import Program
from .syntax import COMPARISONS, MACROS, TYPE_NAMES, Node, RuleError, parse
from .values import DOUBLE, NUMBERS, TYPE_OF, Value, in_words, of_type, types_in

_CALLER = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "scopes": {"type": "array", "items": {"type": "string"}},
    },
}
_WANTED = {
    "matches": "an RE2 pattern",
    "duration": "a duration such as 1h30m",
    "timestamp": "a time such as 2030-01-31T12:00:00Z",
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_BOUND_KEYWORDS = {
    ">": "exclusiveMinimum",
    ">=": "minimum",
    "<": "exclusiveMaximum",
    "<=": "maximum",
}


def check_rules(
    rules: Rules, schemas: Mapping[str, JSONSchema], *, whole: bool = True
) -> list[str]:
    """Raise `RuleError` unless the rules suit these tools. Returns advice for their author.

    whole: these are all the tools that the rules are for, so one of them must have each field.
    """
    advice: dict[str, list[str]] = {}
    wanted = [(c.when, {"boolean"}) for c in (*rules.deny_when, *rules.confirm_when)]
    for expression, types in wanted + [(b.total, set(NUMBERS)) for b in rules.budget if b.total]:
        missing: dict[str, dict[str, str]] = {}
        for name, schema in schemas.items():
            checker = _Checker(schema)
            try:
                checker.expect(tree := parse(expression), types)
                Program(tree)
            except RuleError as error:
                raise RuleError(f"`{expression}` cannot be used for {name}: {error}.") from None
            except RecursionError:
                raise RuleError(
                    f"`{expression}` cannot be used: it is nested too deeply."
                ) from None
            for path, hint in checker.missing.items():
                missing.setdefault(path, {})[name] = hint
            for text in checker.advice:
                advice.setdefault(f"In `{expression}`, {text}", []).append(name)
        for path, hints in missing.items():
            hint = max(hints.values(), key=lambda text: "Did you mean" in text)
            if len(hints) == len(schemas) and (whole or "Did you mean" in hint):
                raise RuleError(f"`{expression}` cannot be used: there is no {path}.{hint}.")
            advice[f"In `{expression}`, has({path}) is never true for some tools"] = list(hints)
    return [f"{text}: {_listed(names)}." for text, names in advice.items()]


@dataclass(frozen=True)
class _Scope:
    """The variables, the paths that `has()` guards, and the bounds that `&&` has set on paths."""

    names: Mapping[str, Value]
    guarded: frozenset[str] = frozenset()
    bounds: Mapping[str, JSONSchema] = field(default_factory=dict)


class _Checker:
    def __init__(self, root: JSONSchema) -> None:
        self._root = root
        # A hint for each field that only `has()` makes safe to read, as the tool does not take it.
        self.missing: dict[str, str] = {}
        self.advice: set[str] = set()

    def expect(self, tree: Node, types: set[str]) -> None:
        tests = (node for node in tree.walk() if node.kind == "call" and node.value == "has")
        names = {"args": self._value(self._root), "caller": self._value(_CALLER)}
        value = self._check(
            tree, _Scope(names, frozenset(str(n.parts[0]) for n in tests if n.parts))
        )
        if not value.types & types:
            raise RuleError(f"it gives {in_words(value.types)}, and must give {in_words(types)}")

    def _value(self, *schemas: Any) -> Value:
        options = [option for schema in schemas for option in self._options(schema, ())]
        return Value(tuple(options) or ({},))

    def _options(self, schema: Any, seen: tuple[str, ...]) -> Iterator[JSONSchema]:
        if not isinstance(schema, dict):
            yield {}
            return
        parts = [part for key in ("anyOf", "oneOf", "allOf") for part in schema.get(key, ())]
        if "$ref" in schema and schema["$ref"] not in seen:
            parts, seen = [*parts, resolve(self._root, schema["$ref"])], (*seen, schema["$ref"])
        if not parts or schema.keys() & {"properties", "items"}:
            yield schema
        for part in parts:
            yield from self._options(part, seen)

    def _check(self, node: Node, scope: _Scope) -> Value:
        kind, parts = node.kind, node.parts
        if kind == "literal":
            return Value(({"const": node.value},)) if type(node.value) in TYPE_OF else Value()
        if kind == "name":
            if node.value not in scope.names and node.value not in TYPE_NAMES:
                raise RuleError(f"there is no `{node.value}`. Start with `args.` or `caller.`")
            return scope.names.get(node.value, Value())
        if kind == "field":
            bounds = scope.bounds.get(str(node), {})
            return Value(tuple(one | bounds for one in self._field(node, scope).options))
        if kind == "method" and node.value in MACROS and len(parts) > 2:
            return self._macro(node, scope)
        if kind == "&&":
            self._truth(parts[0], self._check(parts[0], scope))
            narrowed = replace(scope, bounds={**scope.bounds, **dict(_bounds(parts[0]))})
            return self._truth(parts[1], self._check(parts[1], narrowed))
        values = [self._check(part, scope) for part in parts]
        if kind in ("||", "!"):
            return [self._truth(*pair) for pair in zip(parts, values, strict=True)][-1]
        if kind in COMPARISONS:
            return _compared(kind, parts, values)
        if kind == "in":
            return self._member(parts, values, scope)
        if kind in ("call", "method"):
            return _called(node, values)
        if kind == "index":
            return self._item_of(values[0])
        if kind == "map":
            keys = [key.value for key in parts[::2] if key.kind == "literal"]
            if len(set(keys)) < len(keys):
                raise RuleError("a map has the same key twice")
        if kind in ("list", "map"):
            items = {"anyOf": [option for value in values for option in value.options]}
            return Value(({"type": "array", "items": items} if kind == "list" else {},))
        if kind == "?":
            return Value(values[1].options + values[2].options)
        return self._arithmetic(kind, values)

    def _truth(self, node: Node, value: Value) -> Value:
        if "boolean" not in value.types:
            raise RuleError(f"{node} is {in_words(value.types)}, where true or false is needed")
        return of_type("boolean")

    def _field(self, node: Node, scope: _Scope) -> Value:
        owner, name = self._check(node.parts[0], scope), node.value
        objects = [option for option in owner.options if "object" in types_in(option)]
        if not objects:
            raise RuleError(f"{node.parts[0]} is {in_words(owner.types)}, so it has no `{name}`")
        known = [key for option in objects for key in option.get("properties", ())]
        if name in known:
            value = self._value(
                *(o["properties"][name] for o in objects if name in o.get("properties", ()))
            )
            has_default = any(option.get("default") is not None for option in value.options)
            is_sure = has_default or all(name in option.get("required", ()) for option in objects)
            if not is_sure and str(node) not in scope.guarded and str(node.parts[0]) != "caller":
                self.advice.add(f"a call without {node} counts as a match, unless has() guards it")
            return value
        near = near_matches(name, known, 1)
        others = [o.get("additionalProperties", "properties" not in o) for o in objects]
        if any(others) and not (near and len(name) > 3):
            return self._value(*filter(None, others))
        hint = f" Did you mean `{near[0]}`" if near else f" There is {_listed(known) or 'nothing'}"
        if str(node) not in scope.guarded:
            raise RuleError(f"there is no {node}.{hint}")
        self.missing[str(node)] = hint
        return Value()

    def _item_of(self, value: Value) -> Value:
        return self._value(*(o.get("items") for o in value.options if types_in(o) != {"null"}))

    def _macro(self, node: Node, scope: _Scope) -> Value:
        owner, variable, *bodies = node.parts
        if len(bodies) > (2 if node.value == "map" else 1) or variable.kind != "name":
            raise RuleError(f"{node.value}() takes one variable and one expression")
        source = self._check(owner, scope)
        if not source.types & {"array", "object"}:
            raise RuleError(f"{owner} is {in_words(source.types)}, so it has no {node.value}()")
        inner = replace(scope, names={**scope.names, variable.value: self._item_of(source)})
        last = [self._check(body, inner) for body in bodies][-1]
        if node.value == "map":
            return Value(({"type": "array", "items": {"anyOf": list(last.options)}},))
        truth = self._truth(bodies[-1], last)
        return source if node.value == "filter" else truth

    def _member(self, parts: tuple[Node, ...], values: list[Value], scope: _Scope) -> Value:
        item, collection = parts
        if collection.kind == "list":
            for member in collection.parts:
                _compared("==", (item, member), [values[0], self._check(member, scope)])
        elif not values[1].types & {"array", "object"}:
            raise RuleError(f"{collection} is {in_words(values[1].types)}, and `in` needs a list")
        elif "object" not in values[1].types:
            _compared("==", parts, [values[0], self._item_of(values[1])])
        elif isinstance(item.value, str) and item.kind == "literal":
            key = Node("field", item.value, (collection,))
            self._field(key, replace(scope, guarded=scope.guarded | {str(key)}))
        return of_type("boolean")

    def _arithmetic(self, kind: str, values: list[Value]) -> Value:
        common = frozenset.intersection(*(value.types for value in values))
        if not common & (NUMBERS | {"string", "array"} if kind == "+" else NUMBERS):
            raise RuleError(
                f"`{kind}` cannot take {' and '.join(in_words(v.types) for v in values)}"
            )
        exact = [{t for o in v.options for t in types_in(o)} - {"null"} for v in values]
        if len(values) == 2 and common == NUMBERS and exact != [{"integer"}] * 2:
            forms = {"const" in o or o is DOUBLE for value in values for o in value.options}
            if forms != {True} or exact[0] != exact[1]:
                self.advice.add(f"`{kind}` fails for a whole number and a decimal: use double()")
            return Value((DOUBLE,))
        return of_type("integer") if common == NUMBERS else Value()


def _called(node: Node, values: list[Value]) -> Value:
    """Check a call against the function's signature, and return what it gives."""
    name = node.value
    if name in MACROS:
        raise RuleError(f"{name}() is written as in `args.items.{name}(item, item > 1)`")
    if name not in SIGNATURES:
        near = near_matches(name, [*SIGNATURES, *MACROS], 1)
        raise RuleError(
            f"there is no function {name}()" + "".join(f". Did you mean {n}()" for n in near)
        )
    takes, gives, forms, optional = SIGNATURES[name]
    if node.kind not in forms:
        raise RuleError(
            f"{name}() is written as {f'x.{name}(...)' if 'method' in forms else f'{name}(x)'}"
        )
    if not len(takes) - optional <= len(values) <= len(takes):
        raise RuleError(
            f"{name}() has too {'many' if len(values) > len(takes) else 'few'} arguments"
        )
    for part, value, types in zip(node.parts, values, takes, strict=False):
        if not value.is_unknown and value.types.isdisjoint(types.split()):
            hint = ". Use timestamp() or duration() on it" if types == "opaque" else ""
            raise RuleError(f"{name}() cannot take {part}, which is {in_words(value.types)}{hint}")
    _check_constant(name, node.parts)
    return Value((DOUBLE,)) if gives == "number" else of_type(gives) if gives else Value()


def _check_constant(name: str, arguments: tuple[Node, ...]) -> None:
    """Refuse a pattern, a time zone or a text to convert with which every call would fail."""
    last = arguments[-1]
    if not isinstance(last.constant, str):
        return
    try:
        if name.startswith("get"):
            time_zone(last.constant)
        elif name == "matches":
            Program(Node("method", name, (Node("literal", ""), last))).run({})
        elif len(arguments) == 1:
            Program(Node("call", name, arguments)).run({})
    except ValueError:
        wanted = "a time zone" if name.startswith("get") else _WANTED.get(name, "a value for it")
        raise RuleError(f"{name}() cannot take {last}, which is not {wanted}") from None


def _compared(kind: str, parts: tuple[Node, ...], values: list[Value]) -> Value:
    if parts[0].kind == "literal":
        kind, parts, values = _MIRRORED.get(kind, kind), parts[::-1], values[::-1]
    (left, right), (own, other) = parts, values
    if right.kind == "literal" and right.value is None and kind == "!=":
        return of_type("boolean")
    if not own.types & other.types:
        raise RuleError(
            f"{left} is {in_words(own.types)}, and is compared with {in_words(other.types)}"
        )
    if right.kind == "literal" and not own.can_be("==" if kind == "!=" else kind, right.value):
        choices = [repr(value) for option in own.options for value in option.get("enum", ())]
        verdict = "always holds" if kind == "!=" else "can never hold"
        hint = f". Its values are {_listed(choices)}" if choices else ""
        raise RuleError(f"{left} {kind} {right} {verdict}{hint}")
    return of_type("boolean")


def _bounds(node: Node) -> Iterator[tuple[str, JSONSchema]]:
    """Yield the bounds that fields must be within if `node` is true."""
    if node.kind == "&&":
        yield from (pair for part in node.parts for pair in _bounds(part))
    elif node.kind in COMPARISONS and node.parts[1].kind == "literal":
        value = node.parts[1].value
        if node.kind == "==":
            yield str(node.parts[0]), {"enum": [value]}
        elif node.kind in _BOUND_KEYWORDS and type(value) in (int, float):
            yield str(node.parts[0]), {_BOUND_KEYWORDS[node.kind]: value}


def _listed(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if names[8:] else "")
