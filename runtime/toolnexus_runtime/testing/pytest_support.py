"""What the fixture `toolnexus_mock` needs of pytest. It is loaded when a test takes that."""

from collections.abc import Generator, Iterator

import pytest

from .mock_api import MockApi


class _Verifier:
    """Fails the test itself. A fault that is raised in a teardown leaves it marked as passed."""

    def __init__(self, api: MockApi) -> None:
        self._api = api

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, object, object]:
        __tracebackhide__ = True
        try:
            outcome = yield
        except Exception as error:
            # Most likely this is why it failed.
            if report := self._api.report():
                error.add_note(report)
            raise
        self._api.verify()
        return outcome


def opened_mock(request: pytest.FixtureRequest) -> Iterator[MockApi]:
    plugins = request.config.pluginmanager
    with MockApi() as api:
        plugins.register(verifier := _Verifier(api))
        yield api
        plugins.unregister(verifier)
