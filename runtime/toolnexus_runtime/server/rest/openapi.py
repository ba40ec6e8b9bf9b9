"""The OpenAPI document of the REST API itself."""

from typing import Any

from ...approvals.inbox import ORDERS
from ...approvals.record import OUTCOMES, STATUSES
from ...catalog import SHAPES
from .approval_lists import VIEWS

Schema = dict[str, Any]

_TEXT: Schema = {"type": "string"}
_MAYBE_TEXT: Schema = {"type": ["string", "null"]}
_FLAG: Schema = {"type": "boolean"}
_COUNT: Schema = {"type": "integer"}
_NUMBER: Schema = {"type": "number"}
_ANY_OBJECT: Schema = {"type": "object", "additionalProperties": True}


def _object(*required: str, **properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(required)}


def _list(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _enum(*values: str | None) -> Schema:
    return {"enum": list(values)}


def _named(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _json(schema: Schema, media_type: str = "application/json") -> Schema:
    return {"content": {media_type: {"schema": schema}}}


def _parameter(place: str, name: str, description: str, schema: Schema = _TEXT) -> Schema:
    facts = {"description": description, "required": place == "path", "schema": schema}
    return {"in": place, "name": name, **facts}


def _operation(
    name: str,
    summary: str,
    replies: dict[str, tuple[str, Schema | None]],
    *parameters: Schema,
    body: Schema | None = None,
) -> Schema:
    responses = {
        status: {"description": description, **(_json(schema) if schema else {})}
        for status, (description, schema) in replies.items()
    }
    failure = _json(_named("Problem"), "application/problem+json")
    operation: Schema = {"operationId": name, "summary": summary, "parameters": list(parameters)}
    operation["responses"] = {**responses, "default": {"description": "A failure.", **failure}}
    if body is not None:
        closed = {**body, "additionalProperties": False}
        operation["requestBody"] = {"required": bool(body["required"]), **_json(closed)}
    return operation


_IDS = {"run_id": _TEXT, "call_id": _TEXT, "approval_id": _TEXT}
_RESULT = {
    "result": _TEXT,
    "notes": _list(_TEXT),
    "result_id": _TEXT,
    "change_id": _TEXT,
    "metadata": _ANY_OBJECT,
    "parts": _list(_object("media_type", "base64", media_type=_TEXT, base64=_TEXT)),
}
_DECISION = _object(
    *("approved", "decided_by", "decided_at"),
    approved=_FLAG,
    edited_args={"type": ["object", "null"]},
    left_out=_list(_COUNT),
    reason=_MAYBE_TEXT,
    decided_by=_TEXT,
    decided_at=_TEXT,
)
_BUDGET = _object(budget=_TEXT, amount=_NUMBER, limit=_NUMBER, left=_NUMBER)
_NOTICE = _object(
    address=_TEXT,
    status=_enum("waiting", "sent", "failed", "withdrawn"),
    attempts=_COUNT,
    sent_at=_MAYBE_TEXT,
    error=_MAYBE_TEXT,
)
_FIELDS = _list(_object(field=_TEXT, before=_MAYBE_TEXT, after=_MAYBE_TEXT, erases=_FLAG))
_UNDO = {"action": _MAYBE_TEXT, "can_undo": _FLAG, "undo_note": _MAYBE_TEXT, "fields": _FIELDS}
_COMPARISON = _object(
    **dict.fromkeys(("summary", "title", "record_text", "note"), _MAYBE_TEXT),
    **_UNDO,
    description=_TEXT,
) | {"type": ["object", "null"]}
_SCRIPT_CALL = _object(
    comparison=_COMPARISON,
    tool=_TEXT,
    arguments=_ANY_OBJECT,
    request=_TEXT,
    rule=_MAYBE_TEXT,
    message=_MAYBE_TEXT,
)
_PROGRESS = _object(
    state=_enum("waiting", "running", "finished", "failed", "paused_again", "abandoned"),
    next_approval_id=_MAYBE_TEXT,
    writes=_list(_object(call=_TEXT, outcome=_TEXT, detail=_MAYBE_TEXT, is_after=_FLAG)),
)
# What a record and its summary share.
_STATE: dict[str, Schema] = {
    "status": _enum(*STATUSES),
    "outcome": _enum(*OUTCOMES, None),
    "caller": _TEXT,
    "tool": _TEXT,
    "rule": _MAYBE_TEXT,
    "created_at": _TEXT,
    "expires_at": _MAYBE_TEXT,
    "ran_at": _MAYBE_TEXT,
    "budgets": _list(_BUDGET),
    "caller_reason": _MAYBE_TEXT,
    "progress": _PROGRESS,
}
_SCHEMAS = {
    "Tool": _object(
        *("name", "description", "input_schema", "requires_approval"),
        name=_TEXT,
        description=_TEXT,
        input_schema=_ANY_OBJECT,
        kind=_TEXT,
        method=_MAYBE_TEXT,
        path=_MAYBE_TEXT,
        tags=_list(_TEXT),
        effect=_enum("read", "write", "destructive"),
        approval=_enum("never", "always", "conditional"),
        requires_approval=_FLAG,
        parallel_safe=_FLAG,
        rules=_ANY_OBJECT,
        paging=_ANY_OBJECT,
        returns=_TEXT,
    ),
    "Outcome": _object(
        *("status", "run_id", "call_id"),
        status=_enum(
            "ok", "pending_approval", "approved", "running", "accepted", "waiting", "denied"
        ),
        cached=_FLAG,
        attempts=_COUNT,
        note=_TEXT,
        reason=_MAYBE_TEXT,
        **_IDS,
        **_RESULT,
    ),
    "Approval": _object(
        *("approval_id", "status", "caller", "tool", "arguments", "created_at", "decision"),
        **_STATE,
        comparison=_COMPARISON,
        arguments=_ANY_OBJECT,
        arguments_text=_TEXT,
        edited_arguments_text=_TEXT,
        request=_TEXT,
        hint=_TEXT,
        message=_MAYBE_TEXT,
        context=_ANY_OBJECT,
        decision={"anyOf": [_DECISION, {"type": "null"}]},
        script=_object(
            calls_made=_COUNT,
            writes=_list(_TEXT),
            calls=_list(_SCRIPT_CALL),
            is_undo=_FLAG,
            skipped=_list(_TEXT),
        ),
        notices=_list(_NOTICE),
        is_error=_FLAG,
        **_IDS,
        **_RESULT,
    ),
    "ApprovalSummary": _object(
        *("approval_id", "status", "caller", "tool", "excerpt", "created_at", "updated_at"),
        **_STATE,
        approval_id=_TEXT,
        excerpt=_TEXT,
        request_line=_TEXT,
        size=_COUNT,
        script_calls=_COUNT,
        updated_at=_TEXT,
        decision=_object(approved=_FLAG, edited=_FLAG, decided_by=_TEXT, decided_at=_TEXT)
        | {"type": ["object", "null"]},
    ),
    "Change": _object(
        *("change_id", "created_at", "caller", "tool", "summary", "outcome", "can_undo"),
        **dict.fromkeys(("change_id", "created_at", "caller", "tool", "summary"), _TEXT),
        **dict.fromkeys(("approval_id", "batch_id", "undoes", "undone_by"), _MAYBE_TEXT),
        **dict.fromkeys(("request", "record_text"), _MAYBE_TEXT),
        **{key: {"type": ["object", "null"]} for key in ("target", "arguments")},
        **_UNDO,
        outcome=_enum("succeeded", "accepted", "failed", "unknown"),
        http_status={"type": ["integer", "null"]},
    ),
    "Problem": _object(
        *("type", "title", "status", "detail"),
        type=_TEXT,
        title=_TEXT,
        status=_COUNT,
        detail=_TEXT,
        tool=_TEXT,
        outcome_unknown=_FLAG,
        rule=_TEXT,
        retry_after=_COUNT,
        **_IDS,
    ),
}
_NAME = _parameter("path", "name", "The tool's name.")
_ID = _parameter("path", "id", "The approval's id.")
_CHANGE_ID = _parameter("path", "id", "The id of a change, or of a script's changes.")
_CHANGES = _object(
    "changes", changes=_list(_named("Change")), batch_id=_TEXT, next_cursor=_MAYBE_TEXT
)
_OUTCOMES: dict[str, tuple[str, Schema | None]] = {
    "200": ("The call ran, or was denied.", _named("Outcome")),
    "202": ("The call has not finished. See Location.", _named("Outcome")),
}
_HEALTHY: dict[str, tuple[str, Schema | None]] = {"200": ("Yes.", _object("status", status=_TEXT))}
_TOOLS = _object("version", "tools", version=_TEXT, tools=_list(_ANY_OBJECT))
_VIEW = _parameter("query", "view", "`summary` is small for any call.", _enum(*VIEWS))
_RECORD = {"anyOf": [_named("Approval"), _named("ApprovalSummary")]}
_APPROVALS = _object(
    "approvals",
    approvals=_list(_RECORD),
    next_cursor=_MAYBE_TEXT,
    counts=_object(**dict.fromkeys(STATUSES, _COUNT)),
    viewer=_object(name=_TEXT, can_decide=_FLAG),
)
_PREVIEW = _object(
    "request",
    comparison=_COMPARISON,
    request=_TEXT,
    arguments=_ANY_OBJECT,
    arguments_text=_TEXT,
    budgets=_list(_BUDGET),
)
_FILE = _object("file_id", file_id=_TEXT, filename=_MAYBE_TEXT, content_type=_TEXT, size=_COUNT)
_BYTES = _json(_TEXT | {"format": "binary"}, "application/octet-stream")
_OPERATIONS = {
    "get /tools": _operation(
        "list_tools",
        "List the caller's tools.",
        {"200": ("The tools.", _TOOLS), "304": ("They still match the ETag.", None)},
        _parameter("query", "shape", "A model provider's format.", _enum(*SHAPES)),
        _parameter("query", "tags", "Only tools with one of these tags, comma-separated."),
        _parameter("query", "kinds", "Only tools of these kinds: http, function."),
    ),
    "get /tools/{name}": _operation(
        "get_tool", "Describe a tool.", {"200": ("The tool.", _named("Tool"))}, _NAME
    ),
    "post /tools/{name}/invoke": _operation(
        "invoke_tool",
        "Call a tool, or park the call for approval.",
        _OUTCOMES,
        _NAME,
        _parameter("header", "Idempotency-Key", "A repeat with this key gets the first answer."),
        body=_object(
            arguments=_ANY_OBJECT,
            run_id=_TEXT,
            thread_id=_TEXT,
            select=_TEXT,
            max_pages=_COUNT,
            reason=_TEXT,
        ),
    ),
    "get /results/{id}": _operation(
        "read_result",
        "Read a part of the caller's own result that was cut.",
        {"200": ("The part.", _named("Outcome"))},
        _parameter("path", "id", "The result_id."),
        _parameter("query", "select", "A JMESPath expression."),
        _parameter("query", "offset", "Items, keys or characters to skip.", _COUNT),
    ),
    "post /files": _operation(
        "upload_file",
        "Keep the request's body as a file, for the caller's file arguments.",
        {"201": ("The file.", _FILE)},
        _parameter("query", "filename", "The file's name."),
    )
    | {"requestBody": _BYTES},
    "get /files/{id}": _operation(
        "download_file",
        "Download the caller's own file: a reviewer can get anyone's.",
        {"200": ("Its bytes.", None)},
        _parameter("path", "id", "The file_id."),
    ),
    "post /secrets/{handle}/reveal": _operation(
        "reveal_secret",
        "Show a reviewer the secret behind another's handle. This is audited.",
        {"200": ("The secret.", _object("value", value=_TEXT, tool=_TEXT, field=_TEXT))},
        _parameter("path", "handle", "The secret's handle."),
    ),
    "get /approvals": _operation(
        "list_approvals",
        "List approvals, the newest first: a reviewer gets everyone's.",
        {"200": ("One page.", _APPROVALS), "304": ("It still matches the ETag.", None)},
        _VIEW,
        _parameter(
            "query", "q", "Words that must all occur in the ids, names, arguments or reasons."
        ),
        _parameter("query", "status", "`all`, or statuses, comma-separated. Default: pending."),
        _parameter("query", "outcome", f"Any of {', '.join(OUTCOMES)}, comma-separated."),
        _parameter("query", "caller", "A caller's name."),
        _parameter("query", "tool", "Tools' names, comma-separated."),
        _parameter("query", "id", "Approvals' ids, comma-separated."),
        _parameter("query", "order", "`updated` is by the latest event.", _enum(*ORDERS)),
        _parameter("query", "limit", "The page's size, up to 100.", _COUNT),
        _parameter("query", "cursor", "The previous page's next_cursor."),
    ),
    "get /approvals/{id}": _operation(
        "get_approval",
        "Show an approval, with its result once it has run.",
        {"200": ("The approval.", _RECORD)},
        _ID,
        _VIEW,
    ),
    "post /approvals/{id}/decide": _operation(
        "decide_approval",
        "Approve or deny another's call.",
        _OUTCOMES,
        _ID,
        body=_object(
            "approved",
            approved=_FLAG,
            reason=_TEXT,
            edited_arguments=_ANY_OBJECT,
            leave_out=_list(_COUNT),
        ),
    ),
    "post /approvals/{id}/preview": _operation(
        "preview_approval",
        "Show the request that edited arguments would send.",
        {"200": ("The request.", _PREVIEW)},
        _ID,
        body=_object("edited_arguments", edited_arguments=_ANY_OBJECT),
    ),
    "post /approvals/{id}/resume": _operation(
        "resume_approval",
        "Run the caller's own approved call, or get its result.",
        _OUTCOMES,
        _ID,
        body=_object(wait_seconds={"type": "number", "minimum": 0}, reason=_TEXT),
    ),
    "get /changes": _operation(
        "list_changes",
        "List recorded writes, the newest first: a reviewer gets everyone's.",
        {"200": ("One page.", _CHANGES)},
        _parameter("query", "q", "Words that must all occur in the ids, caller, tool or name."),
        _parameter("query", "batch_id", "Only the writes of this script or undo."),
        _parameter("query", "limit", "The page's size, up to 1,000.", _COUNT),
        _parameter("query", "cursor", "The previous page's next_cursor."),
    ),
    "get /changes/{id}": _operation(
        "get_change",
        "Show a change with its earlier state, or all those of a script.",
        {"200": ("The change or changes.", {"anyOf": [_named("Change"), _CHANGES]})},
        _CHANGE_ID,
    ),
    "post /changes/{id}/undo": _operation(
        "undo_change", "Reverse it, or park that for approval.", _OUTCOMES, _CHANGE_ID
    ),
    "get /healthz": _operation("health", "Is the process up?", _HEALTHY) | {"security": []},
    "get /readyz": _operation("ready", "Does the store take writes?", _HEALTHY) | {"security": []},
}


def document(base: str) -> dict[str, Any]:
    routes = ((*route.split(), operation) for route, operation in _OPERATIONS.items())
    return {
        "openapi": "3.1.0",
        "info": {"title": "toolnexus", "version": "1"},
        "servers": [{"url": base}],
        "security": [{"bearer": []}],
        "paths": {path: {method: operation} for method, path, operation in routes},
        "components": {
            "schemas": _SCHEMAS,
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
        },
    }
