"""Repair what models and hosts commonly get wrong, where only one meaning is possible."""

import json
import math
import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from ..errors import ArgumentError
from ..exact import parse_float
from .checker import Checker
from .faults import dotted
from .members import item_schemas, schemas_of_member
from .survey import CONTAINERS, FIRST_INEXACT
from .unions import Discriminator, discriminator_of, listed_values, tag_key
from .walk import TYPE_NAMES, JSONSchema, descendants, types_of

_IMPLIED_TYPES = {
    "object": ("properties", "required", "additionalProperties", "patternProperties"),
    "array": ("items", "prefixItems"),
}
_NUMERIC = frozenset({"integer", "number"})
_NAME_OF_AN_ID = re.compile(
    r"(?:^|[\W_]|(?<=[a-z])(?=[A-Z]))(?i:([gsu]?id|key|code|number|no|ref)s?)$"
)
_SMALLEST_LIKE_AN_ID = 1000
_DIGITS = re.compile(r"-?(0|[1-9][0-9]{0,19})")
# Such a number is round by intent. Rounding leaves so few digits once in several thousand times.
_MOST_DIGITS_OF_A_ROUND_NUMBER = 13


@dataclass(frozen=True, slots=True)
class HostQuirks:
    """Which faults of a host, as opposed to a model, to allow for.

    retyped: it fills unset arguments with empty text, or turns text made of digits into a number.
    rounded: it reads every number as a 64-bit float, as JavaScript does.
    sent_as_text: the arguments for which a number and its digits make the same request.
    """

    retyped: bool = False
    rounded: bool = False
    sent_as_text: frozenset[str] = frozenset()


def starts_to_watch(root: JSONSchema) -> tuple[str, ...]:
    """How a text starts that can be valid for this schema, and need repair all the same."""
    starts: set[str] = set()
    for node in descendants(root)[1:]:
        if _is_quotable(node):
            starts.update("-0123456789")
        elif "type" not in node and _types(node) & _IMPLIED_TYPES.keys():
            starts.update("{[")
    return tuple(starts)


@dataclass(slots=True)
class _Place:
    """The `schemas` that may apply at one position in the arguments, and all that they offer."""

    schemas: list[JSONSchema]
    options: list[JSONSchema]
    discriminators: list[Discriminator]
    types: set[str]
    is_quotable: bool
    declared: set[str]
    required: set[str]
    leading: int
    has_name_patterns: bool
    members: dict[Hashable, "_Place"] = field(default_factory=dict)
    narrowed: dict[Hashable, "_Place"] = field(default_factory=dict)


class _Rounded(Exception):
    def __init__(self, number: float) -> None:
        self.number = number
        self.path: list[str | int] = []


class Repair:
    """The repair of one call's arguments. What it does not change is shared with the original."""

    def __init__(self, checker: Checker, quirks: HostQuirks) -> None:
        self._checker, self._schema, self._survey = checker, checker.schema, checker.survey
        self._quirks = quirks
        self._places: dict[tuple[int, ...], _Place] = {}
        # The survey knows these by their `id`, which must not pass to another value.
        self._parsed: list[Any] = []

    def of(self, arguments: Any, is_valid: bool) -> Any:
        """Return the repaired arguments.

        Raises `ArgumentError` for a number that has lost digits.
        """
        try:
            return self._value(arguments, "", self._place([self._schema.root]), is_valid, False)
        except _Rounded as error:
            raise ArgumentError(
                f"Invalid arguments: '{dotted(reversed(error.path))}' arrived as {error.number}, "
                "and so large a number may have been rounded on its way. Send the original digits "
                "as a string, in quotes."
            ) from None

    def _value(
        self, value: Any, name: str, place: _Place, is_valid: bool, within_refused: bool
    ) -> Any:
        """Repair one value. `name` is that of the nearest property, at or above the value."""
        if not place.schemas:
            return value
        if isinstance(value, str):
            if (parsed := self._text(value, place)) is value:
                return value
            value, is_valid = parsed, False
        elif type(value) is int:
            return self._integer(value, name, place, is_valid)
        if isinstance(value, float):
            return _float(value, place)
        if not isinstance(value, CONTAINERS):
            return value
        if not is_valid:
            verdicts = [self._checker.verdict(s, value, within_refused) for s in place.schemas]
            is_valid, within_refused = all(verdicts), within_refused or False in verdicts
        if is_valid and id(value) not in self._survey.doubtful:
            return value
        return self._members(value, name, place, is_valid, within_refused)

    def _members(
        self, value: Any, name: str, place: _Place, is_valid: bool, within_refused: bool
    ) -> Any:
        is_object, doubtful = isinstance(value, dict), self._survey.doubtful
        if is_object and place.discriminators:
            place = self._narrowed(place, value)
        suspects = (float, int, str) if self._survey.watched else float
        copy: Any = None
        for key, item in value.items() if is_object else enumerate(value):
            if is_valid and not isinstance(item, suspects) and id(item) not in doubtful:
                continue
            inner = self._member(place, key, is_object)
            if not is_valid and item == "" and self._is_unset(key, place, inner):
                copy = dict(value) if copy is None else copy
                del copy[key]
                continue
            try:
                repaired = self._value(
                    item, str(key) if is_object else name, inner, is_valid, within_refused
                )
            except _Rounded as error:
                error.path.append(key)
                raise
            if repaired is not item:
                copy = (dict if is_object else list)(value) if copy is None else copy
                copy[key] = repaired
        return value if copy is None else copy

    def _is_unset(self, key: Any, place: _Place, inner: _Place) -> bool:
        """Whether empty text for this property can only mean that it was not given."""
        is_optional = key in place.declared and key not in place.required
        return self._quirks.retyped and is_optional and self._refuses(inner, "")

    def _refuses(self, place: _Place, value: Any) -> bool:
        return bool(place.schemas) and all(self._checker.faults(s, value) for s in place.schemas)

    def _text(self, text: str, place: _Place) -> Any:
        """Parse text where the schema wants no string, but does want what the text spells."""
        if place.is_quotable and _DIGITS.fullmatch(text):
            return int(text)
        if place.types <= {"string", "null"}:
            return text
        known: dict[int, bool] = {}
        if any(self._wants_text(schema, text, place, known) for schema in place.schemas):
            return text
        value = _parsed(text)
        kind = TYPE_NAMES.get(type(value), "string")
        if kind == "string" or not place.types & (_NUMERIC if kind in _NUMERIC else {kind}):
            return text
        if isinstance(value, CONTAINERS):
            self._parsed.append(value)
            self._survey.add(value)
        return value

    def _wants_text(self, node: Any, text: str, place: _Place, known: dict[int, bool]) -> bool:
        if not isinstance(node, dict):
            return bool(node)
        if (values := listed_values(node)) is not None:
            return text in values
        # What keywords such as `properties` imply gives way to a string that is declared.
        types = types_of(node) if "string" in place.types else _types(node)
        if types and "string" not in types:
            return False
        if id(node) not in known:
            known[id(node)] = True
            needs = [[part] for part in [*self._schema.targets(node), *node.get("allOf", ())]]
            needs += [node[key] for key in ("anyOf", "oneOf") if key in node]
            known[id(node)] = all(
                any(self._wants_text(part, text, place, known) for part in parts) for parts in needs
            )
        return known[id(node)]

    def _integer(self, number: int, name: str, place: _Place, is_valid: bool) -> int | str:
        if not _NUMERIC.isdisjoint(place.types):
            if place.is_quotable and self._quirks.rounded and _looks_rounded(number):
                raise _Rounded(number)
            return number
        may_be_text = self._quirks.retyped and not is_valid and "string" in place.types
        if not (may_be_text and self._is_id(number, name, place) and self._refuses(place, number)):
            return number
        if _looks_rounded(number):
            raise _Rounded(number)
        return str(number)

    def _is_id(self, number: int, name: str, place: _Place) -> bool:
        """Whether a number is an id that a host made of text.

        Elsewhere a small number may have been "1.0", or may be meant for another argument.
        """
        if abs(number) >= _SMALLEST_LIKE_AN_ID or name in self._quirks.sent_as_text:
            return True
        has_form = any(node.keys() & {"pattern", "enum", "const"} for node in place.options)
        return bool(_NAME_OF_AN_ID.search(name[-20:])) or (
            has_form and not self._refuses(place, str(number))
        )

    def _member(self, place: _Place, key: Any, is_object: bool) -> _Place:
        # Members that no schema names all have the same place.
        if is_object:
            label = key if key in place.declared or place.has_name_patterns else None
        else:
            label = key if key < place.leading else -1
        if (inner := place.members.get(label)) is None:
            inner = place.members[label] = self._place(
                part
                for node in place.options
                for part in schemas_of_member(
                    self._schema, node, key, self._checker.matcher, is_object
                )
            )
        return inner

    def _place(self, schemas: Iterable[Any]) -> _Place:
        distinct = {id(schema): schema for schema in schemas if isinstance(schema, dict)}
        if (key := tuple(distinct)) not in self._places:
            self._places[key] = self._gathered(list(distinct.values()), {})
        return self._places[key]

    def _narrowed(self, place: _Place, value: dict[str, Any]) -> _Place:
        """The place without the forms that the object's discriminators rule out."""
        tags = {tag.name: value[tag.name] for tag in place.discriminators if tag.forms_for(value)}
        if (key := tuple((name, tag_key(tag)) for name, tag in tags.items())) not in place.narrowed:
            place.narrowed[key] = self._gathered(place.schemas, tags)
        return place.narrowed[key]

    def _gathered(self, schemas: list[JSONSchema], tags: dict[str, Any]) -> _Place:
        options, discriminators, seen = list(schemas), [], set(map(id, schemas))
        for node in options:
            parts = [*self._schema.targets(node), *node.get("allOf", ())]
            for forms in filter(None, (node.get("anyOf"), node.get("oneOf"))):
                tag = discriminator_of(self._schema, forms)
                discriminators += [tag] if tag else []
                parts += (tag and tag.forms_for(tags)) or forms
            for part in parts:
                if isinstance(part, dict) and id(part) not in seen:
                    seen.add(id(part))
                    options.append(part)
        return _Place(
            schemas,
            options,
            discriminators,
            types={kind for node in options for kind in _types(node)},
            is_quotable=any(map(_is_quotable, options)),
            declared={name for node in options for name in node.get("properties", ())},
            required={name for node in options for name in node.get("required", ())},
            leading=max((len(item_schemas(self._schema, n)[0]) for n in options), default=0),
            has_name_patterns=any("patternProperties" in node for node in options),
        )


def _float(number: float, place: _Place) -> float:
    """Turn a whole float into an integer where that is needed.

    5.0 is written as 5 where only an integer fits, because many APIs tell the two apart.
    """
    if not number.is_integer() or "integer" not in place.types or "number" in place.types:
        return number
    meant = int(Decimal(repr(number)))
    if meant != Decimal(repr(number)) or _looks_rounded(meant):
        raise _Rounded(number)
    return meant


def _looks_rounded(number: int) -> bool:
    """Whether a host that keeps numbers as floats would write this one for others too."""
    if not FIRST_INEXACT <= abs(number) < 10**300:
        return False
    is_round = len(str(abs(number)).rstrip("0")) <= _MOST_DIGITS_OF_A_ROUND_NUMBER
    return not is_round and number in (int(float(number)), int(Decimal(repr(float(number)))))


def _is_quotable(node: JSONSchema) -> bool:
    """A 64-bit integer, for which the schema takes digits in quotes so that no host rounds it."""
    return node.get("format") in ("int64", "uint64") and {"integer", "string"} <= {*types_of(node)}


def _parsed(text: str) -> Any:
    """The JSON value that `text` spells, or else `text`."""
    try:
        return _decode(text.lower() if text in ("True", "False") else text)
    except ValueError:
        return text


def _finite(text: str) -> float:
    if not math.isfinite(number := parse_float(text)):
        raise ValueError(text)
    return number


# Each hook is Python code, during which other threads get their turn.
_decode = json.JSONDecoder(
    object_hook=lambda value: value,
    parse_int=lambda digits: int(digits),
    parse_float=_finite,
    parse_constant=_finite,
).decode


def _types(node: JSONSchema) -> set[str]:
    """The types that a schema declares or, failing that, that its keywords are about."""
    if declared := types_of(node):
        return set(declared)
    if (values := listed_values(node)) is not None:
        return {TYPE_NAMES.get(type(value), "null") for value in values}
    return {
        kind for kind, keywords in _IMPLIED_TYPES.items() if not node.keys().isdisjoint(keywords)
    }
