import os

from agent_framework import MCPStreamableHTTPTool

# For `async with api:` and Agent(client=..., tools=api).
api = MCPStreamableHTTPTool(
    name="api",
    url=f"{os.environ['TOOLS_URL']}/mcp",
    static_headers={"Authorization": f"Bearer {os.environ['TOOLS_TOKEN']}"},
)
