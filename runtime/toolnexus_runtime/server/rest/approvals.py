"""The REST routes for approvals."""

import math
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from ...approvals.record import STATUSES
from ...approvals.views import approval_view, outcome_of
from ...errors import Refusal
from ...gateway.call import Call
from ...service import Service
from ...tools.builtin_names import RESUME_APPROVAL
from ..wire import PRINCIPAL, JsonResponse, read_object, while_connected
from .outcomes import respond
from .views import result_view

PAGE_SIZE = 100

_LONGEST_REASON = 2000
_NOT_STORED = {"Cache-Control": "no-store"}


class ApprovalRoutes:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._approvals = service.approvals

    async def list_all(self, request: Request) -> Response:
        viewer, query = request.scope[PRINCIPAL], request.query_params
        asked = query.get("status", "pending").split(",")
        if not set(asked) <= {*STATUSES, "all"}:
            raise Refusal("bad-request", f"'status' takes all, or any of {', '.join(STATUSES)}.")
        statuses = [status for status in STATUSES if status in asked or "all" in asked]
        limit = int(max(1, min(PAGE_SIZE, _number(request, "limit") or PAGE_SIZE)))
        found = await self._approvals.find(viewer, statuses, limit + 1, _number(request, "cursor"))
        page = found[:limit]
        body = {
            "approvals": [approval_view(one, for_reviewer=viewer.is_reviewer) for one in page],
            "next_cursor": repr(page[-1].created_at) if len(found) > limit else None,
            "viewer": {"name": viewer.name, "can_decide": viewer.is_reviewer},
        }
        return JsonResponse(body, headers=_NOT_STORED)

    async def show(self, request: Request) -> Response:
        viewer = request.scope[PRINCIPAL]
        approval = await self._approvals.get(viewer, request.path_params["id"])
        view = approval_view(approval, for_reviewer=viewer.is_reviewer)
        if approval.result is not None:
            caller = viewer.name if viewer.name == approval.caller.name else None
            shown = await self._service.presenter.show(outcome_of(approval), caller)
            view |= result_view(approval.result, shown)
            view["is_error"] = approval.result.is_error
        return JsonResponse(view, headers=_NOT_STORED)

    async def decide(self, request: Request) -> Response:
        body = await self._body(request, approved=bool, reason=str, edited_arguments=dict)
        if "approved" not in body:
            raise Refusal("bad-request", "The body needs 'approved': true or false.")
        if len(body.get("reason", "")) > _LONGEST_REASON:
            raise Refusal("bad-request", f"'reason' takes at most {_LONGEST_REASON} characters.")
        outcome = await self._approvals.decide(
            request.scope[PRINCIPAL],
            request.path_params["id"],
            body["approved"],
            reason=body.get("reason"),
            edited=body.get("edited_arguments"),
        )
        return await respond(request, outcome, self._service, is_own=False)

    async def preview(self, request: Request) -> Response:
        body = await self._body(request, edited_arguments=dict)
        if "edited_arguments" not in body:
            raise Refusal("bad-request", "The body needs 'edited_arguments'.")
        reviewer, approval_id = request.scope[PRINCIPAL], request.path_params["id"]
        proposal = await self._approvals.preview(reviewer, approval_id, body["edited_arguments"])
        return JsonResponse({"arguments": proposal.arguments, "request": proposal.request})

    async def resume(self, request: Request) -> Response:
        body = await self._body(request, wait_seconds=object)
        arguments = {"approval_id": request.path_params["id"], "wait_seconds": 0, **body}
        call = Call(RESUME_APPROVAL, arguments, request.scope[PRINCIPAL], "rest")
        outcome = await while_connected(request.receive, self._service.pipeline.invoke(call))
        return await respond(request, outcome, self._service)

    async def _body(self, request: Request, **fields: type) -> dict[str, Any]:
        return await read_object(request, self._service.limits.max_request_bytes, fields)


def _number(request: Request, name: str) -> float | None:
    if name not in request.query_params:
        return None
    try:
        number = float(request.query_params[name])
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise Refusal("bad-request", f"'{name}' must be a number.")
    return number
