"""The REST routes for approvals."""

from collections.abc import Sequence
from typing import Any

from msgspec import Raw
from starlette.requests import Request
from starlette.responses import Response

from ...approvals.record import LONGEST_REASON, summed
from ...approvals.views import approval_view, outcome_of, preview_view, summary_view
from ...capacity.offload import offload
from ...errors import Refusal
from ...gateway.call import REST, Call, Charge
from ...gateway.outcome import Done
from ...scripts.progress import script_progress
from ...service import Service
from ...tools.builtin_names import RESUME_APPROVAL
from ..wire import PRINCIPAL, DisconnectWatch, read_object, to_json
from .approval_lists import list_approvals, streamed, wants_summary
from .outcomes import respond
from .views import result_view


class ApprovalRoutes:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._approvals = service.approvals
        self._store = service.store

    async def list_all(self, request: Request) -> Response:
        inbox = self._approvals.inbox(request.scope[PRINCIPAL])
        with DisconnectWatch(request.scope, request.receive):
            return await list_approvals(request, inbox)

    async def show(self, request: Request) -> Response:
        viewer, approval_id = request.scope[PRINCIPAL], request.path_params["id"]
        if wants_summary(request.query_params):
            summary = await self._approvals.summary(viewer, approval_id)
            row = summary_view(summary, for_reviewer=viewer.is_reviewer)
            row["budgets"] = await self._budgets(summary.charges, summary.status)
            if summary.calls is not None and viewer.is_reviewer:
                row["progress"] = await script_progress(self._store, summary.id, summary.status)
            return streamed(row)
        approval = await self._approvals.get(viewer, approval_id)
        more: dict[str, Any] = {"budgets": await self._budgets(approval.spends, approval.status)}
        if viewer.is_reviewer:
            more["notices"] = await self._approvals.records.notices.deliveries(approval.id)
            if approval.script:
                more["progress"] = await script_progress(self._store, approval.id, approval.status)
        # A record has the reason in its decision.
        if isinstance(done := outcome_of(approval, with_reason=False), Done):
            caller = viewer.name if viewer.name == approval.caller.name else None
            shown = await self._service.presenter.show(done, caller)
            result = await offload(done.result.size, result_view, done.result, shown)
            more |= {name: Raw(to_json(value)) for name, value in result.items()}
            more["is_error"] = done.result.is_error
        return streamed(approval_view(approval, for_reviewer=viewer.is_reviewer) | more)

    async def decide(self, request: Request) -> Response:
        body = await self._body(
            request, approved=bool, reason=str, edited_arguments=dict, leave_out=list
        )
        if "approved" not in body:
            raise Refusal("bad-request", "The body needs 'approved': true or false.")
        if len(body.get("reason", "")) > LONGEST_REASON:
            raise Refusal("bad-request", f"'reason' takes at most {LONGEST_REASON} characters.")
        outcome = await self._approvals.decide(
            request.scope[PRINCIPAL],
            request.path_params["id"],
            body["approved"],
            reason=body.get("reason"),
            edited=body.get("edited_arguments"),
            left_out=body.get("leave_out", ()),
            invoke=self._service.invoke if self._service.runs_calls else None,
        )
        return await respond(request, outcome, self._service, is_own=False)

    async def preview(self, request: Request) -> Response:
        body = await self._body(request, edited_arguments=dict)
        if "edited_arguments" not in body:
            raise Refusal("bad-request", "The body needs 'edited_arguments'.")
        reviewer, approval_id = request.scope[PRINCIPAL], request.path_params["id"]
        edit = await self._approvals.preview(
            reviewer,
            approval_id,
            body["edited_arguments"],
            self._service.invoke if self._service.runs_calls else None,
        )
        budgets = await self._budgets(edit.charges, "pending")
        return streamed(preview_view(edit.proposal) | {"budgets": budgets})

    async def resume(self, request: Request) -> Response:
        body = await self._body(request, wait_seconds=object, reason=str)
        arguments = {"approval_id": request.path_params["id"], "wait_seconds": 0, **body}
        call = Call(RESUME_APPROVAL, arguments, request.scope[PRINCIPAL], REST)
        with DisconnectWatch(request.scope, request.receive):
            outcome = await self._service.invoke(call)
        return await respond(request, outcome, self._service)

    async def _budgets(self, charges: Sequence[Charge], status: str) -> list[dict[str, Any]]:
        """Describe what a waiting call would spend of each budget, and what is left now."""
        return [
            {
                "budget": charge.label,
                "amount": charge.amount,
                "limit": charge.limit,
                "left": await self._service.core.budgets.left(charge),
            }
            for charge in (summed(charges) if status in ("pending", "approved") else ())
        ]

    async def _body(self, request: Request, **fields: type) -> dict[str, Any]:
        return await read_object(request, self._service.limits.max_request_bytes, fields)
