"""What the scripted model of every framework does, and what a test sees of a run."""

import os
import re
from dataclasses import dataclass, field

from tests.support import ruled_tools
from tests.support.shop_tools import declare
from toolnexus_runtime import Registry

# Whatever the developer's shell says, no framework may report to anyone.
NO_REPORTING = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "LANGSMITH_TRACING_V2": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "PYDANTIC_AI_NO_BANNER": "1",
}
os.environ |= NO_REPORTING

RESUME = "resume"

registry = Registry(
    [
        *ruled_tools.registry.subset("get_order", "refund"),
        declare("update_order", "PATCH", "/orders/{order_id}", config={}, self={}, args={}),
        declare("delete_order", "DELETE", "/orders/{order_id}", confirm=True),
    ]
)


def next_calls(turns, turn, told):
    """Each as an id, a name and arguments. `RESUME` comes back for the last approval it was told of."""
    calls = turns[turn] if turn < len(turns) else []
    if calls == RESUME:
        calls = [("resume_approval", {"approval_id": re.findall(r"apr_\w+", told[-1])[0]})]
    return [(f"call_{turn}_{n}", name, args) for n, (name, args) in enumerate(calls)]


@dataclass
class Run:
    """told: the results that the model has read. pauses: the approvals at which it stands."""

    told: list
    pauses: list = field(default_factory=list)
    saved: str = ""
