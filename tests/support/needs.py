"""Tests that need a program which may be absent."""

import os

import pytest


def require(found, reason):
    """Return `found`. Without it, skip on a developer's machine and fail in CI."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return found
