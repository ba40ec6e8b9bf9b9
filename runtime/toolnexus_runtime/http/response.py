"""An HTTP response, and the tool result that it gives."""

import json
import re
from collections.abc import Mapping
from http.client import responses
from typing import Any

from msgspec import Struct

from ..capacity import slices
from ..text import clipped, compact, encodable
from ..tools.result import REPLY_WITHHELD, Attachment, ToolResult
from ..tools.select import SelectError, selected
from .charsets import text_of_reply
from .downloads import filename_of
from .failures import matches
from .parameters import BINARY, essence, is_json
from .reply_headers import shown_headers
from .template import Operation

OUTCOME_UNKNOWN = (
    "The outcome is unknown: the API may have carried out the request. Check before you repeat it."
)

# A proxy lost or gave up on the API's answer. Some proxies have numbers of their own for that.
GATEWAY_FAILURES = (502, 504, 520, 524, 598, 599)
_LONGEST_REASON = 2000
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
# Phrases that only name their status, beside those of this version of Python.
_STOCK_REASON = re.compile(
    r"unprocessable (entity|content)|(request entity|payload|content) too large|unknown"
    r"|(request-)?uri too long|(requested )?range not satisfiable|moved temporarily|object moved"
    r"|service temporarily unavailable|(gateway|request) time-out|error|\d*|<none>"
)
_ERROR_FIELD = re.compile(r"(?i)ok|success|status|code|reason|message|msg|err(or)?\w*")
_MARKUP = re.compile(r"\s{0,4096}<")
_WHOLE_PAGE = re.compile(r"<(!doctype\s+html|html|head|body)[\s>]", re.IGNORECASE)
_START_OF_A_PAGE = 4096
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_NOT_JSON = "The API answered with HTML where JSON was declared."
# A challenge may hand out a nonce or a ticket, which is of no use to a model.
_CHALLENGE_SECRET = re.compile(
    r"""\b((?:nonce|opaque|ticket)\s*=\s*|(?:negotiate|ntlm) +)(?:"[^"]*"|[^\s,]+)""", re.IGNORECASE
)


class Response(Struct):
    """The last response of a call.

    redirected: it answers another request than the call's own, to which a redirect led.
    elsewhere: a redirect left the API's origin.
    refuses_token: it says that the token has ended, whatever its status.
    """

    status: int
    headers: Mapping[str, str]
    body: bytes
    stopped_by: str | None = None
    redirected: bool = False
    retried: bool = False
    # An earlier attempt got no answer from the API, which may have carried it out.
    follows_lost_attempt: bool = False
    elsewhere: bool = False
    reason: str = ""
    refuses_token: bool = False

    @property
    def media_type(self) -> str:
        """Its Content-Type, without parameters."""
        return essence(self.headers.get("Content-Type", ""))


def result_of_response(response: Response, tool: Operation) -> ToolResult:
    status = response.status
    metadata: dict[str, Any] = {"status": status}
    result = ToolResult("", metadata=metadata)
    headers, too_long = shown_headers(response.headers, status, tool)
    if headers:
        metadata["headers"] = headers
    if response.stopped_by:
        result.notes.append(f"The response is a stream. Reading stopped at {response.stopped_by}.")
    if too_long:
        result.notes.append(f"These headers are too long to show: {', '.join(too_long)}.")
    _add_body(result, response)
    result.declined = response.refuses_token and status < 500
    if not 200 <= status < 300 or response.refuses_token:
        _explain_failure(result, response)
        is_lost = status in GATEWAY_FAILURES and not response.redirected
        if (is_lost or response.follows_lost_attempt) and not tool.effects.read_only:
            result.outcome_unknown = True
            result.notes.insert(0, OUTCOME_UNKNOWN)
    elif _is_markup(result.output) and _declares_json(tool.declaration.accept):
        _explain_markup(result, response, tool)
    elif tool.fails_when and not result.parts:
        _check_for_failure(result, response, tool.fails_when, tool)
    return result


def shape_output(result: ToolResult, tool: Operation) -> None:
    """Apply a declaration's `select` and `result_mode` to a success."""
    assert result.metadata is not None
    text = result.output
    if tool.select and text:
        result.download = None
        try:
            # The summary of a binary reply is no JSON either.
            text, note = selected(text, tool.select)
        except SelectError as error:
            return _withhold(result, tool, error.reason)
        result.notes += [note] if note else []
    if tool.result_mode == "json":
        text = _written_again(text)
    with_status = tool.result_mode == "status+text"
    result.output = f"{result.metadata['status']}\n{text}" if with_status else text


def _withhold(result: ToolResult, tool: Operation, reason: str) -> None:
    """Replace a reply with an error, since the owner's `select` may be there to hide part of it."""
    assert result.metadata is not None
    status = result.metadata["status"]
    result.output = f"The reply is withheld, because the tool's `select` failed on it: {reason}."
    if not tool.effects.read_only:
        result.output = f"The write succeeded (HTTP {status}), so do not repeat it. {result.output}"
    result.is_error, result.error_kind = True, REPLY_WITHHELD
    result.metadata, result.parts, result.notes, result.page = {"status": status}, [], [], None


def _add_body(result: ToolResult, response: Response) -> None:
    media_type = response.headers.get("Content-Type", "")
    decoded = text_of_reply(response.body, media_type, is_cut=bool(response.stopped_by))
    disposition = response.headers.get("Content-Disposition")
    if decoded is None:
        kind, name = response.media_type or BINARY, filename_of(disposition or "")
        attachment = Attachment(kind, response.body, name)
        result.output = attachment.summary()
        result.parts.append(attachment)
    else:
        result.output, note = decoded
        if disposition and not response.stopped_by and _is_download(disposition, media_type):
            kind = response.media_type or BINARY
            result.download = Attachment(kind, response.body, filename_of(disposition))
        if note:
            result.notes.append(note)


def _is_download(disposition: str, media_type: str) -> bool:
    # Some frameworks give all their JSON a file's name, against reflected downloads.
    if disposition.lower().startswith("attachment"):
        return True
    return "filename" in disposition.lower() and not is_json(media_type)


def _explain_failure(result: ToolResult, response: Response) -> None:
    """A body stays as it came, for programs that parse it. Reasons stand in for an empty one."""
    reasons = [clipped(reason, _LONGEST_REASON) for reason in _reasons(response)]
    if reasons and not result.output.strip():
        result.output = "\n".join(reasons)
    else:
        result.notes += reasons
    result.output = f"HTTP {response.status}: {result.output}"
    result.is_error, result.error_kind = True, "tool-error"


def _check_for_failure(
    result: ToolResult, response: Response, fails_when: str, tool: Operation
) -> None:
    try:
        if not matches(fails_when, result.output):
            return
        result.declined = True
        result.notes.append(f"The status is {response.status}, but the reply reports a failure.")
    except ValueError:
        result.outcome_unknown = not tool.effects.read_only
        result.notes.append(
            "The tool's `fails_when` cannot be evaluated for this reply, so it is not known "
            "whether the call succeeded."
        )
    if tool.select:
        # It has the shape of a success, so it may hold what the owner hides.
        result.output = _only_the_error(result.output)
    _explain_failure(result, response)


def _only_the_error(text: str) -> str:
    data = slices.loads(text)
    members = data.items() if isinstance(data, dict) else ()
    return slices.dumps({key: one for key, one in members if _ERROR_FIELD.fullmatch(key)}, compact)


def _reasons(response: Response) -> list[str]:
    """What an error says outside its body."""
    reasons = []
    phrase = response.reason.strip()
    usual = responses.get(response.status, "").lower()
    is_usual = phrase.lower() in (usual, usual.replace(" ", ""))
    if not is_usual and not _STOCK_REASON.fullmatch(phrase.lower()):
        reasons.append(f"The status line says: {phrase}")
    for name, value in response.headers.items():
        if name.lower() == "www-authenticate":
            reasons.append("WWW-Authenticate: " + _CHALLENGE_SECRET.sub(r"\1***", value))
    return [reason.encode(errors="replace").decode() for reason in reasons[:5]]


def _is_markup(text: str) -> bool:
    return text[:1] not in ("{", "[") and _MARKUP.match(text) is not None


def _declares_json(accept: str | None) -> bool:
    kinds = [essence(kind) for kind in (accept or "").split(",")]
    allows_html = any(kind in (*_HTML_TYPES, "*/*", "text/*") for kind in kinds)
    return any(map(is_json, kinds)) and not allows_html


def _explain_markup(result: ToolResult, response: Response, tool: Operation) -> None:
    """A whole page is from a sign-in form or a proxy. A fragment may be the document's mistake."""
    kind = response.media_type
    is_html = kind in _HTML_TYPES
    may_be_html = is_html or not kind.endswith("xml")
    is_page = may_be_html and _WHOLE_PAGE.search(result.output, 0, _START_OF_A_PAGE)
    if not is_page and not (is_html and response.redirected):
        result.notes += [_NOT_JSON] if is_html else []
        return
    result.is_error, result.error_kind = True, "tool-error"
    result.outcome_unknown = not tool.effects.read_only
    advice = "It may be a sign-in page, so check the credentials and the base URL."
    if result.outcome_unknown:
        advice += " The outcome is unknown. Check before you repeat the request."
    page = "The tool has a `select`, so the page is withheld." if tool.select else result.output
    result.output = f"{_NOT_JSON} {advice}\n\nHTTP {response.status}: {page}"


def _written_again(text: str) -> str:
    try:
        return encodable(slices.dumps(slices.loads(text), _encode))
    except (ValueError, RecursionError):
        return text
