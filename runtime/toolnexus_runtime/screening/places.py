"""Where a secret was found, and whether a call that sends it back leaves it there."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from ..handle_ids import SECRET_HANDLE
from ..text import word_set
from ..tools.fields import Path, plain
from .names import words_of

# What stands for each secret of a text while the rest of the text is looked at.
BLANK = "\0"
VALUE_KEYS = frozenset({"value", "Value", "val", "ParameterValue", "OutputValue", "values"})

_NAME_KEYS = ("name", "key", "Name", "Key", "ParameterKey", "OutputKey", "variable", "field", "id")
_DESTINATION = re.compile(
    r".*(url|uri|host|hostname|endpoint|server|address|addr|domain|port|proxy|broker|dsn)s?"
    r"|target|destination|to|ip|registry|remote"
)
_IDENTITY = re.compile(r".*(id|name|namespace|slug)|key|login|number|code|owner|path|scope")
_DESTINATION_IN_TEXT = re.compile(
    r"""(?i)://[^\s"'?#]*|@[^\s"'?#]+|(?:host|server|addr|source|endpoint|url|port|proxy)\w{0,10}"""
    r"""["']?\s{0,4}[:=]\s{0,4}["']?[^\s"';&]+"""
)
_LONGEST_LABEL = 200
_VERBS = word_set(
    "get list create update set put patch post add edit new read show info search find describe "
    "replace save upsert all json api rest v"
)


class Place(NamedTuple):
    """One secret's place in a reply or in a call's arguments. Sets of values are held as digests.

    api: the API's address, or the name of a custom tool.
    route: the tool's path.
    field: the keys that lead to it. The value of a pair is under the pair's name.
    text: for a secret inside a longer text, its label and the addresses in that text.
    addresses: the URLs and hosts in the objects around it.
    names: the ids and names of those objects.
    """

    api: str
    route: str
    field: Sequence[str]
    text: str
    addresses: Sequence[str]
    names: Sequence[str]


def why_moved(source: Place, target: Place) -> str | None:
    """How `target` differs from the place that a secret came from, or None if it is that place."""
    if source.api != target.api:
        return "to another API"
    if not _is_same_field(source.field, target.field):
        return "to another field"
    if not _is_same_kind(source, target):
        return "to another kind of object"
    if source.text != target.text:
        return "in a text whose address or label has changed"
    if not set(target.addresses) <= set(source.addresses):
        return "along with an address that it did not have"
    return None if set(target.names) <= set(source.names) else "to another object"


class Surroundings:
    """Works out what is around the secrets of one reply or call, once for each object.

    `most` bounds what is kept of one object. A source that keeps less only makes more calls ask.
    """

    def __init__(self, most: int | None = None) -> None:
        self._most = most
        self._seen: dict[int, tuple[object, set[str], set[str]]] = {}

    def of(self, parents: Iterable[Any]) -> tuple[set[str], set[str]]:
        """The addresses and the names in these objects, and in the objects directly in them."""
        addresses: set[str] = set()
        names: set[str] = set()
        for parent in parents:
            if id(parent) not in self._seen:
                near = [(plain(key[-40:]), value) for key, value in _neighbours(parent)]
                self._seen[id(parent)] = (
                    parent,
                    self._digests(near, _DESTINATION),
                    self._digests(near, _IDENTITY),
                )
            _, more_addresses, more_names = self._seen[id(parent)]
            addresses |= more_addresses
            names |= more_names
        return addresses, names

    def _digests(self, fields: list[tuple[str, Any]], names: re.Pattern[str]) -> set[str]:
        values = (value for key, value in fields if names.fullmatch(key))
        return set(map(digest, islice(values, self._most)))


def digest(value: object) -> str:
    text = SECRET_HANDLE.sub(BLANK, str(value))
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def texts_around(pieces: Sequence[str]) -> list[str]:
    """The `text` of each secret's place, given the pieces of a text that lie between its secrets."""
    if len(pieces) == 2 and not any(pieces):
        return [""]
    addresses = digest(sorted(set(_DESTINATION_IN_TEXT.findall(BLANK.join(pieces)))))
    return [digest([_label_of(before), addresses]) for before in pieces[:-1]]


def pair_name(node: dict[str, Any]) -> str | None:
    """The name of a pair such as `{"name": "DB_PASSWORD", "value": ...}`."""
    if VALUE_KEYS.isdisjoint(node):
        return None
    return next((node[key] for key in _NAME_KEYS if isinstance(node.get(key), str)), None)


def _label_of(before: str) -> str:
    backwards = before[-_LONGEST_LABEL:][::-1]
    word = re.split(r"[\s,&;?]", backwards.lstrip(), maxsplit=1)[0]
    return word[::-1]


def _neighbours(parent: Any, depth: int = 0) -> Iterator[tuple[str, Any]]:
    if isinstance(parent, list):
        # The other items of a list are other objects, unless they are pairs.
        pairs = (item for item in parent if isinstance(item, dict))
        for item in pairs:
            if (name := pair_name(item)) and len(item) <= 3:
                yield from ((name, item[key]) for key in VALUE_KEYS & item.keys())
        return
    for key, value in parent.items():
        if isinstance(value, dict):
            yield from _neighbours(value, 1) if not depth else ()
        elif isinstance(value, list):
            yield from ((str(key), item) for item in value if isinstance(item, str))
        elif value not in (None, "") and not isinstance(value, bool):
            yield str(key), value


def _is_same_field(source: Sequence[str], target: Sequence[str]) -> bool:
    """Whether they differ only by an envelope: any around a reply, one key around a request."""
    one, other = _keys(source), _keys(target)
    if not one or not other:
        return False
    return one[-len(other) :] == other or one == other[1:]


def _keys(field: Sequence[str]) -> Path:
    keys = tuple(map(plain, field))
    return keys[1:] if keys[:1] == ("body",) and keys[1:] else keys


def _is_same_kind(source: Place, target: Place) -> bool:
    """Whether both routes are for the same kind of object, as /hooks and /hooks/{id} are."""
    one, other = nouns_of(source.route), nouns_of(target.route)
    if not one or not other:
        return one == other
    return one[-1] == other[-1] or other[-1] in nouns_of("/".join(source.field[:-1]))


@lru_cache(maxsize=4096)
def nouns_of(route: str) -> tuple[str, ...]:
    """The fixed segments of a route, in the singular and without verbs."""
    segments = re.sub(r"\{[^}]*\}", "", route.partition("?")[0]).split("/")
    words = ([word for word in words_of(one) if word not in _VERBS] for one in segments)
    return tuple("_".join(some).removesuffix("s") for some in words if some)
