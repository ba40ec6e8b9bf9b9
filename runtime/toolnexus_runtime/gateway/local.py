"""The gateway for a program's own calls, which have no server around them."""

import os
import sys

from ..storage import StoreLike, open_store
from ..tools.toolset import ToolSet
from .limits import Limits
from .pipeline import Pipeline
from .startup import default_store

# A program sets its own pace.
_LIMITS = Limits(max_calls=sys.maxsize, max_calls_per_caller=sys.maxsize)


def local_pipeline(tools: ToolSet, store: StoreLike | None = None) -> Pipeline:
    """The store is opened only by a call that has a budget."""
    location = store or os.environ.get("TOOLNEXUS_STORE") or default_store(tools)
    return Pipeline(tools, open_store(location), limits=_LIMITS)
