"""HTTP endpoints as tools: declare, build the request, send it, read the response."""
