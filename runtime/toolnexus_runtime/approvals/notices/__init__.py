"""Telling reviewers that a call waits."""
