"""Turn an HTTP response into a tool result."""

import codecs
import json
import re
from functools import lru_cache
from typing import Any

from ..text import encodable
from ..tools.result import Attachment, ToolResult
from ..tools.select import apply_select
from .bodies import charset_of
from .client import Response
from .parameters import essence

# What a model needs in order to fetch the next page, find what it made, or wait.
_USEFUL_HEADER = re.compile(
    r"link|location|operation-location|content-range|retry-after"
    r"|.*rate-?limit.*|.*pagination.*|.*(next|continuation).*|.*-cursor"
    r"|(x-)?(wp-)?(total.*|page|per-?page|page-?count|prev-page|has-?more)",
    re.IGNORECASE,
)
_is_useful = lru_cache(maxsize=1024)(_USEFUL_HEADER.fullmatch)
_LONGEST_HEADER_VALUE = 16_384
_TEXT_TYPE = re.compile(r"text/.*|.*[/+.-](json|xml|yaml|javascript|ndjson|jsonl|json-seq)")
_BINARY_TYPE = re.compile(r"(image|audio|video|font)/.*|application/(pdf|zip|gzip|x-tar)")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")


def result_of(response: Response) -> ToolResult:
    status = response.status
    metadata: dict[str, Any] = {"status": status}
    if headers := _useful_headers(response):
        metadata["headers"] = headers
    result = ToolResult("", metadata=metadata)
    media_type = response.headers.get("Content-Type", "")
    text = _text_of(response.body, media_type)
    if text is None:
        attachment = Attachment(essence(media_type) or "application/octet-stream", response.body)
        text = attachment.summary()
        result.parts.append(attachment)
    if response.stopped_by:
        result.notes.append(f"The response is a stream. Reading stopped at {response.stopped_by}.")
    result.output = text
    if not 200 <= status < 300:
        result.output = f"HTTP {status}: {text}"
        result.is_error, result.error_kind = True, "tool-error"
    return result


def shape_output(result: ToolResult, mode: str, select: str | None) -> None:
    """Apply a declaration's `select` and `result_mode` to a success."""
    assert result.metadata is not None
    text = result.output
    if select and text and not result.parts:
        text, note = apply_select(text, select)
        result.notes += [note] if note else []
    if mode == "json":
        text = _written_again(text)
    result.output = f"{result.metadata['status']}\n{text}" if mode == "status+text" else text


def _useful_headers(response: Response) -> dict[str, str]:
    useful: dict[str, str] = {}
    for name, raw in response.headers.items():
        # A link or a cursor that is cut would look whole, so one that is too long is left out.
        if _is_useful(name) and len(raw) <= _LONGEST_HEADER_VALUE:
            name = name.lower()
            value = raw.encode(errors="replace").decode()
            useful[name] = f"{useful[name]}, {value}" if name in useful else value
    return useful


def _text_of(body: bytes, media_type: str) -> str | None:
    """The body as text, or None when it is not text or would be mangled by decoding."""
    kind = essence(media_type)
    is_text = _TEXT_TYPE.fullmatch(kind)
    if body and not is_text and _BINARY_TYPE.fullmatch(kind):
        return None
    charset = charset_of(media_type)
    if is_text and not charset and body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        charset = "utf-16"
    try:
        text = body.decode(charset or "utf-8").removeprefix("\ufeff")
    except UnicodeError:
        return body.decode(errors="backslashreplace") if is_text else None
    except LookupError:
        return _text_of(body, kind)
    return encodable(text) if is_text or not _CONTROL.search(text) else None


def _written_again(text: str) -> str:
    try:
        return encodable(json.dumps(json.loads(text), ensure_ascii=False, allow_nan=False))
    except (ValueError, RecursionError):
        return text
