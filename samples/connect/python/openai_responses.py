import os

from openai.types.responses.tool_param import Mcp

# For OpenAI().responses.create(model=..., input=..., tools=[tool]).
tool = Mcp(
    type="mcp",
    server_label="api",
    server_url=f"{os.environ['TOOLS_URL']}/mcp",
    headers={"Authorization": f"Bearer {os.environ['TOOLS_TOKEN']}"},
    require_approval="never",
)
