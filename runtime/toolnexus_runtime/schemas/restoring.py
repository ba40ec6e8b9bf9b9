"""Bring arguments that were sent against a shown schema back to the declared one."""

import json
from collections.abc import Mapping
from typing import Any

from ..errors import ArgumentError
from .aliases import all_aliases
from .walk import JSONSchema, alternatives, takes_null


def overflow_key(schema: JSONSchema, *, strict: bool) -> str:
    """The added argument that holds whatever a shown schema has no place for.

    A call in strict mode has every argument, so that mode's own name for it marks such a call.
    """
    key = "more_arguments_json" if strict else "more_arguments"
    while key in schema.get("properties", ()):
        key = f"_{key}"
    return key


class Restorer:
    """For one schema. A call that was written against the declared one passes as it is."""

    def __init__(self, schema: JSONSchema) -> None:
        self._schema = schema
        self._count = len(schema.get("properties", ()))
        self._overflow = overflow_key(schema, strict=False)
        self._strict_overflow = overflow_key(schema, strict=True)
        self._originals = {alias: name for name, alias in all_aliases(schema).items()}

    def restored(self, given: dict[str, Any]) -> dict[str, Any]:
        """It may change `given` itself, but nothing inside it. Raises `ArgumentError`."""
        try:
            return self._restored(given)
        except RecursionError:
            raise ArgumentError("Invalid arguments: they are nested too deeply.") from None

    def _restored(self, given: dict[str, Any]) -> dict[str, Any]:
        is_marked = self._strict_overflow in given
        key = self._strict_overflow if is_marked else self._overflow
        more = given.pop(key, None)
        # A schema that has no use for the mark takes null nowhere, so a null can only be strict
        # mode's "not given". In any other call it stays, for validation to explain.
        drops_null = is_marked or len(given) >= self._count
        if (drops_null or self._originals) and _holds(given, self._originals, drops_null):
            given = _Walk(self._schema, self._originals, drops_null, is_marked).run(given)
        if more is None or more == "":
            return given
        more = _as_object(key, more)
        if self._originals:
            more = _Walk(self._schema, self._originals, False, False).run(more)
        return _merged(given, more)


class _Place:
    """All that a schema says of one place in a value."""

    def __init__(self, schemas: list[Any], root: JSONSchema) -> None:
        self.options = alternatives(schemas, root)
        self._root = root
        self._inner: dict[str | None, _Place] = {}

    def inner(self, name: str | None) -> "_Place":
        """The place of a property, or with None of a list's items."""
        if name not in self._inner:
            if name is None:
                parts = [option.get("items") for option in self.options]
            else:
                parts = [option.get("properties", {}).get(name) for option in self.options]
            self._inner[name] = _Place(parts, self._root)
        return self._inner[name]

    def names(self, name: str) -> bool:
        return any(name in option.get("properties", ()) for option in self.options)

    def requires(self, name: str, beside: set[str]) -> bool:
        """Whether an alternative that has room for the keys `beside` needs this one too."""
        parts = (option for option in self.options if name in option.get("required", ()))
        is_union = any("anyOf" in option or "oneOf" in option for option in self.options)
        return any(not is_union or beside <= part.get("properties", {}).keys() for part in parts)

    @property
    def takes_null(self) -> bool:
        return any(map(takes_null, self.options))


class _Walk:
    def __init__(
        self, root: JSONSchema, originals: Mapping[str, str], drops_null: bool, is_marked: bool
    ) -> None:
        self._top = _Place([root], root)
        self._originals = originals
        self._drops_null = drops_null
        self._is_marked = is_marked

    def run(self, given: dict[str, Any]) -> dict[str, Any]:
        return self._object(given, self._top)

    def _value(self, value: Any, place: _Place) -> Any:
        if isinstance(value, list) and place.options:
            return [self._value(item, place.inner(None)) for item in value]
        return self._object(value, place) if isinstance(value, dict) and place.options else value

    def _object(self, value: dict[str, Any], place: _Place) -> dict[str, Any]:
        result = {}
        for key, item in value.items():
            name = self._originals.get(key, key)
            name = name if name not in value and place.names(name) else key
            is_nested = isinstance(item, dict | list) and place.names(name)
            result[name] = self._value(item, place.inner(name)) if is_nested else item
        if not self._drops_null or None not in result.values():
            return result
        beside = {name for name, item in result.items() if item is not None}
        return {
            name: item
            for name, item in result.items()
            if item is not None or not self._means_not_given(name, place, beside)
        }

    def _means_not_given(self, name: str, place: _Place, beside: set[str]) -> bool:
        if not place.names(name):
            return False
        if not place.inner(name).takes_null:
            return self._is_marked or not place.requires(name, beside)
        return self._is_marked and not place.requires(name, beside)


def _holds(value: Any, keys: Mapping[str, str], null: bool) -> bool:
    """Whether an object anywhere in `value` has one of these keys, or with `null` a null."""
    containers = [value]
    for one in containers:
        if isinstance(one, dict):
            if (null and None in one.values()) or (keys and not keys.keys().isdisjoint(one)):
                return True
            one = one.values()
        containers += [item for item in one if isinstance(item, dict | list)]
    return False


def _as_object(key: str, more: Any) -> dict[str, Any]:
    if isinstance(more, str):
        try:
            more = json.loads(more)
        except ValueError as error:
            raise ArgumentError(f"'{key}' must be a JSON object: {error}.") from None
    if not isinstance(more, dict):
        raise ArgumentError(f"'{key}' must be a JSON object.")
    return more


def _merged(given: dict[str, Any], more: dict[str, Any]) -> dict[str, Any]:
    merged = dict(given)
    for name, value in more.items():
        is_pair = isinstance(value, dict) and isinstance(given.get(name), dict)
        merged[name] = _merged(given[name], value) if is_pair else value
    return merged
