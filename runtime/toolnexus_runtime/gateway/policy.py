"""Whether a call may run: allow, ask a person, or deny."""

from typing import Literal, NamedTuple

from ..tools.tool import Tool
from .call import Call


class Verdict(NamedTuple):
    action: Literal["allow", "ask", "deny"]
    rule: str | None = None
    message: str | None = None


_ALLOW, _ASK = Verdict("allow"), Verdict("ask")


def judge(call: Call, tool: Tool) -> Verdict:
    """`call.arguments` have been repaired and validated."""
    return _ASK if tool.confirm else _ALLOW
