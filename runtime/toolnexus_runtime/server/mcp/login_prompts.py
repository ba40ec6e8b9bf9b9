"""Have the host open a caller's sign-in link, where it can, and then carry out the call."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from mcp.server.context import ServerRequestContext
from mcp_types import CallToolRequestParams, ElicitationCapability, ElicitResult
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from ...errors import Refusal
from ...gateway.call import MCP, Call
from ...gateway.outcome import Outcome
from ...service import Service
from .client_approval import input_required
from .results import Result

_LINK, _CODE, _WAIT = "login", "login_code", "login_wait"
# The official clients give up after ten rounds. The link takes one, and an approval may take one.
_MAX_WAITS = 9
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
    """Invoke the call, and prompt for a sign-in if it needs one.

    The request state holds the step, the API, the approval that the call resumes, and how often
    it has waited. The host can change it, but gains nothing by that.
    """
    assert service.login is not None
    step, api, resumes, waits, *_ = [*(params.request_state or "").split(" "), "", "", ""]
    offered = _elicitation(ctx)
    has_asked = step in (_LINK, _CODE, _WAIT)
    if has_asked:
        call.resumes = resumes or None
        answer = (params.input_responses or {}).get(step)
        has_accepted = isinstance(answer, ElicitResult) and answer.action == "accept"
        if has_accepted or step == _WAIT:
            if step == _CODE and isinstance(answer, ElicitResult):
                await _ask_tool(service, call, code=(answer.content or {}).get("code"))
            elif not service.login.flow.needs_code(call.principal):
                count = 1 + (int(waits[:2]) if waits.isdecimal() else 0)
                if await _is_still_signing_in(service, call, api) and count < _MAX_WAITS:
                    state = f"{_WAIT} {api} {resumes} {count}"
                    return {"resultType": "input_required", "requestState": state}
            elif offered.form is not None:
                return input_required(_CODE, _CODE_FORM, f"{_CODE} {api} {resumes}")
            else:
                raise Refusal(
                    "login-required",
                    "The call was not run: the user is signing in, and is then shown a code. Ask "
                    f"for it, call {service.login.tool.name} with it as `code`, and repeat this call.",
                )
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


async def _is_still_signing_in(service: Service, call: Call, api: str) -> bool:
    """Wait for the login as long as one request may take, and return whether to wait again.

    A host answers as soon as it opens the link, long before its user has signed in.
    """
    assert service.login is not None
    login = service.login
    with suppress(Refusal):
        await _ask_tool(service, call, api=api, wait_seconds=login.LONGEST_WAIT)
        if not await login.accounts.has(call.principal, login.accounts.apis[api]):
            return await login.flow.is_under_way(call.principal, api)
    return False


def _elicitation(ctx: ServerRequestContext[Any, Any]) -> ElicitationCapability:
    """Return the prompts that the host can show.

    An older host declares them only in a session, which this server does not keep.
    """
    known = ctx.session.client_capabilities
    is_modern = ctx.protocol_version in MODERN_PROTOCOL_VERSIONS
    return (known.elicitation if known and is_modern else None) or ElicitationCapability()


async def _ask_tool(service: Service, call: Call, **arguments: object) -> None:
    assert service.login is not None
    await service.invoke(Call(service.login.tool.name, arguments, call.principal, MCP))
