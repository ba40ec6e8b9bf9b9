"""Work out from one page what asks for the next."""

from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

import msgspec

from ..capacity import slices
from ..errors import ArgumentError
from ..text import compact, well_formed
from ..tools.result import Page, ToolResult
from ..tools.select import search
from ..tools.tool import Arguments
from .client import Response
from .links import ForeignLink, changes_in, links_in
from .paging import HEADER, Paging
from .request import Request
from .template import Operation

_LONGEST_REPEATED = 1500
# Decimals, so that joining pages rounds no number.
_decode = msgspec.json.Decoder(float_hook=Decimal).decode


def read_items(text: str, paging: Paging) -> tuple[Any, list[Any] | None]:
    """A page's JSON, and its list of items if it has one."""
    try:
        data = slices.loads(well_formed(text), _decode) if text.strip() else []
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None, None
    items = data if isinstance(data, list) else _search(paging.items, data)
    if isinstance(items, dict) and paging.items == "@":
        lists = [value for value in items.values() if isinstance(value, list)]
        lists = [one for one in lists if one] or lists[:1]
        items = lists[0] if len(lists) == 1 else items
    # Many APIs leave an empty list out, and others send null.
    is_empty = items is None and not _has_items(data)
    return data, items if isinstance(items, list) else [] if is_empty else None


def note_next_page(
    result: ToolResult, tool: Operation, args: Arguments, request: Request, response: Response
) -> None:
    """Tell the model how to get the next page, or that there is none."""
    assert tool.paging is not None and result.metadata is not None
    reader = _Reader(tool, tool.paging, args, response, *read_items(result.output, tool.paging))
    page = result.page = reader.page(request)
    if page.fault:
        result.notes.append(f"There may be more pages, but {page.fault}.")
    elif page.next is None:
        result.metadata["next_page"] = None
        result.notes.append("This is the last page.")
    elif page.next == args:
        result.notes.append(f"There are more pages, which only `{tool.pages_argument}` can reach.")
    else:
        result.metadata["next_page"] = page.next
        lead = "For the next page" if reader.is_sure else "There may be more. For the next page"
        result.notes.append(f"{lead}, call again with {spelled(page.next, args)}")


def spelled(following: Arguments, before: Arguments) -> str:
    """All the arguments, or if they are long, those that change."""
    if len(whole := compact(following)) <= _LONGEST_REPEATED:
        return whole
    changed = {name: value for name, value in following.items() if before.get(name) != value}
    return f"the same arguments, except for {compact(changed)}"


class _Reader:
    def __init__(
        self,
        tool: Operation,
        paging: Paging,
        args: Arguments,
        response: Response,
        data: Any,
        items: list[Any] | None,
    ) -> None:
        self._tool, self._paging, self._args = tool, paging, args
        self._response, self._data, self._items = response, data, items
        self.is_sure = paging.style not in ("page", "offset", "last-id")
        argument = paging.argument or ""
        is_whole_name = argument in tool.input_schema.get("properties", ())
        self._steps = [argument] if is_whole_name else argument.split(".")

    def page(self, request: Request) -> Page:
        paging = self._paging
        if self._items is None:
            return Page(fault="the reply has no list of items where one was expected")
        if (more := self._value(paging.more)) is not None:
            if more is False or str(more).lower() == "false":
                return Page()
            self.is_sure = True
        headers = self._response.headers.items()
        links = links_in(value for name, value in headers if name.lower() == "link")
        if paging.style in ("link", "next-url"):
            return self._by_link(self._value(paging.next) or links.get("next"), request)
        if "next" in links:
            self.is_sure = True
        elif links.keys() & {"first", "prev", "last"} and paging.style in ("page", "offset"):
            return Page()
        is_counted = paging.style in ("page", "offset")
        position = self._counted(len(self._items)) if is_counted else self._value(paging.next)
        if position in (None, "") or isinstance(position, bool | dict | list):
            return Page(fault="the reply does not say where they start" if more is True else None)
        return self._moved(_with_value(self._args, self._steps, position), {})

    def _by_link(self, link: Any, request: Request) -> Page:
        if not link:
            return Page()
        try:
            changes, undeclared = changes_in(str(link), self._tool, request)
        except ForeignLink:
            return Page(fault="the API's link to them leads to another origin or route")
        return self._moved({**self._args, **changes}, undeclared)

    def _moved(self, args: dict[str, Any], undeclared: dict[str, Any]) -> Page:
        """`args` in their declared types. They may still hold the last link's undeclared ones."""
        declared = self._tool.input_schema.get("properties", ())
        args = {name: value for name, value in args.items() if name in declared}
        for candidate in (args, _with_value(args, self._steps, str(_at(args, self._steps)))):
            with suppress(ArgumentError):
                args = self._tool.accept(candidate)
                if args == self._args and not undeclared:
                    return Page(fault="the API names this very page as the next")
                return Page(args, undeclared)
            if not self._paging.argument:
                break
        return Page(fault="the tool's schema does not allow the position of the next")

    def _counted(self, count: int) -> int | None:
        """The next page's number or offset, unless this page is known to be the last."""
        paging = self._paging
        first = int(paging.style == "page") if paging.first is None else paging.first
        position = _whole(_at(self._args, self._steps))
        before = max(0, (first if position is None else position) - first)
        total = _whole(self._value(paging.total or f"{HEADER}X-Total-Count"))
        pages = _whole(self._value(paging.pages)) if paging.style == "page" else None
        # A short page proves nothing, since many APIs give fewer items than they are asked for.
        seen = before + count if paging.style == "offset" else (before + 1) * count
        is_all = total is not None and seen >= total
        if not count or (not self.is_sure and is_all) or (pages and before + 1 >= pages):
            return None
        is_exact = not before or paging.style == "offset"
        self.is_sure |= bool(pages) or (total is not None and is_exact and seen < total)
        return first + before + (count if paging.style == "offset" else 1)

    def _value(self, expression: str | None) -> Any:
        if expression and expression.startswith(HEADER):
            return self._response.headers.get(expression.removeprefix(HEADER).strip())
        value = _search(expression, self._data) if expression else None
        return str(value) if isinstance(value, Decimal) else value


def _search(expression: str, data: Any) -> Any:
    try:
        return search(expression, data)
    except (ValueError, TypeError):
        return None


def _has_items(data: Any) -> bool:
    values = data.values() if isinstance(data, dict) else ()
    return any(isinstance(one, list) and one and isinstance(one[0], dict) for one in values)


def _whole(value: Any) -> int | None:
    return int(str(value)) if str(value).isdecimal() and len(str(value)) < 20 else None


def _at(value: Any, steps: list[str]) -> Any:
    for step in steps:
        value = value.get(step) if isinstance(value, Mapping) else None
    return value


def _with_value(args: Any, steps: list[str], value: Any) -> dict[str, Any]:
    given = dict(args) if isinstance(args, Mapping) else {}
    step, *rest = steps
    return given | {step: _with_value(given.get(step), rest, value) if rest else value}
