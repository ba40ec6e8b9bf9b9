"""The HTTP response for a call that ran, failed or waits."""

from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import Response

from ..approvals.views import edit_notes
from ..calls import Outcome
from .problems import problem
from .service import Service
from .views import result_view
from .wire import JsonResponse

_APPROVED_NOTE = "The call runs when its caller comes back for it."


def respond(request: Request, outcome: Outcome, service: Service, tool: str) -> Response:
    ids = {"run_id": outcome.run_id, "call_id": outcome.call_id}
    if outcome.approval is not None:
        ids["approval_id"], tool = outcome.approval.id, outcome.approval.tool
    result = outcome.result
    if result is None:
        return _not_run(request, outcome, ids)
    shown = result_view(result, service.shown.max_result_chars, outcome.select)
    shown["notes"] += edit_notes(outcome)
    if not result.is_error:
        return JsonResponse(
            {"status": "ok", **ids, **shown, "cached": outcome.cached, "attempts": 1}
        )
    detail = shown.pop("result")
    facts = {**ids, **shown, "cached": outcome.cached, "outcome_unknown": result.outcome_unknown}
    return problem(result.error_kind or "tool-error", detail, {"tool": tool, **facts})


def _not_run(request: Request, outcome: Outcome, ids: dict[str, str]) -> Response:
    approval = outcome.approval
    assert approval is not None
    if approval.status == "denied":
        reason = approval.decision and approval.decision.reason
        return JsonResponse({"status": "denied", **ids, "reason": reason})
    body = {
        "status": "pending_approval" if approval.status == "pending" else approval.status,
        **ids,
    }
    if approval.status == "approved":
        body["note"] = _APPROVED_NOTE
    location = f"{quote(request.scope.get('root_path', ''))}/approvals/{approval.id}"
    return JsonResponse(body, 202, {"Location": location})
