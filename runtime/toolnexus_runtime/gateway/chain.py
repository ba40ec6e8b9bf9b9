"""The steps of every call, in order. There is no other way to run a tool through the gateway.

A layer is `async (call, next)`. It returns `Done` or a `Pause`, or raises `Refusal` if nothing was
carried out. A layer that is off is left out, and one that seldom applies returns `next(call)` from
a plain function, which spares every call a coroutine. One that needs a further call makes it with
`call.invoke(call.inner(...))`, and `call.origin` says where any call comes from.

To add a step, write a file in `layers/` and a line below. Then give it a row in
tests/runtime/gateway/test_chain.py, which crosses every origin with every guard.
"""

from collections.abc import Awaitable, Mapping
from inspect import isroutine

from .call import Call, Handler, Layer
from .core import Core
from .layers.admit import Admit
from .layers.api_limits import ApiLimits
from .layers.approval import refuse_unapproved
from .layers.audit import Audit
from .layers.budget import SpendBudgets
from .layers.builtins import AnswerBuiltins
from .layers.credentials import AddCredentials
from .layers.execute import Execute
from .layers.handles import CheckHandles, FindFiles
from .layers.operations import FollowOperations, PauseForOperation
from .layers.paging import Paginate
from .layers.retryable import refuse_if_retryable
from .layers.screen import Screen, mark_sensitive
from .operations import OnEnd
from .outcome import Outcome


def build_chain(
    core: Core,
    *,
    merge: Layer,
    idempotency: Layer | None = None,
    logins: Layer | None = None,
    approval: Layer = refuse_unapproved,
    pause_for_operation: PauseForOperation | None = None,
    on_operation_end: OnEnd | None = None,
    changes: Layer | None = None,
    builtins: Mapping[str, Handler] | None = None,
    telemetry: Layer | None = None,
    gives_handles: bool = False,
) -> Handler:
    """Return the function that makes a call, and raises `Refusal` if it is not carried out.

    The keywords are the parts that only some gateways have.
    """
    layers: list[Layer | None] = [
        Audit(core),
        Admit(core),
        FindFiles(core) if gives_handles else None,
        core.checks,
        idempotency,
        mark_sensitive if gives_handles and any(tool.reveal for tool in core.tools) else None,
        AddCredentials(core),
        logins,
        merge,
        CheckHandles(core) if gives_handles else None,
        approval,
        FollowOperations(core, pause_for_operation, on_operation_end),
        changes,
        Paginate(core),
        refuse_if_retryable,
        ApiLimits.if_limited(core.tools, core.limits),
        SpendBudgets(core),
        AnswerBuiltins(builtins) if builtins else None,
        telemetry,
        Screen(core) if gives_handles else None,
    ]
    handler: Handler = Execute(core, masks=not gives_handles)
    for layer in filter(None, reversed(layers)):
        handler = _followed_by(layer, handler)

    def invoke(call: Call) -> Awaitable[Outcome]:
        call.invoke = invoke
        return handler(call)

    return invoke


def _followed_by(layer: Layer, next: Handler) -> Handler:
    # Python calls a function or a method three times as fast as a partial of a callable object.
    step = layer if isroutine(layer) else layer.__call__
    return lambda call: step(call, next)
