"""Tools and results as the REST API shows them."""

import base64
from typing import Any

from ...catalog import present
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


def result_view(result: ToolResult, max_chars: int, select: str | None) -> dict[str, Any]:
    shown = present(result, max_chars, select)
    return {
        "result": shown.text,
        "notes": list(shown.notes),
        "metadata": result.metadata or {},
        "parts": [
            {"media_type": part.media_type, "base64": base64.b64encode(part.data).decode()}
            for part in result.parts
        ],
    }
