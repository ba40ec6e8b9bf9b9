"""Which names may label a metric or a span."""

from ..gateway.core import Core
from ..gateway.events import Activity

# Attributes of an MCP call's span. The server passes them under these keys in the call's `meta`.
REQUEST_ID, PROTOCOL_VERSION = "jsonrpc.request.id", "mcp.protocol.version"


def tool_label(core: Core, activity: Activity) -> str:
    """Return the name of the activity's tool. An unknown name is left out, to bound the labels."""
    name: str = activity.facts.get("tool", "")
    is_known = activity.is_routed or name in core.tools or name in core.access.builtins
    return name if is_known else ""
