"""The gateway as a REST API."""
