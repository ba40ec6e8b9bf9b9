"""Read the extensions with which SDK generators are told how an operation pages.

Azure, Speakeasy, Fern, APIMatic and others say the same few things under different keys.
"""

import re
from typing import Any

from toolnexus_runtime.http.paging import HEADER
from toolnexus_runtime.tools.select import path_step

from ..model import PagingHints
from .refs import Document
from .security import HTTP_TOKEN
from .values import as_dict, as_list, as_text

_EXTENSION = re.compile(r"x-(.+-)?(pagination|paging|pageable|paginated|paginator)", re.IGNORECASE)
# Keys and values are compared by their letters alone, in lower case.
_STYLES = {
    **dict.fromkeys(("cursor", "token", "pagetoken", "inputtoken", "marker"), "cursor"),
    **dict.fromkeys(("page", "pagenumber"), "page"),
    **dict.fromkeys(("offset", "offsetlimit", "limitoffset"), "offset"),
    **dict.fromkeys(("url", "nexturl", "nexturi", "nextpath", "nextlink"), "next-url"),
    **dict.fromkeys(("link", "linkheader"), "link"),
}
_PLACES = {
    "items": re.compile(r"results?(key)?|items?(name)?|data"),
    "next": re.compile(r"next(cursor|token|pagetoken|url|uri|path|link|linkname)?|output(token)?"),
    "more": re.compile(r"has(more|next|nextpage)|more(results)?"),
    "total": re.compile(r"total(count|items|results)?"),
    "pages": re.compile(r"numpages|totalpages|pagecount"),
}
_SOURCE = re.compile(r"\$(request|response)(\.(query|body|headers?)(?=#))?[.#/]*|\$\.?")
_LAST_ITEM = re.compile(r"\[(-1:?|\(@\.length ?- ?1\))\]")
_STEP = re.compile(r"\[-1\]|\[[^\]]*\]|@odata\.\w+|odata\.\w+|[^./\[]+")


def read_paging_hints(document: Document, operation: dict[str, Any]) -> PagingHints:
    hints = PagingHints()
    for name in filter(_EXTENSION.fullmatch, operation):
        value = document.follow(operation[name], "")
        # Fern's `true` stands for the settings at the top of the document.
        settings = as_list(document.root.get(name) if value is True else value)
        table = as_dict(settings[0]) if settings else {}
        hints.is_single_page |= value is False or table.get("nextLinkName", "") is None
        for entry in map(as_dict, as_list(table.get("inputs"))):
            if style := _STYLES.get(_letters(entry.get("type"))):
                table = table | {"type": style, "input": entry.get("name")}
        for key, text in (table | as_dict(table.get("outputs"))).items():
            if isinstance(text, str):
                _take(hints, _letters(key), text.strip())
    return hints


def _take(hints: PagingHints, key: str, text: str) -> None:
    key = re.sub(r"(?<!next)(path|field|property|param(eter)?)(name)?$", "", key)
    if key in ("type", "style", "strategy"):
        hints.style = _STYLES.get(_letters(text), hints.style)
    elif role := next((role for role, keys in _PLACES.items() if keys.fullmatch(key)), None):
        if expression := _expression(text):
            hints.places[role] = expression
        hints.style = _STYLES.get(key.removesuffix("name"), hints.style)
    elif key == "input" or key in _STYLES:
        hints.argument = _SOURCE.sub("", text).replace("/", ".")
        hints.style = hints.style or _STYLES.get(key)


def _letters(text: Any) -> str:
    return re.sub(r"[^a-z]", "", as_text(text).lower())


def _expression(place: str) -> str | None:
    """A JSON pointer, dotted name or simple JSONPath as JMESPath. None for one with a filter."""
    source = _SOURCE.match(place)
    place = _LAST_ITEM.sub("[-1]", place[source.end() :] if source else place)
    if source and "header" in source[0]:
        return f"{HEADER}{place}" if HTTP_TOKEN.fullmatch(place) else None
    if not place and not source or re.search(r"\[(?![*'\"]|-1\])|\.\.", place):
        return None
    expression = ""
    for step in _STEP.findall(place):
        if step == "[-1]":
            expression += step
        elif step != "[*]":
            name = step[1:-1].strip("'\"") if step[0] == "[" else step
            expression += f".{path_step(name)}"
    return expression.removeprefix(".") or "@"
