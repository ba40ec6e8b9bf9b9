"""Replace the secrets in a reply with handles."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any

from ..capacity import slices
from ..handle_ids import SECRET_HANDLE
from ..schemas.pacing import pause
from ..text import compact
from ..tools.fields import NO_FIELDS, Path
from ..tools.redaction import is_distinct
from ..tools.tool import Tool
from .commands import passwords_among
from .context import MOST_NEIGHBOURS, Context
from .places import BLANK, VALUE_KEYS, Place, Surroundings, pair_name, texts_around
from .texts import Span, may_hold_secret, spans_in

# Gives the handle of a value that was found at a place.
Hide = Callable[[Any, Place], str]

_SHOWN, _JUDGED, _HIDDEN, _REDACTED = range(4)
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_STARTS_AS_JSON = re.compile(r'\s*[\[{"]')
_FLAG = re.compile(r"--?[\w-]+")
_SHORTEST_TEXT = 8
# Each secret is looked for in the whole reply, within this many characters in all.
_MOST_ECHO_WORK = 200_000_000


class CannotRedact(Exception):
    """The reply has no fields in which the owner's `redact` could be applied."""


class Scan:
    """Screens the parts of one call's reply.

    place: the API, the route and the names in the call's own path.
    known: values that are hidden wherever they occur, such as those that the call sent.
    credentials: those of them that no `reveal` shows.
    """

    def __init__(
        self,
        tool: Tool | None,
        place: Place,
        hide: Hide,
        known: Iterable[str],
        credentials: Iterable[str],
    ) -> None:
        self._place, self._hide = place, hide
        self._secrets, self._reveal, self._redact = (
            (tool.secrets, tool.reveal, tool.redact) if tool else (NO_FIELDS,) * 3
        )
        self._credentials = tuple(credentials)
        self._known = {*known, *self._credentials}
        self._has_rules = bool(self._secrets or self._reveal or self._redact)
        self._context = Context(place.route, getattr(tool, "paging", None))
        self._found: list[Any] = []
        # Secrets wait here until the objects around them have been screened too.
        self._pending: list[tuple[Any, Any, Path, list[Any], list[str], list[Any]]] = []

    def body(self, text: str, *, may_have_advice: bool = False) -> str:
        """The text with handles, and unchanged if it has no secret. Raises `CannotRedact`.

        may_have_advice: the gateway may have added sentences after the API's JSON.
        """
        with suppress(ValueError, RecursionError):
            return self._json(text)
        first, _, rest = text.partition("\n")
        if _STARTS_AS_JSON.match(first) and rest.strip():
            with suppress(ValueError, RecursionError):
                return "\n".join([self._json(first), *map(self._line, rest.split("\n"))])
        if may_have_advice and (end := text.rfind("}") + 1):
            with suppress(ValueError, RecursionError):
                return self._json(text[:end]) + self.text(text[end:], ("error",))
        return self._unparsed(text)

    def _line(self, line: str) -> str:
        with suppress(ValueError, RecursionError):
            return self._json(line)
        return self._unparsed(line)

    def _unparsed(self, text: str) -> str:
        if self._redact and text.strip():
            raise CannotRedact
        if self._secrets and _STARTS_AS_JSON.match(text):
            # It is JSON that broke off, so its declared secrets cannot be told from the rest.
            return self._hide(text, self._place)
        return self.text(text, ())

    def text(self, text: str, field: Path) -> str:
        """Screen a text that has no fields, such as a header's value."""
        box, self._context.parents, self._pending = [text], [], []
        self._visit(box, 0, text, field, "", _JUDGED if field else self._state_at((), _JUDGED))
        self._give_handles()
        return box[0]

    def _json(self, text: str) -> str:
        box, count = [slices.loads(text)], len(self._found)
        self._context.parents, self._pending = [], []
        self._visit(box, 0, box[0], (), "", self._state_at((), _JUDGED))
        if not self._pending:
            return text
        self._give_handles()
        text = slices.dumps(box[0], compact)
        found = {one for one in self._found[count:] if isinstance(one, str) and is_distinct(one)}
        if len(found) * len(text) <= _MOST_ECHO_WORK and (
            echoed := {one for one in found - self._known if one in text}
        ):
            self._known |= echoed
            self._visit(box, 0, box[0], (), "", self._state_at((), _JUDGED))
            self._give_handles()
            text = slices.dumps(box[0], compact)
        return text

    def _state_at(self, path: Path, state: int) -> int:
        if state == _REDACTED or self._redact.match(path):
            return _REDACTED
        if state == _SHOWN or self._reveal.match(path) or "*" in self._reveal.patterns:
            return _SHOWN
        return _HIDDEN if self._secrets.match(path) else state

    def _visit(self, parent: Any, key: Any, value: Any, path: Path, name: str, state: int) -> None:
        """Screen `parent[key]`. `name` is its key or, for the value of a pair, the pair's name."""
        if isinstance(value, str):
            self._string(parent, key, value, path, name, state)
        elif isinstance(value, dict):
            self._object(value, path, state)
        elif isinstance(value, list):
            self._list(value, path, name, state)
        elif state >= _HIDDEN and value is not None and not isinstance(value, bool):
            self._note(parent, key, path, ["", ""], [value])

    def _list(self, items: list[Any], path: Path, name: str, state: int) -> None:
        pause()
        # A header may be `["Authorization", ...]` in a list of such, and a flag `"--password", ...`.
        is_pair = (
            len(items) == 2
            and bool(self._context.parents)
            and isinstance(self._context.parents[-1], list)
        )
        self._context.parents.append(items)
        passwords = passwords_among(items) if state == _JUDGED else {}
        for index, item in enumerate(items):
            before = items[index - 1] if index else None
            is_named = isinstance(before, str) and (is_pair or bool(_FLAG.fullmatch(before)))
            own = str(before) if is_named else name
            if index in passwords:
                self._string(items, index, item, path, own, state, passwords[index])
            else:
                self._visit(items, index, item, path, own, state)
        self._context.parents.pop()

    def _object(self, node: dict[str, Any], path: Path, state: int) -> None:
        self._context.parents.append(node)
        pair = pair_name(node)
        marked = self._context.marked_keys(node, path) if state == _JUDGED else ()
        for key, value in node.items():
            here, name = (*path, key), key
            own = _HIDDEN if key in marked else state
            if self._has_rules:
                own = self._state_at(here, own)
            if pair and key in VALUE_KEYS:
                here, name = (*path, pair), pair
                own = self._state_at(here, own) if self._has_rules else own
            self._visit(node, key, value, here, name, own)
        self._context.parents.pop()

    def _string(
        self,
        parent: Any,
        key: Any,
        text: str,
        path: Path,
        name: str,
        state: int,
        passwords: Iterable[Span] = (),
    ) -> None:
        if not text:
            return
        if state == _REDACTED:
            is_whole = True
        elif state == _HIDDEN:
            is_whole = text.strip("*") != ""
        else:
            is_whole = state == _JUDGED and self._context.is_named_secret(key, text, path, name)
        if is_whole and not SECRET_HANDLE.search(text):
            return self._note(parent, key, path, ["", ""], [text])
        known = self._credentials if state == _SHOWN else self._known
        spans = [span for one in known if one in text for span in _occurrences(one, text)]
        spans += passwords
        if state != _SHOWN and len(text) >= _SHORTEST_TEXT:
            if may_hold_secret(text):
                spans += [*spans_in(text), *self._spans_in_json(text)]
            elif self._redact:
                spans += self._spans_in_json(text)
        if spans and (split := _split(text, spans)):
            self._note(parent, key, path, *split)

    def _spans_in_json(self, text: str) -> Iterator[Span]:
        """The strings that hold secrets in a text which is itself JSON."""
        if not text.lstrip().startswith(("{", "[")):
            return
        try:
            box = [slices.loads(text)]
        except ValueError:
            return
        outer, self._context.parents, self._pending = (self._context.parents, self._pending), [], []
        self._visit(box, 0, box[0], (), "", _JUDGED)
        hidden = {parent[key] for parent, key, *_ in self._pending}
        self._context.parents, self._pending = outer
        if self._redact and not all(isinstance(one, str) for one in hidden):
            yield 0, len(text)
        for found in _STRING.finditer(text) if hidden else ():
            if json.loads(found[0], strict=False) in hidden:
                yield found.start() + 1, found.end() - 1

    def _note(
        self, parent: Any, key: Any, path: Path, pieces: list[str], values: list[Any]
    ) -> None:
        self._pending.append((parent, key, path, self._context.parents.copy(), pieces, values))

    def _give_handles(self) -> None:
        pending, self._pending = self._pending, []
        # A place names what is around it as a caller will see that, with its secrets left out.
        for parent, key, _, _, pieces, _ in pending:
            parent[key] = BLANK.join(pieces)
        surroundings = Surroundings(MOST_NEIGHBOURS)
        nearby = [surroundings.of(parents) for _, _, _, parents, _, _ in pending]
        for (parent, key, path, _, pieces, values), near in zip(pending, nearby, strict=True):
            pause()
            addresses, names = near
            place = self._place._replace(
                field=path, addresses=sorted(addresses), names=sorted({*names, *self._place.names})
            )
            written = [pieces[0]]
            for value, text, after in zip(values, texts_around(pieces), pieces[1:], strict=True):
                is_handle = isinstance(value, str) and SECRET_HANDLE.fullmatch(value)
                written += [value if is_handle else self._hide(value, place._replace(text=text))]
                written += [after]
            parent[key] = "".join(written)
            self._found += values


def _occurrences(value: str, text: str) -> Iterator[Span]:
    return (found.span() for found in re.finditer(re.escape(value), text))


def _split(text: str, spans: Collection[Span]) -> tuple[list[str], list[str]] | None:
    """The pieces between the secrets, and the secrets. None if all are handles already."""
    new = [(start, end) for start, end in spans if not SECRET_HANDLE.search(text, start, end)]
    if not new:
        return None
    pieces: list[str] = []
    values: list[str] = []
    at = 0
    for start, end in sorted([*new, *(found.span() for found in SECRET_HANDLE.finditer(text))]):
        if values and start < at:
            values[-1] += text[at:end]
        else:
            pieces.append(text[at:start])
            values.append(text[start:end])
        at = max(at, end)
    return [*pieces, text[at:]], values
