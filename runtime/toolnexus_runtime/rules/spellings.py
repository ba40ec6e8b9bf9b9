"""Other ways in which an API may read a call's arguments.

A rule that names the repository "prod" is meant for "PROD" too, where the API takes them for the
same. So a condition is also tried on the arguments respelled in its own words.
"""

import html
import json
import math
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote_plus

from .syntax import RuleError

_NOT_LETTERS = re.compile(r"[\W_]+")
_NUMBER = re.compile(r"[+-]?(\d{1,40}\.?\d{0,40}|\.\d{1,40})(e[+-]?\d{1,3})?")
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def folded_key(key: str) -> str:
    """`Per-Page`, `perPage` and `per_page[]` are one key to a lenient server."""
    return _NOT_LETTERS.sub("", key.partition("[")[0] or key).casefold() or key


class Spellings:
    """`keys` are the fields that an expression reads, and `literals` its constants."""

    def __init__(self, keys: Iterable[str], literals: Iterable[Any]) -> None:
        literals = list(literals)
        texts = sorted({one for one in literals if isinstance(one, str) and one}, key=len)
        self._keys = set(keys)
        self._has_truth = any(isinstance(one, bool) for one in literals)
        self._folded_keys = {folded_key(key): key for key in sorted(self._keys)}
        self._texts = {_folded(text): text for text in texts}
        self._numerals = {float(t): t for t in texts if _NUMBER.fullmatch(t)}
        self._inside = re.compile(
            "|".join(map(re.escape, reversed(texts))) or "(?!)", re.IGNORECASE
        )

    def names(self, key: str) -> bool:
        """Whether a server may take this key for one that the expression reads."""
        return any(folded_key(part) in self._folded_keys for part in (key, key.partition(".")[0]))

    def of(self, arguments: dict[str, Any]) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
        """The readings that differ from `arguments`: with other spellings, and with other types."""
        readings = [
            {name: self._respelled(value, retype) for name, value in arguments.items()}
            for retype in (False, True)
        ]
        # Not `!=`, which takes 1 for true.
        given, respelled, retyped = map(repr, (arguments, *readings))
        return readings[:1] * (respelled != given), readings[1:] * (retyped != respelled)

    def _respelled(self, value: Any, retype: bool) -> Any:
        if isinstance(value, dict):
            return self._object(value.items(), retype)
        if isinstance(value, list):
            if retype and len(value) == 1 and not isinstance(value[0], dict | list):
                return self._respelled(value[0], retype)
            return [self._respelled(item, retype) for item in value]
        if isinstance(value, str):
            return self._text(value, retype)
        if isinstance(value, float) and not math.isfinite(value):
            raise RuleError("a number is not finite")
        if not retype:
            return value
        if self._has_truth and value in (0, 1):
            return bool(value)
        return self._numerals.get(value) or self._texts.get(json.dumps(value), value)

    def _object(self, pairs: Iterable[tuple[str, Any]], retype: bool) -> dict[str, Any]:
        result: dict[str, Any] = {}
        for key, item in pairs:
            name = key if key in self._keys else self._folded_keys.get(folded_key(key))
            if name in result or (name is None and "." in key and self.names(key)):
                raise RuleError(f"the key '{key[:80]}' is another spelling of one that it reads")
            result[name or key] = self._respelled(item, retype)
        return result

    def _text(self, text: str, retype: bool) -> Any:
        folded = _folded(text)
        if folded in self._texts:
            return self._texts[folded]
        if retype and _NUMBER.fullmatch(folded):
            return self._numerals.get(float(folded), float(folded))
        if retype and folded in _TRUTH:
            return _TRUTH[folded]
        if retype:
            text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
            text = html.unescape(unquote_plus(text)).encode(errors="replace").decode()
        return self._inside.sub(
            lambda found: self._texts.get(_folded(found[0]), found[0]), text.strip()
        )


def _folded(text: str) -> str:
    return text.strip().casefold()
