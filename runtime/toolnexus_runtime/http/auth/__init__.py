"""Signing in to an API: the schemes, and the tokens that they fetch."""
