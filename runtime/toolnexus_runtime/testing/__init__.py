"""Test custom tools, rules and agents with no API. In pytest, take the fixture `toolnexus_mock`."""

from .mock_api import MockApi
from .replies import TIMEOUT, UNREACHABLE, Reply
from .requests import SentRequest

__all__ = ["TIMEOUT", "UNREACHABLE", "MockApi", "Reply", "SentRequest"]
