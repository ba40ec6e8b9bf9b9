"""One whole call of an HTTP tool: build, authorise, send, retry and report."""

import math
import random
import time
from asyncio import CancelledError, sleep

from ..capacity.memory import BUSY_KINDS
from ..capacity.offload import MAX_INLINE_WORK, offload, work_on
from ..errors import CallError, Refusal
from ..tools.context import ToolContext
from ..tools.result import ToolResult
from ..tools.select import work_to_select
from ..tools.tool import READ_METHODS, Arguments
from ..tools.variables import Variables
from .auth.sending import credential_advice, send_authorised
from .client import CallLimits, TransportError
from .links import with_link
from .next_page import note_next_page
from .operations import accepted_in, polled_in
from .request import Request, build_request
from .response import GATEWAY_FAILURES, OUTCOME_UNKNOWN, Response, result_of_response, shape_output
from .retry_after import rate_limit_wait
from .template import Operation

_RETRYABLE_STATUSES = (408, 429, 502, 503, 504)
_FIRST_BACKOFF_SECONDS = 0.25
_LONGEST_BACKOFF_SECONDS = 8
# Decoding is this much quicker than parsing.
_BYTES_PER_WORK = 16
_NOT_SENT_ON = (
    "The API did not carry out the request, and names another address for it. A write is never "
    "sent on to another route or origin, so the tool's URL may need to be changed."
)


async def exchange(tool: Operation, args: Arguments, ctx: ToolContext) -> ToolResult:
    declared = tool.declaration
    variables = Variables(ctx.credentials)
    seconds = tool.timeout if ctx.timeout is None else ctx.timeout
    tls = declared.tls_files(variables)
    limits = CallLimits(seconds, ctx.max_response_bytes, tls, ctx.transport)
    try:
        if (work := work_on(args)) <= MAX_INLINE_WORK:
            request = build_request(declared, args, variables)
        else:
            request = await offload(work, build_request, declared, args, variables)
            # The wait for a thread is no fault of the API's.
            limits.started = time.monotonic()
        request.writes = not tool.effects.read_only
        if ctx.if_match and "if-match" not in map(str.lower, request.headers):
            request.set_header("If-Match", ctx.if_match)
        if ctx.page.link:
            request.url = with_link(request.url, ctx.page.link)
        if tool.retries:
            response = await _send_with_retries(request, tool.retries, variables, limits)
        else:
            response = await send_authorised(request, variables, limits)
    except CancelledError as cancellation:
        # For a server that is stopping, and must tell the caller.
        vars(cancellation)["sent"] = limits.has_connected
        raise
    except Refusal as refusal:
        if refusal.kind not in BUSY_KINDS:
            raise
        result = ToolResult(str(refusal), True, error_kind=refusal.kind, sent=limits.has_connected)
        result.outcome_unknown = result.sent and not tool.effects.read_only
    except CallError as error:
        result = ToolResult.of_error(error)
        if error.sent and not tool.effects.read_only:
            result.outcome_unknown = True
            result.output = f"{result.output.removesuffix('.')}. {OUTCOME_UNKNOWN}"
    else:
        work = len(response.body)
        if tool.select:
            work = work_to_select(work, tool.select)
        elif not (tool.paging or tool.polling or ctx.status_fields or tool.result_mode == "json"):
            work //= _BYTES_PER_WORK
        given = tool, args, request, response, ctx
        result = _read(*given) if work <= MAX_INLINE_WORK else await offload(work, _read, *given)
        is_only_answer = not response.redirected and not response.retried
        result.declined = (result.declined or 400 <= response.status < 500) and is_only_answer
        if response.status in (401, 403) or response.refuses_token:
            result.output += credential_advice(declared, request, response, variables)
        if response.status >= 300 and request.method not in READ_METHODS:
            result.notes += _redirect_notes(response)
    result.secrets = tuple(variables.secrets)
    return result


def _read(
    tool: Operation, args: Arguments, request: Request, response: Response, ctx: ToolContext
) -> ToolResult:
    result = result_of_response(response, tool)
    result.secrets = tuple(request.secrets)
    if ctx.status_fields:
        result.operation = polled_in(response, ctx.status_fields)
    elif tool.may_start_operation and not result.is_error:
        result.operation = accepted_in(response, request, args, tool.polling)
    if not result.is_error:
        if tool.paging is not None:
            note_next_page(result, tool, args, request, response, ctx.page)
        if ctx.before_select:
            ctx.before_select(result)
        shape_output(result, tool)
    return result


async def _send_with_retries(
    request: Request, retries: int, variables: Variables, limits: CallLimits
) -> Response:
    sent, in_doubt, ceiling = False, False, _FIRST_BACKOFF_SECONDS
    while True:
        pause = random.uniform(ceiling / 2, ceiling) if retries > 0 else math.inf
        try:
            response = await send_authorised(request, variables, limits)
        except TransportError as error:
            # An earlier attempt may have been carried out, even if this one never left.
            in_doubt |= error.sent
            sent = error.sent = error.sent or sent
            if not error.retryable or pause >= limits.seconds_left():
                raise
        else:
            response.retried, response.follows_lost_attempt = sent, in_doubt
            wait = rate_limit_wait(response.status, response.headers)
            is_limited = response.status == 403 and wait is not None
            if response.status not in _RETRYABLE_STATUSES and not is_limited:
                return response
            in_doubt |= response.status in GATEWAY_FAILURES
            sent, pause = True, max(pause, wait or 0)
            if pause >= limits.seconds_left():
                return response
        await sleep(pause)
        retries, ceiling = retries - 1, min(_LONGEST_BACKOFF_SECONDS, ceiling * 2)


def _redirect_notes(response: Response) -> list[str]:
    """Keep a model from repeating a write that looks failed only because of a redirect."""
    if response.redirected:
        return ["The API took the request. This error is from the page that it redirected to."]
    if response.status in (301, 302) and "Location" in response.headers:
        return ["The redirect was not followed. The API may have carried out the request."]
    if response.status in (307, 308):
        return [_NOT_SENT_ON]
    return []
