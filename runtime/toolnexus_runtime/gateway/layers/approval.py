"""Stop a call that needs a person's approval, where nobody can be asked for one."""

from ...errors import Refusal
from ..call import Call, Handler
from ..outcome import Outcome
from ..policy import ALWAYS


def needs_approval(call: Call) -> bool:
    origin = call.origin
    return call.verdict.action == "ask" and not (origin.is_approved or call.tool in origin.covered)


async def refuse_unapproved(call: Call, next: Handler) -> Outcome:
    if not needs_approval(call):
        return await next(call)
    message = f"'{call.tool}' needs a person's approval, so it was not run."
    if call.verdict.rule != ALWAYS:
        message += f" The rule is `{call.verdict.rule}`. {call.verdict.message or ''}".rstrip()
    if call.origin.kind == "tool" and (parent := call.origin.parent):
        message += f" '{parent.tool}' can call it only if it needs approval itself and names it in `covers`."
    raise Refusal("approval-required", message, tool=call.tool)
