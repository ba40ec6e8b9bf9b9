import os

from letta_client.types import CreateStreamableHTTPMcpServerParam

# For Letta().mcp_servers.create(server_name="api", config=config).
config = CreateStreamableHTTPMcpServerParam(
    mcp_server_type="streamable_http",
    server_url=f"{os.environ['TOOLS_URL']}/mcp",
    auth_header="Authorization",
    auth_token=f"Bearer {os.environ['TOOLS_TOKEN']}",
)
