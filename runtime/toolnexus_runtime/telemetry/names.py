"""Which names may label a metric or a span."""

from ..gateway.core import Core
from ..gateway.events import Activity
from ..tools.builtin_names import BUILTIN_NAMES

# Attributes of an MCP call's span. The server passes them under these keys in the call's `meta`.
REQUEST_ID, PROTOCOL_VERSION = "jsonrpc.request.id", "mcp.protocol.version"


def tool_label(core: Core, activity: Activity) -> str:
    """Return the name of the activity's tool. An unknown name is left out, to bound the labels."""
    name: str = activity.facts.get("tool", "")
    is_builtin = name in core.access.builtins or name in BUILTIN_NAMES
    return name if activity.is_routed or is_builtin or name in core.tools else ""
