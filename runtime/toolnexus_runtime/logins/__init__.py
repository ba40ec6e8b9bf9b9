"""People's logins to an API: one person's in a terminal, and each caller's on a server."""
