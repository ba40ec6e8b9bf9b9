"""Turn a call for several pages into a call for each, and handle stored links to pages."""

from collections.abc import Awaitable
from dataclasses import replace

from ...http.next_page import BEYOND_ARGUMENTS, offer_next_page
from ...tools.page import PageRequest
from ...tools.result import ToolResult
from ..call import Call, Handler
from ..core import CorePart
from ..outcome import Done, Outcome
from ..page_links import arguments_for, link_of
from ..page_walk import PageWalk

# A program that iterates sets its own pace. The server's limits are for a model that waits.
PROGRAM_PAGING = {"max_pages": 100_000, "paging_seconds": 3600}


class Pages(Done, kw_only=True):
    """The outcome for `paginate`. Its pages are fetched as the program iterates over `walk`."""

    walk: PageWalk


class Paginate(CorePart):
    def __call__(self, call: Call, next: Handler) -> Awaitable[Outcome]:
        if call.target.pages_argument is None or call.origin.kind == "page":
            return next(call)
        return self._page(call, next)

    async def _page(self, call: Call, next: Handler) -> Outcome:
        assert call.context is not None
        call.context = replace(
            call.context, page=PageRequest(await link_of(call, self._core.results))
        )
        if call.origin.kind == "paginate":
            walk = PageWalk(call, replace(self._core.limits, **PROGRAM_PAGING), self._core.results)
            return Pages(call.tool, call.run_id, call.call_id, ToolResult(""), walk=walk)
        if call.max_pages is not None:
            return call.done(await PageWalk(call, self._core.limits, self._core.results).joined())
        outcome = await next(call)
        if isinstance(outcome, Done) and call.verdict.action == "allow":
            await self._offer_link(call, outcome.result)
        return outcome

    async def _offer_link(self, call: Call, result: ToolResult) -> None:
        """Give a single page the way to the next, where that needs a stored link."""
        page, results = result.page, self._core.results
        if page and page.link and (following := await arguments_for(page, call, results)):
            result.notes.remove(BEYOND_ARGUMENTS)
            offer_next_page(result, following, call.arguments)
