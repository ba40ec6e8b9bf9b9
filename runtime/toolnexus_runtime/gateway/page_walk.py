"""Fetch the pages of a read one after another. Each is a call of its own, so it passes the rules."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from typing import Any, TypeVar

from ..capacity import slices
from ..capacity.memory import COPIES, RESERVATION, SMALL_BYTES
from ..capacity.offload import offload
from ..errors import Refusal
from ..http.completeness import GAVE_NO_MORE, Tally
from ..http.declare import HttpTool
from ..http.next_page import spelled
from ..http.page_reply import items_in, parsed
from ..http.paging import NUMBERED_STYLES
from ..http.retry_after import rate_limit_wait
from ..results.stored import StoredResults
from ..text import clipped, compact
from ..tools.page import Page, PageRequest
from ..tools.result import ToolResult, split_status
from .call import Call
from .limits import Limits
from .page_links import arguments_for
from .page_repeats import Repeats
from .progress import report_progress

T = TypeVar("T")

_FIRST_PAUSE_SECONDS = 1
# Items are parsed, written for their digests and written again.
_WORK_FOR_A_BYTE = 4
# How many pages in a row may bring nothing new. A token vouches for more than a count does.
_MOST_IDLE_PAGES, _MOST_IDLE_NUMBERED_PAGES = 1000, 50


class PageWalk:
    """Fetches the pages of one call.

    Iterate over it for each page's new items. Afterwards `stopped` says why, unless they are all.
    """

    def __init__(self, call: Call, limits: Limits, results: StoredResults) -> None:
        tool, context = call.target, call.context
        assert isinstance(tool, HttpTool) and tool.paging is not None and context is not None
        self._call, self._tool, self._context = call, tool, context
        self._paging = tool.paging
        self._limits, self._results = limits, results
        self._give_up = time.monotonic() + self._limits.paging_seconds
        self._tally, self._repeats = Tally(), Repeats(tool.select)
        self._requested: set[str] = set()
        self._idle_pages = 0
        self._counted = SMALL_BYTES
        self._last: ToolResult | None = None
        self._has_failed = False
        # The latest page, whose `next` is the one to fetch.
        self._latest = Page(next=dict(call.arguments), link=context.page.link)
        self.pages = 0
        self.stopped: str | None = None

    async def joined(self) -> ToolResult:
        """All the items as one JSON array, or the failure of the first page."""
        pieces: list[str] = []
        count, size, before = 0, 0, self._latest
        async for number, piece, length in self._pages(_written):
            size += length
            reason = self._lack_of_room(size)
            if reason and pieces:
                self.stopped = reason
                self._latest, self.pages = before, self.pages - 1
                break
            pieces += [",", piece] if number else []
            count, before = count + number, self._latest
            if reason and self._latest.next is not None:
                self.stopped = self.stopped or reason
        if not self.pages:
            assert self._last is not None
            return self._last
        ending, following = await self.ending()
        metadata: dict[str, Any] = {"status": 200, "pages": self.pages, "items": count}
        metadata |= {"complete": self.stopped is None, "next_page": following}
        extras = {"page_failed": self._has_failed, "dropped": self._repeats.dropped}
        metadata |= {name: value for name, value in extras.items() if value}
        so_far = f"{count:,} items from {self.pages:,} page{'s' * (self.pages > 1)}"
        if self._repeats.dropped:
            so_far += f", after dropping {self._repeats.dropped:,} that an earlier page gave"
        output = "".join(["[", *pieces[1:], "]"])
        return ToolResult(output, metadata=metadata, notes=[f"{so_far}. {ending}"])

    async def ending(self) -> tuple[str, dict[str, Any] | None]:
        """Say whether the items are all, and if not why. Also give the arguments that go on."""
        if self.stopped is None:
            return "That is all of them." if self._tally.is_proven else GAVE_NO_MORE, None
        text, given = f"This is not all, or may not be: {self.stopped}.", self._call.arguments
        following = await arguments_for(self._latest, self._call, self._results)
        if following is not None:
            return f"{text} To go on, call again with {spelled(following, given)}", following
        if self._latest.link:
            return f"{text} To get more, start again with a higher max_pages.", None
        if restart := self._tally.restart():
            advice = "Its pages may count from 0, so that one was passed over. To start over"
            return f"{text} {advice}, call again with {spelled(restart, given)}", None
        return f"{text} No page follows, so narrow the request, or make it again later.", None

    def _lack_of_room(self, size: int) -> str | None:
        """Why `size` bytes of items cannot be kept. If they can, they are now counted."""
        if size > (most := self._context.max_response_bytes):
            return f"the items fill {most:,} bytes (max_response_bytes)"
        try:
            if size > self._counted:
                RESERVATION.get().take((size - self._counted) * COPIES)
                self._counted = size
        except Refusal:
            # A first page is kept even so.
            RESERVATION.get().add((size - self._counted) * COPIES)
            return "the server has no room for more items now (max_bytes_in_flight)"
        return None

    def __aiter__(self) -> AsyncIterator[list[Any]]:
        return self._pages(list)

    async def _pages(self, convert: Callable[[list[Any]], T]) -> AsyncIterator[T]:
        """A page is parsed and converted in one go, since parsed it takes many times the room."""

        def converted(result: ToolResult) -> T | None:
            items = self._take_page(result)
            return None if items is None else convert(items)

        most = min(self._call.max_pages or self._limits.max_pages, self._limits.max_pages)
        while self._latest.next is not None and self.stopped is None:
            if self.pages >= most:
                self.stopped = f"max_pages is {most:,}"
            elif self.pages and self._call.verdict.action == "ask":
                self.stopped = "an approval covers one page"
            elif self.pages and time.monotonic() >= self._give_up:
                self.stopped = f"paging may take {self._limits.paging_seconds:g} s (paging_seconds)"
            else:
                self._requested.add(_request_of(self._latest))
                result = self._last = await self._fetch()
                with RESERVATION.get().counting(result.size):
                    page = await offload(result.size * _WORK_FOR_A_BYTE, converted, result)
                if page is not None:
                    yield page
        self.stopped = self.stopped or self._repeats.warning or self._tally.doubt()

    def _take_page(self, result: ToolResult) -> list[Any] | None:
        """The page's new items, or None if it failed."""
        page = result.page
        if result.is_error or page is None or self._is_no_page(page):
            self._fail(result)
            return None
        items = self._items_of(result) if page.count else []
        previous, self._latest, self.pages = self._latest, page, self.pages + 1
        if self._repeats.is_earlier_page(page, items) and not self._may_be_data(page, items):
            self._repeats.dropped += len(items)
            return self._stop_for_good("the API gave the same page again")
        items, new = self._repeats.without_repeats(page, items)
        if self._may_overlap_unseen(previous, page):
            self._tally.warn("a page was short, so the next may repeat items, which have no ids")
        self._tally.add(page, new)
        self._idle_pages = 0 if new else self._idle_pages + 1
        is_numbered = self._paging.style in NUMBERED_STYLES
        if page.fault:
            self.stopped = page.fault
        elif page.next is None:
            pass
        elif page.count and not new and not page.is_promised:
            return self._stop_for_good("the API gave the same page again")
        elif _request_of(page) in self._requested:
            self._stop_for_good("the API led back to an earlier page")
        elif self._idle_pages >= (_MOST_IDLE_NUMBERED_PAGES if is_numbered else _MOST_IDLE_PAGES):
            self.stopped = f"{self._idle_pages:,} pages in a row brought no new item"
        return items

    def _is_no_page(self, page: Page) -> bool:
        """Whether the reply is something else, such as an error, and not a page left empty."""
        if page.count is not None or page.next is not None:
            return False
        is_all = page.is_marked_last or self._tally.total == self._tally.items
        return bool(page.fault or page.warning or (self.pages and not is_all))

    def _fail(self, result: ToolResult) -> None:
        if not result.is_error:
            message = f"The reply has no list of items: {clipped(result.output, 1000)}"
            result = self._last = ToolResult(
                message, True, result.metadata, error_kind="tool-error"
            )
        reason = clipped(result.output, 300)
        if wait := _wait_asked_by(result):
            reason += f"; the API's rate limit ends in {wait:,.0f} s"
        self.stopped, self._has_failed = f"page {self.pages + 1} failed ({reason})", True

    def _stop_for_good(self, reason: str) -> list[Any]:
        self.stopped, self._latest = reason, Page()
        return []

    def _may_be_data(self, page: Page, items: list[Any]) -> bool:
        """Whether a page that equals an earlier one may still be further rows of the list."""
        is_counted = page.total is not None and page.total.items > self._tally.items
        if len(items) > 1 and all(item == items[0] for item in items):
            return is_counted or page.is_promised or page.is_marked_last
        if is_counted:
            self._tally.warn("two pages were equal, so the API may have given one twice")
        return is_counted

    def _may_overlap_unseen(self, previous: Page, page: Page) -> bool:
        """An API that filters a range after counting it gives its end again from the next offset."""
        if self._paging.style != "offset" or self._paging.step or self._repeats.has_ids(page):
            return False
        return bool(previous.count and previous.count < max(self._tally.longest, page.count or 0))

    def _items_of(self, result: ToolResult) -> list[Any]:
        """Read the items from the output, so that what the tool's `select` hides stays hidden."""
        data = parsed(split_status(result.output)[1])
        items = items_in(data, self._paging)
        return [data] if items is None else items

    async def _fetch(self) -> ToolResult:
        """The next page, after waiting out a rate limit if there is time."""
        backoff: float = _FIRST_PAUSE_SECONDS
        while True:
            result = await self._fetch_once()
            if (asked := _wait_asked_by(result)) is None:
                return result
            says_when = asked or "retry-after" in (result.metadata or {}).get("headers", ())
            wait = max(asked, backoff / 10) if says_when else backoff
            if time.monotonic() + wait >= self._give_up:
                return result
            await asyncio.sleep(wait)
            backoff *= 2

    async def _fetch_once(self) -> ToolResult:
        context = replace(self._context, page=PageRequest(self._latest.link, self._tally.longest))
        if self.pages:
            seconds = min(context.timeout or self._tool.timeout, self._give_up - time.monotonic())
            context.timeout = max(seconds, 0.01)
        # Whatever let this call run without asking covers its first request, and no other.
        covered = () if self.pages else (self._tool.name,)
        arguments = self._latest.next or {}
        report_progress(f"Reading page {self.pages + 1} of {self._tool.name}")
        call = self._call.inner(self._tool.name, arguments, context, kind="page", covered=covered)
        try:
            return await self._call.result_of(call)
        except Refusal as refusal:
            if not self.pages:
                raise
            reason = "it needs approval" if refusal.kind == "approval-required" else str(refusal)
            return ToolResult(reason, True, error_kind=refusal.kind)


def _wait_asked_by(result: ToolResult) -> float | None:
    metadata = result.metadata or {}
    if not result.is_error or "status" not in metadata:
        return None
    return rate_limit_wait(metadata["status"], metadata.get("headers", {}))


def _request_of(page: Page) -> str:
    return compact([sorted((page.next or {}).items()), page.link])


def _written(items: list[Any]) -> tuple[int, str, int]:
    """How many they are, their JSON without its brackets, and the size of that in bytes."""
    text = slices.dumps(items, compact)[1:-1]
    return len(items), text, len(text.encode())
