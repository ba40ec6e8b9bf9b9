"""Who is calling the server."""
