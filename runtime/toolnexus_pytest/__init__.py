"""The pytest plugin. Every test run in an environment loads it, so it imports nothing of ours."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from toolnexus_runtime.testing import MockApi


@pytest.fixture
def toolnexus_mock(request: "pytest.FixtureRequest") -> "Iterator[MockApi]":
    """An API of stubs, which takes every request that a toolnexus tool makes during the test."""
    from toolnexus_runtime.testing.pytest_support import opened_mock

    yield from opened_mock(request)
