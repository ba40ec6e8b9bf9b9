"""The ways in which a call can fail."""

from typing import ClassVar


class CallError(Exception):
    """A failure whose message is safe to show to the caller, and becomes an error result."""

    kind: ClassVar[str] = "tool-failed"


class ArgumentError(CallError):
    """The arguments cannot be used. Nothing was sent."""

    kind = "tool-args-invalid"


class ConfigurationError(CallError):
    """A variable that the tool needs is missing or unusable. Nothing was sent."""


class UpstreamTimeout(CallError):
    """The call did not finish within its time-out."""

    kind = "tool-timeout"
