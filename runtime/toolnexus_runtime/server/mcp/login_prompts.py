"""Have the host open a caller's sign-in link, where it can, and then carry out the call."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from mcp.server.context import ServerRequestContext
from mcp_types import CallToolRequestParams, ElicitationCapability, ElicitResult
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from ...errors import Refusal
from ...gateway.call import Call, Outcome
from ...service import Service
from .client_approval import input_required
from .results import Result

_LINK, _CODE = "login", "login_code"
_CODE_FORM: dict[str, Any] = {
    "mode": "form",
    "message": "When you have signed in, the page shows a code. Enter it here.",
    "requestedSchema": {
        "type": "object",
        "properties": {"code": {"type": "string", "title": "Code"}},
        "required": ["code"],
    },
}


async def with_login(
    service: Service,
    ctx: ServerRequestContext[Any, Any],
    params: CallToolRequestParams,
    call: Call,
    invoke: Callable[[Call], Awaitable[Outcome | Result]],
) -> Outcome | Result:
    """The state is the step, the API and the approval that the call resumes. None needs trust."""
    assert service.login is not None
    step, api, resumes, *_ = [*(params.request_state or "").split(" "), "", ""]
    offered = _elicitation(ctx)
    has_asked = step in (_LINK, _CODE)
    if has_asked:
        call.resumes = resumes or None
        answer = (params.input_responses or {}).get(step)
        if isinstance(answer, ElicitResult) and answer.action == "accept":
            if step == _CODE:
                await _ask_tool(service, call, code=(answer.content or {}).get("code"))
            elif not service.login.flow.needs_code(call.principal):
                # A host answers as it opens the link, long before its user has signed in.
                with suppress(Refusal):
                    await _ask_tool(service, call, api=api, wait_seconds=service.login.LONGEST_WAIT)
            elif offered.form is not None:
                return input_required(_CODE, _CODE_FORM, f"{_CODE} {api} {resumes}")
            else:
                raise _ask_for_code(service)
    resumes = call.resumes or ""
    try:
        return await invoke(call)
    except Refusal as refusal:
        if has_asked or offered.url is None or "login_url" not in refusal.facts:
            raise
        api = refusal.facts["api"]
        message = f"Sign in to connect your own account ({api})."
        link = {"mode": "url", "message": message, "url": refusal.facts["login_url"]}
        return input_required(_LINK, link, f"{_LINK} {api} {resumes}")


def _elicitation(ctx: ServerRequestContext[Any, Any]) -> ElicitationCapability:
    """An older host states what it can do only in a session, and this server keeps none."""
    known = ctx.session.client_capabilities
    is_modern = ctx.protocol_version in MODERN_PROTOCOL_VERSIONS
    return (known.elicitation if known and is_modern else None) or ElicitationCapability()


async def _ask_tool(service: Service, call: Call, **arguments: object) -> None:
    assert service.login is not None
    await service.pipeline.invoke(Call(service.login.tool.name, arguments, call.principal, "mcp"))


def _ask_for_code(service: Service) -> Refusal:
    assert service.login is not None
    return Refusal(
        "login-required",
        "The call was not run: the user is signing in, and is then shown a code. Ask for it, call "
        f"{service.login.tool.name} with it as `code`, and repeat this call.",
    )
