"""A result as JSON data, for a store. The executor has masked its secrets already."""

import base64
from typing import Any

from ..tools.result import Attachment, ToolResult


def result_to_data(result: ToolResult) -> dict[str, Any]:
    return {
        "output": result.output,
        "is_error": result.is_error,
        "metadata": result.metadata,
        "parts": [[part.media_type, base64.b64encode(part.data).decode()] for part in result.parts],
        "notes": result.notes,
        "error_kind": result.error_kind,
        "outcome_unknown": result.outcome_unknown,
        "sent": result.sent,
    }


def result_from_data(data: dict[str, Any]) -> ToolResult:
    parts = [Attachment(media_type, base64.b64decode(text)) for media_type, text in data["parts"]]
    return ToolResult(**{**data, "parts": parts})
