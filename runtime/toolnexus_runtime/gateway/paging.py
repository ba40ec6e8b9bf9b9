"""Fetch the pages of a read one after another. Each is a call of its own, so it passes the rules."""

import asyncio
import hashlib
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from typing import Any, TypeVar

import msgspec

from ..capacity import slices
from ..capacity.holds import COPIES, HOLD, SMALL_BYTES
from ..capacity.offload import offload, size_of
from ..errors import ArgumentError, Refusal
from ..http.declare import HttpTool
from ..http.next_page import read_items, spelled
from ..http.retry_after import retry_after
from ..schemas.pacing import pause
from ..text import clipped
from ..tools.context import ToolContext
from ..tools.result import Page, ToolResult, split_status
from ..tools.tool import Tool
from .call import Call
from .inner_calls import Invoker
from .limits import Limits

T = TypeVar("T")

_FIRST_PAUSE_SECONDS = 1
# Items are parsed, written for their digests and written again.
_WORK_FOR_A_BYTE = 4
_ID_KEYS = frozenset({"id", "uuid", "gid", "sid", "key", "_id", "Id", "ID"})
_encode = msgspec.json.Encoder(decimal_format="number").encode


def take_max_pages(call: Call, tool: Tool) -> None:
    """Move the count from the arguments, where a model gives it, to the call."""
    if tool.pages_argument in call.arguments:
        arguments = dict(call.arguments)
        given = arguments.pop(str(tool.pages_argument))
        call.arguments, call.max_pages = arguments, call.max_pages if given in (None, "") else given
    if call.max_pages is None:
        return
    count = str(call.max_pages).removesuffix(".0")
    if not count.isdecimal() or not count.strip("0"):
        raise ArgumentError("Invalid arguments: 'max_pages' must be a whole number, 1 or more.")
    if tool.pages_argument is None:
        raise ArgumentError(f"'{tool.name}' does not page, so it takes no max_pages.")
    call.max_pages = int(count[:9])


class PageWalk:
    """Iterate over it for each page's new items. Afterwards `stopped` says why, unless they are all."""

    def __init__(self, gateway: Invoker, call: Call, tool: Tool, context: ToolContext) -> None:
        assert isinstance(tool, HttpTool)
        self._gateway, self._call, self._tool, self._context = gateway, call, tool, context
        self._limits: Limits = gateway.limits
        self._give_up = time.monotonic() + self._limits.paging_seconds
        self._seen: set[bytes] = set()
        self._counted = SMALL_BYTES
        self.following = Page(dict(call.arguments))
        self.pages = 0
        self.last: ToolResult | None = None
        self.stopped: str | None = None
        self.has_failed = False

    async def joined(self) -> ToolResult:
        """All the items as one JSON array, or the failure of the first page."""
        pieces: list[bytes] = []
        count, size, before = 0, 0, self.following
        async for number, piece in self._pages(lambda items: (len(items), _written(items)[1:-1])):
            size += len(piece)
            reason = self._lack_of_room(size)
            if reason and pieces:
                self.stopped = reason
                self.following, self.pages = before, self.pages - 1
                break
            pieces += [piece] if number else []
            count, before = count + number, self.following
            if reason and self.following.next is not None:
                self.stopped = self.stopped or reason
        assert self.last is not None
        if not self.pages:
            return self.last
        metadata: dict[str, Any] = {"status": 200, "pages": self.pages, "items": count}
        metadata |= {"complete": self.stopped is None, "next_page": self.following.next}
        if self.has_failed:
            metadata["page_failed"] = True
        so_far = f"{count:,} items from {self.pages:,} page{'s' * (self.pages > 1)}"
        note = f"{so_far}. {self.shortfall() or 'That is all of them.'}"
        return ToolResult(f"[{b','.join(pieces).decode()}]", metadata=metadata, notes=[note])

    def _lack_of_room(self, size: int) -> str | None:
        """Why `size` bytes of items cannot be kept. If they can, they are now counted."""
        if size > (most := self._context.max_response_bytes):
            return f"the items fill {most:,} bytes (max_response_bytes)"
        try:
            if size > self._counted:
                HOLD.get().take((size - self._counted) * COPIES)
                self._counted = size
        except Refusal:
            # A first page is kept even so.
            HOLD.get().add((size - self._counted) * COPIES)
            return "the server has no room for more items now (max_bytes_in_flight)"
        return None

    def shortfall(self) -> str | None:
        """That the items are not all, why, and how to go on."""
        if self.stopped is None:
            return None
        text = f"This is not all, or may not be: {self.stopped}."
        if self.following.next in (None, self._call.arguments) and self.pages:
            return f"{text} To get the rest, ask for more pages or narrow the request."
        return f"{text} To go on, call again with {spelled(self.following.next or {}, self._call.arguments)}"

    def __aiter__(self) -> AsyncIterator[list[Any]]:
        return self._pages(list)

    async def _pages(self, convert: Callable[[list[Any]], T]) -> AsyncIterator[T]:
        """A page is parsed and converted in one go, since parsed it takes many times the room."""

        def converted(result: ToolResult) -> T | None:
            items = self._take_page(result)
            return None if items is None else convert(items)

        most = min(self._call.max_pages or self._limits.max_pages, self._limits.max_pages)
        while self.following.next is not None and self.stopped is None:
            if self.pages >= most:
                self.stopped = f"max_pages is {most:,}"
            elif self.pages and time.monotonic() >= self._give_up:
                self.stopped = f"paging may take {self._limits.paging_seconds:g} s (paging_seconds)"
            else:
                self._is_new([self.following.next, self.following.undeclared])
                result = self.last = await self._fetch()
                with HOLD.get().counting(result.size):
                    page = await offload(result.size * _WORK_FOR_A_BYTE, converted, result)
                if page is not None:
                    yield page

    def _take_page(self, result: ToolResult) -> list[Any] | None:
        items = None if result.is_error else self._items_of(result)
        if items is None or result.page is None:
            reason = clipped(result.output, 300) if result.is_error else "it has no list of items"
            self.stopped, self.has_failed = f"page {self.pages + 1} failed ({reason})", True
            return None
        page, is_filtered = result.page, bool(self._tool.select)
        self.pages, self.following = self.pages + 1, page
        if items and not is_filtered and not self._is_new(items):
            self.stopped, self.following = "the API gave the same page again", Page()
            return []
        if page.fault:
            self.stopped = page.fault
        elif page.next is not None and not items and not is_filtered:
            self.stopped = "the API gave an empty page"
        elif page.next is not None and _digest([page.next, page.undeclared]) in self._seen:
            self.stopped, self.following = "the API led back to an earlier page", Page()
        # Pages overlap when the list changes meanwhile. Only an item with an id is surely the same.
        return [one for one in items if not _has_id(one) or self._is_new(one)]

    def _items_of(self, result: ToolResult) -> list[Any] | None:
        """From the output, so that what the tool's `select` hides stays hidden."""
        assert self._tool.paging is not None
        data, items = read_items(split_status(result.output)[1], self._tool.paging)
        return [data] if items is None and data is not None and self._tool.select else items

    async def _fetch(self) -> ToolResult:
        """The next page, after waiting out a rate limit if there is time."""
        backoff: float = _FIRST_PAUSE_SECONDS
        while True:
            result = await self._fetch_once()
            metadata = result.metadata or {}
            asked = metadata.get("headers", {}).get("retry-after", "")
            is_limited = metadata.get("status") == 429 or (result.is_error and asked)
            wait = max(retry_after(asked), backoff / 10) if asked else backoff
            if not is_limited or time.monotonic() + wait >= self._give_up:
                return result
            await asyncio.sleep(wait)
            backoff *= 2

    async def _fetch_once(self) -> ToolResult:
        context = self._context
        if self.pages:
            seconds = min(context.timeout or self._tool.timeout, self._give_up - time.monotonic())
            context = replace(context, timeout=max(seconds, 0.01))
        call = self._call.inner(self._tool.name, self.following.next or {}, context)
        call.undeclared = self.following.undeclared
        try:
            outcome = await self._gateway.invoke(call)
        except Refusal as refusal:
            if not self.pages:
                raise
            reason = "it needs approval" if refusal.kind == "approval-required" else str(refusal)
            return ToolResult(reason, True, error_kind=refusal.kind)
        assert outcome.result is not None
        return outcome.result

    def _is_new(self, value: Any) -> bool:
        pause()
        count = len(self._seen)
        self._seen.add(_digest(value))
        return len(self._seen) > count


def plain_numbers(item: Any) -> Any:
    """An item as `json.loads` would give it, with floats in place of decimals."""
    return msgspec.json.decode(_encode(item))


def _has_id(item: Any) -> bool:
    return isinstance(item, dict) and not _ID_KEYS.isdisjoint(item)


def _digest(value: Any) -> bytes:
    return hashlib.blake2b(_written(value), digest_size=16).digest()


def _written(value: Any) -> bytes:
    if size_of([value], slices.SLICE) <= slices.SLICE:
        return _encode(value)
    return slices.dumps(value, lambda part: _encode(part).decode()).encode()
