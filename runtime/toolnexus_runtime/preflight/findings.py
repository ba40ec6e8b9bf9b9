"""What a check has found."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    """A `warning` is for what could not be tried, or may be meant."""

    status: Literal["ok", "warning", "problem"]
    subject: str
    text: str
