"""Tools and results as the REST API shows them."""

import base64
from typing import Any

from ...results.present import View
from ...tools.result import ToolResult
from ...tools.tool import Tool


def tool_view(tool: Tool) -> dict[str, Any]:
    return {
        **tool.descriptor(),
        "output_schema": None,
        "kind": tool.source,
        "approval": "always" if tool.confirm else "conditional" if tool.may_ask else "never",
        "parallel_safe": tool.effects.read_only,
        "effect": tool.effects.label,
        "provider": None,
    }


def result_view(result: ToolResult, shown: View) -> dict[str, Any]:
    return {
        "result": shown.text,
        "notes": shown.notes,
        **({"result_id": shown.result_id} if shown.result_id else {}),
        "metadata": result.metadata or {},
        "parts": [
            {"media_type": part.media_type, "base64": base64.b64encode(part.data).decode()}
            for part in result.parts
        ],
    }
