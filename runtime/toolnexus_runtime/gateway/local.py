"""The gateway for a program's own calls, which have no server around them."""

import os
import sys
from collections.abc import AsyncIterator
from typing import Any

from ..errors import PagingError, Refusal
from ..storage import StoreLike, open_store
from ..tools.toolset import ToolSet
from .call import Call
from .limits import Limits
from .paging import PageWalk, plain_numbers
from .pipeline import Pipeline
from .startup import default_store

# A program sets its own pace.
_ANY = sys.maxsize
_LIMITS = Limits(max_calls=_ANY, max_calls_per_caller=_ANY, max_pages=100_000, paging_seconds=3600)


def local_pipeline(tools: ToolSet, store: StoreLike | None = None) -> Pipeline:
    """The store is opened only by a call that has a budget."""
    location = store or os.environ.get("TOOLNEXUS_STORE") or default_store(tools)
    return Pipeline(tools, open_store(location), limits=_LIMITS)


async def each_item(pipeline: Pipeline, call: Call) -> AsyncIterator[Any]:
    """The items of every page, fetched as they are needed. Raises `PagingError` unless they are all."""
    call.max_pages = call.max_pages or pipeline.limits.max_pages
    try:
        tool, _ = pipeline.prepare(pipeline.open(call, "call"))
        context = call.context or await pipeline.access.context(call.principal)
        walk = PageWalk(pipeline, call, tool, context)
        async for items in walk:
            for item in items:
                yield plain_numbers(item)
    except Refusal as refusal:
        raise PagingError(str(refusal), dict(call.arguments)) from None
    if shortfall := walk.shortfall():
        raise PagingError(shortfall, walk.following.next)
