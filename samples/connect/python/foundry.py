import os

from azure.ai.projects.models import MCPTool

# For PromptAgentDefinition(model=..., instructions=..., tools=[tool]).
tool = MCPTool(
    server_label="api",
    server_url=f"{os.environ['TOOLS_URL']}/mcp",
    project_connection_id="api-token",
    require_approval="never",
)
