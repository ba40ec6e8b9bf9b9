"""A result as a model is shown it: the body, and a few notes beside it."""

import re
from typing import NamedTuple

from ..text import clipped
from ..tools.result import ToolResult
from ..tools.select import apply_select
from .cutting import cut

# What `result_mode="status+text"` and an error put before the body.
_STATUS_PREFIX = re.compile(r"(?:HTTP \d{3}: |\d{3}\n)?")
_MOST_NOTES = 20
_WAYS_TO_THE_REST = (
    "A next page would start after what was left out. To see that, ask for less (filters, a "
    "smaller page) or, where a tool takes it, pass `select`, a JMESPath expression. Do not repeat "
    "a call that changes something just to read its result."
)


class Shown(NamedTuple):
    text: str
    notes: list[str]


def present(result: ToolResult, max_chars: int, select: str | None = None) -> Shown:
    """The text is `result.output` itself unless it is empty, too long or has a part selected."""
    text, notes = result.output, [clipped(note) for note in result.notes[:_MOST_NOTES]]
    metadata = result.metadata or {}
    if not text and not result.is_error:
        status = f" (HTTP {metadata['status']})" if "status" in metadata else ""
        text = f"The call succeeded{status} and returned no content."
    else:
        if select and not result.is_error:
            text = _selected(text, select, notes)
        if len(text) > max_chars:
            text = _within(text, max_chars, notes)
    if headers := metadata.get("headers"):
        notes.append("\n".join(["Response headers:", *(f"{k}: {v}" for k, v in headers.items())]))
    return Shown(text, notes)


def _split_status(text: str) -> tuple[str, str]:
    found = _STATUS_PREFIX.match(text)
    end = found.end() if found and text[found.end() :].strip() else 0
    return text[:end], text[end:]


def _selected(text: str, expression: str, notes: list[str]) -> str:
    status, body = _split_status(text)
    selected, note = apply_select(body, expression)
    notes += [note] if note else []
    return status + selected


def _within(text: str, max_chars: int, notes: list[str]) -> str:
    status, body = _split_status(text) if max_chars > 100 else ("", text)
    kept, losses = cut(body, max_chars - len(status))
    if losses:
        notes.append(
            f"The result has {len(text):,} characters and was cut to the limit of {max_chars:,}. "
            f"Shown: {losses}. {_WAYS_TO_THE_REST}"
        )
    return status + kept
