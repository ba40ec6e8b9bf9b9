"""Read a page's reply: its items, their ids, and whatever it says about the whole list.

Documents often leave out totals and flags that the API does send, so their usual names are looked
for as well. A field found that way can cast doubt on a list, but never ends one early.
"""

import re
from collections.abc import Hashable, Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any

from ..capacity import slices
from ..text import compact, well_formed
from ..tools.page import Total
from ..tools.select import value_of
from . import paging_names as names
from .paging import HEADER, Paging

_ROLES = {
    "total": rf"{names.TOTAL}|(hits)?totalvalue|total(matches|found|documents|objects)",
    "estimate": r".*(total|hits|count|size|results).*estimated?|(estimated|approx\w*)(total|hits|count).*",
    "count": r"(results?|items?|records?|rows?)?count",
    "pages": names.PAGES,
    "more": rf"{names.MORE}|remaining(item)?count",
    "last": names.LAST,
    "incomplete": (
        r"(is)?(incomplete|partial)(results?|search|data|response)?|timedout|(results?)?(capped"
        r"|limited)|(results?)?limit(reached|exceeded)|exceededtransferlimit|terminatedearly"
        r"|results?truncated|unreachables?|errors?"
    ),
    "complete": r"(is)?complete(results?)?",
    "number": r"(current)?page(number|num|no|index)?|number",
    "size": r"limit|(hits|items|results)?perpage|pagesize|maxresults",
}
_NOT_A_LETTER = re.compile(r"[^a-z]")
_RANGE_TOTAL = re.compile(r"/(\d+)\s*$")
_DEEPEST = 3
_MOST_FIELDS = 200
_IDS = ("id", "Id", "ID", "_id", "uuid", "guid")
# These are ids only where their values are long. A short `gid` is a group's number.
_LONG_IDS = ("sid", "gid")
_SHORTEST_LONG_ID = 12
_KINDS = ("type", "kind", "object", "__typename")
# Search engines stop counting at a round number, and then report that as the total.
_ROUND_ESTIMATE, _ROUND_HITS = 50, 1000
_NO_JSON: Any = object()


class PageReply:
    """A parsed page.

    `items` is None if the reply has no list. `is_unreadable` adds that it has something else.
    """

    def __init__(self, text: str, paging: Paging, headers: Mapping[str, str]) -> None:
        self._paging, self._headers = paging, headers
        self._data = parsed(text)
        self.items = items_in(self._data, paging)
        self.is_unreadable = self.items is None and not _may_lack_only_the_list(self._data)
        self._found: dict[str, list[tuple[str, Any]]] = {}
        for name, role, value in (*self._fields(self._data), *self._header_fields()):
            self._found.setdefault(role, []).append((name, value))

    def value(self, expression: str | None) -> Any:
        """What one of the declaration's expressions gives."""
        if expression and expression.startswith(HEADER):
            return self._headers.get(expression.removeprefix(HEADER).strip())
        return _search(expression, self._data) if expression else None

    def number(self, role: str) -> int | None:
        numbers = (whole(value) for _, value in self._found.get(role, ()))
        return next((number for number in numbers if number is not None), None)

    def total(self, *, takes_count: bool) -> Total | None:
        """Return the total that the reply gives.

        takes_count: whether a field named `count` may be the total, and is no echo.
        """
        found = [(self._paging.total, self.value(self._paging.total))] if self._paging.total else []
        if self._paging.total != "`null`":
            for role in ("total", "estimate", "count")[: 2 + takes_count]:
                found += self._found.get(role, ())
        for name, value in found:
            if (count := whole(value)) is not None:
                is_estimate = role_of(name.rpartition(".")[2]) == "estimate"
                unit = _ROUND_ESTIMATE if is_estimate else _ROUND_HITS * ("hits" in name.lower())
                return Total(count, is_estimate, bool(unit and count and count % unit == 0))
        return None

    def sign_of_more(self) -> str | None:
        """An undeclared field which says that further items exist."""
        return self._flag("more", True) or self._flag("last", False)

    def denies_more(self) -> bool:
        return bool(self._flag("more", False) or self._flag("last", True))

    def warning(self) -> str | None:
        return self._flag("incomplete", True) or self._flag("complete", False)

    def ids(self) -> list[Hashable]:
        """For each item its id, or None."""
        declared, items = self._paging.id, self.items or ()
        if declared:
            values = (_search(declared, item) for item in items)
            return [None if value is None else compact(value) for value in values]
        return [_id_of(item) if isinstance(item, dict) else None for item in items]

    def _flag(self, role: str, wanted: bool) -> str | None:
        for name, value in self._found.get(role, ()):
            if value is not None and is_true(value) == wanted:
                shown = f" is {compact(value)}" if isinstance(value, int) else " is set"
                return f"`{name}`{shown}"
        return None

    def _fields(
        self, holder: Any, path: str = "", depth: int = 1
    ) -> Iterator[tuple[str, str, Any]]:
        """The fields around the list that have a role, the outermost first."""
        members = [*islice(holder.items(), _MOST_FIELDS)] if isinstance(holder, dict) else []
        for key, value in members:
            role = role_of(key) or (path.endswith("total.") and key == "value" and "total")
            if role and value is not self.items:
                yield path + key, role, value
        for key, value in members if depth < _DEEPEST else ():
            if isinstance(value, dict) and (
                role_of(key) == "total"
                or names.ABOUT_PAGES.search(key.lower())
                or any(one is self.items for one in value.values() if isinstance(one, list))
            ):
                yield from self._fields(value, f"{path}{key}.", depth + 1)

    def _header_fields(self) -> Iterator[tuple[str, str, Any]]:
        for name, value in self._headers.items():
            if name.lower() == "content-range" and (found := _RANGE_TOTAL.search(value)):
                yield name, "total", found[1]
            elif role := role_of(names.HEADER_PREFIX.sub("", name)):
                yield name, role, value


def parsed(text: str) -> Any:
    return slices.loads_or(well_formed(text), _NO_JSON) if text.strip() else {}


def items_in(data: Any, paging: Paging) -> list[Any] | None:
    """The page's list. Null in its place counts as empty, as servers in Go write an empty one."""
    items = data if isinstance(data, list) else _search(paging.items, data)
    if isinstance(items, dict) and paging.items == "@":
        lists = [value for value in items.values() if isinstance(value, list)]
        lists = [one for one in lists if one] or lists[:1]
        items = lists[0] if len(lists) == 1 else None
    elif items is None and _may_lack_only_the_list(data):
        outer, _, key = paging.items.rpartition(".")
        holder = _search(outer, data) if outer else data
        items = [] if data is None or (isinstance(holder, dict) and key in holder) else None
    return items if isinstance(items, list) else None


def is_true(value: Any) -> bool:
    """Whether a flag is set. Headers and some bodies spell one as text."""
    return bool(value) and not (isinstance(value, str) and value.lower() in ("false", "0", "no"))


def whole(value: Any) -> int | None:
    text = str(value).removesuffix(".0") if isinstance(value, int | float | str) else ""
    return int(text) if text.isdecimal() and len(text) < 20 else None


def letters_of(name: str) -> str:
    return _NOT_A_LETTER.sub("", name[:64].lower())


def role_of(name: str) -> str | None:
    return _role_of(name[:64])


@lru_cache(maxsize=4096)
def _role_of(name: str) -> str | None:
    letters = letters_of(name)
    return next((role for role, names in _ROLES.items() if re.fullmatch(names, letters)), None)


def _may_lack_only_the_list(data: Any) -> bool:
    """Whether the reply could be a page that leaves out its empty list: it has no other records."""
    if not isinstance(data, dict):
        return data is None
    return not any(
        isinstance(one, list) and one and isinstance(one[0], dict) for one in data.values()
    )


def _id_of(item: dict[str, Any]) -> Hashable:
    for key in (*_IDS, *_LONG_IDS):
        value = item.get(key)
        if type(value) in (int, str) and (key in _IDS or len(str(value)) >= _SHORTEST_LONG_ID):
            # In a list of mixed things, each kind may count its ids from 1.
            return value, *(kind for name in _KINDS if isinstance(kind := item.get(name), str))
    return None


def _search(expression: str, data: Any) -> Any:
    return None if data is _NO_JSON else value_of(expression, data)
