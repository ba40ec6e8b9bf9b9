"""Find the tools for a request in plain English, with no model."""
