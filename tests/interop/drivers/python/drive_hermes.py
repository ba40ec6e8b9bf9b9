import json
import sys

from tools.mcp_tool import discover_mcp_tools, shutdown_mcp_servers
from tools.registry import registry

print("@@" + json.dumps(discover_mcp_tools()), flush=True)
for line in sys.stdin:
    name, arguments = line.split(" ", 1)
    print("@@" + json.dumps(registry.dispatch(name, json.loads(arguments))), flush=True)
shutdown_mcp_servers()
