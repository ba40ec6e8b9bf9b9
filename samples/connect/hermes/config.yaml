mcp_servers:
  api:
    url: ${TOOLS_URL}/mcp
    headers:
      Authorization: Bearer ${TOOLS_TOKEN}
