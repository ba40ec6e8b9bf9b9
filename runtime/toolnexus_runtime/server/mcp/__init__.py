"""The gateway as an MCP server, over HTTP and standard streams."""
