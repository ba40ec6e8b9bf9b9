"""A result as a model is shown it: the body, and a few notes beside it."""

from typing import NamedTuple

from msgspec import Struct

from ..text import clipped
from ..tools.result import ToolResult, split_status
from ..tools.select import SELECT_SECONDS, apply_select
from .cutting import cut

_MOST_NOTES = 20
_LONGEST_NOTE = 20_000
# Room for any cursor that a server would take back, since one that is cut is useless.
_LONGEST_NOTE_OF_A_PAGE = 150_000
_PLAIN_SUCCESSES = (200, 201, 204)
_SUCCESSES = {
    202: "HTTP 202 Accepted: the API has taken the request, but has not finished it.",
    203: "HTTP 203: a proxy may have changed this answer.",
    206: "HTTP 206 Partial Content: this is only a part of the whole.",
    207: "HTTP 207 Multi-Status: each item has a status of its own, and some may have failed.",
}
_WITHOUT_A_STORE = (
    "A next page would start after what was left out. To see that, ask for less (filters, a "
    "smaller page) or, where a tool takes it, pass `select`, a JMESPath expression. Do not repeat "
    "a call that changes something just to read its result."
)


class Shown(NamedTuple):
    text: str
    notes: list[str]


class View(Struct):
    """A result as it is shown.

    If the result was cut, `whole` is its body and `cut_note` says what is shown of it.
    """

    text: str
    notes: list[str]
    whole: str | None = None
    cut_note: str = ""
    cut_note_at: int = 0
    result_id: str | None = None

    def advise(self, advice: str = _WITHOUT_A_STORE) -> None:
        """Add the note on a cut, with the way to the rest."""
        if self.whole is not None:
            self.notes.insert(self.cut_note_at, f"{self.cut_note} {advice}")


def present(result: ToolResult, max_chars: int, select: str | None = None) -> Shown:
    """The text is `result.output` itself unless it is empty, too long or has a part selected."""
    view = view_of(result, max_chars, select)
    view.advise()
    return Shown(view.text, view.notes)


def view_of(
    result: ToolResult, max_chars: int, select: str | None, select_seconds: float = SELECT_SECONDS
) -> View:
    metadata = result.metadata or {}
    longest = _LONGEST_NOTE_OF_A_PAGE if "next_page" in metadata else _LONGEST_NOTE
    notes = [clipped(note, longest) for note in result.notes[:_MOST_NOTES]] if result.notes else []
    view = View(result.output, notes)
    is_plain = result.is_error or metadata.get("status") in _PLAIN_SUCCESSES
    unusual = None if is_plain else _unusual_success(metadata.get("status"))
    if not view.text and not result.is_error:
        status = f" (HTTP {metadata['status']})" if "status" in metadata else ""
        plain = f"The call succeeded{status} and returned no content."
        view.text = f"{unusual} There is no content." if unusual else plain
    else:
        if unusual:
            view.notes.insert(0, unusual)
        if select and not result.is_error:
            status, body = split_status(view.text)
            selected, note = apply_select(body, select, select_seconds)
            view.text = status + selected
            view.notes += [note] if note else []
        if len(view.text) > max_chars:
            _cut(view, max_chars)
    if headers := metadata.get("headers"):
        lines = (f"{name}: {value}" for name, value in headers.items())
        view.notes.append("\n".join(["Response headers:", *lines]))
    return view


def _unusual_success(status: object) -> str | None:
    if not isinstance(status, int) or not 200 <= status < 300:
        return None
    return _SUCCESSES.get(status, f"The API answered HTTP {status}.")


def _cut(view: View, max_chars: int) -> None:
    status, body = split_status(view.text) if max_chars > 100 else ("", view.text)
    kept, losses, shape = cut(body, max_chars - len(status))
    if losses:
        view.whole, view.cut_note_at = body, len(view.notes)
        view.cut_note = (
            f"The result has {len(view.text):,} characters and was cut to the limit of "
            f"{max_chars:,}. Shown: {losses}." + (f" Its shape: {shape}." if shape else "")
        )
    view.text = status + kept
