"""Name the reply sketches that several tools share, so that each is written once."""

from collections import defaultdict

from ..plan.declarations import Declaration
from ..plan.words import distinct_names

TABLE = "SKETCH_OF"

_WORTH_A_NAME = 60


def shared_sketches(tools: list[Declaration]) -> dict[str, str]:
    """The name of each such text: the shortest of its schemas', or else of its tools'."""
    users = defaultdict(list)
    for tool in tools:
        if tool.returns and len(tool.returns.text) > _WORTH_A_NAME:
            name = (tool.returns.label or tool.name).lower()
            users[tool.returns.text].append((not tool.returns.label, len(name), name))
    return distinct_names({text: min(names)[-1] for text, names in users.items() if names[1:]})
