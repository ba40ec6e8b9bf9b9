"""Turn a body's value into bytes and a Content-Type."""

import base64
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..errors import ArgumentError
from ..handle_ids import FILE_CONTENT, FILE_PREFIX
from .parameters import BINARY, FORM, JSON, JSON_SEQUENCES, Body, Encoding, essence, is_json
from .reserved_names import names_in
from .styles import (
    NESTING_STYLES,
    Pairs,
    escape,
    is_nested,
    leaves_of,
    named_pairs,
    text_of,
    to_json,
    verbatim,
)

_FILE_KEYS = {"filename", "content_type", "base64", "text"}
_MEDIA_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+( *;[ -~]*)?", re.ASCII)
_LONGEST_MEDIA_TYPE = 255
_PART_NAME_ESCAPES = str.maketrans({'"': "%22", "\r": "%0D", "\n": "%0A", "\\": "%5C"})


class Content(NamedTuple):
    data: bytes
    media_type: str | None


class _Part(NamedTuple):
    name: str
    content: Content
    filename: str | None = None


@dataclass(frozen=True, slots=True)
class _NestedFile:
    """A file inside a field, which must not be taken apart as the objects around it are."""

    fields: dict[str, Any]


def encode_body(value: Any, body: Body) -> Content:
    if isinstance(value, dict) and _is_whole_file(body):
        return _file_content("body", value, body.media_type)
    media_type = _concrete(body.media_type, value)
    kind = essence(media_type)
    if isinstance(value, dict) and kind == FORM:
        return Content("&".join(map("=".join, form_pairs(value, body))).encode(), media_type)
    if isinstance(value, dict) and kind.startswith("multipart/"):
        return _multipart(value, body)
    if isinstance(value, bytes):
        return Content(value, media_type or None)
    if is_json(kind):
        return Content(to_json(value).encode(), media_type)
    if isinstance(value, list) and kind.endswith(JSON_SEQUENCES):
        start = "\x1e" if kind.endswith("json-seq") else ""
        value = "".join(f"{start}{to_json(item)}\n" for item in value)
    return Content(_text_bytes(text_of(value), media_type), media_type or None)


def field_names(value: Any, body: Body) -> Iterator[str]:
    """The top-level names that a server will find in this body."""
    kind = essence(body.media_type)
    if not isinstance(value, dict):
        if kind == FORM:
            yield from names_in(text_of(value), "&")
    elif kind == FORM:
        yield from (name for name, _ in form_pairs(value, body))
    elif not _is_whole_file(body):
        for name, item in value.items():
            yield str(name)
            how = body.encoding.get(name)
            if how and _has_style(how) and isinstance(item, dict):
                yield from (key for key, _ in named_pairs(name, item, how, verbatim))


def has_files(value: Any, body: Body) -> bool:
    fields = value.items() if isinstance(value, dict) else ()
    marked = (leaves_of(name, _with_files_marked(item, name, body)) for name, item in fields)
    return any(isinstance(leaf, _NestedFile) for leaves in marked for _, leaf in leaves)


def _with_files_marked(value: Any, place: str, body: Body) -> Any:
    if isinstance(value, list | tuple):
        return [_with_files_marked(item, place, body) for item in value]
    if not isinstance(value, dict):
        return value
    if place in body.files:
        return _NestedFile(value)
    return {key: _with_files_marked(item, f"{place}/{key}", body) for key, item in value.items()}


def _is_whole_file(body: Body) -> bool:
    return body.whole and "body" in body.files


def _has_style(how: Encoding) -> bool:
    return bool(how.style) or how.explode is not None


def _concrete(media_type: str, value: Any) -> str:
    """A range such as `*/*` cannot be a Content-Type, so choose one that suits the value."""
    kind = essence(media_type)
    if "*" not in kind or kind.startswith("multipart/"):
        return media_type
    if isinstance(value, bytes):
        return BINARY
    return "text/plain" if isinstance(value, str) and not is_json(kind) else JSON


def form_pairs(fields: dict[str, Any], body: Body) -> Pairs:
    return [
        pair
        for name, value in fields.items()
        if value is not None
        for pair in _form_field(name, value, body.encoding.get(name))
    ]


def _form_field(name: str, value: Any, how: Encoding | None) -> Pairs:
    if how is None:
        how = Encoding(style="deepObject" if is_nested(value) else None)
    elif how.media_type and not is_json(how.media_type) and isinstance(value, list):
        # The media type is that of each item.
        return [pair for item in value for pair in named_pairs(name, item, how, escape)]
    return named_pairs(name, value, how, escape)


def charset_of(media_type: str) -> str | None:
    if ";" not in media_type:
        return None
    from email.message import Message  # Slow to import, and the generator never needs it.

    message = Message()
    # The library fails on stray bytes, and takes quadratic time over a long header.
    message["Content-Type"] = media_type[:1000].encode("ascii", "replace").decode()
    return message.get_content_charset()


def _text_bytes(text: str, media_type: str) -> bytes:
    try:
        return text.encode(charset_of(media_type) or "utf-8")
    except LookupError:
        raise ArgumentError(f"The charset of '{media_type}' is not known.") from None


def _file_content(name: str, file: dict[str, Any], declared: str | None) -> Content:
    if "file_id" in file:
        raise ArgumentError(
            f"The file '{name}' has a file_id, which only a server or Gateway takes."
        )
    if ("base64" in file) == ("text" in file):
        raise ArgumentError(f"The file '{name}' needs exactly one of 'base64' and 'text'.")
    media_type = file.get("content_type") or _default_type(declared, file.get("filename"))
    if not isinstance(media_type, str) or not _MEDIA_TYPE.fullmatch(media_type):
        raise ArgumentError(f"The content_type of '{name}' must be a media type such as text/csv.")
    if "text" in file:
        return Content(_text_bytes(text_of(file["text"]), media_type), media_type)
    if FILE_CONTENT.fullmatch(text_of(file["base64"])):
        # Only a preview has this. When the call runs, the content takes its place.
        return Content(file["base64"].encode(), media_type)
    encoded = "".join(text_of(file["base64"]).split())
    try:
        data = base64.b64decode(encoded + "=" * (-len(encoded) % 4), b"-_", validate=True)
    except ValueError:
        raise ArgumentError(f"The file '{name}' does not hold valid base64.") from None
    return Content(data, media_type)


def is_media_type(text: str) -> bool:
    return len(text) <= _LONGEST_MEDIA_TYPE and bool(_MEDIA_TYPE.fullmatch(text))


def _default_type(declared: str | None, filename: Any) -> str:
    if declared and _MEDIA_TYPE.fullmatch(declared):
        return declared
    import mimetypes

    return mimetypes.guess_type(text_of(filename))[0] or BINARY


def _is_file(name: str, value: Any, body: Body) -> bool:
    if not isinstance(value, dict):
        return False
    if name in body.files:
        # A field may take either a file or an object, such as a reference to an earlier upload.
        is_kept = str(value.get("file_id")).startswith(FILE_PREFIX)
        return not value or is_kept or not _FILE_KEYS.isdisjoint(value)
    return "filename" in value and {"filename"} < value.keys() <= _FILE_KEYS


def _parts(name: str, value: Any, body: Body) -> Iterator[_Part]:
    how = body.encoding.get(name, Encoding())
    if how.style in NESTING_STYLES and any(file.startswith(f"{name}/") for file in body.files):
        for key, leaf in leaves_of(name, _with_files_marked(value, name, body), how.style):
            if isinstance(leaf, _NestedFile):
                yield _file_part(key, leaf.fields, None)
            else:
                yield _Part(key, Content(text_of(leaf).encode(), None))
        return
    items = list(value) if isinstance(value, list | tuple) else [value]
    if not any(_is_file(name, item, body) for item in items):
        if _has_style(how):
            for key, text in named_pairs(name, value, how, verbatim):
                yield _Part(key, Content(text.encode(), None))
            return
        if how.media_type and is_json(how.media_type):
            text = value if isinstance(value, str) else to_json(value)
            yield _Part(name, Content(text.encode(), how.media_type))
            return
    for item in items:
        if _is_file(name, item, body):
            yield _file_part(name, item, how.media_type)
        elif item is not None:
            structured = isinstance(item, dict | list | tuple)
            declared = how.media_type if _MEDIA_TYPE.fullmatch(how.media_type or "") else None
            yield _Part(name, Content(text_of(item).encode(), JSON if structured else declared))


def _file_part(name: str, file: dict[str, Any], declared: str | None) -> _Part:
    return _Part(name, _file_content(name, file, declared), text_of(file.get("filename")) or name)


def _multipart(fields: dict[str, Any], body: Body) -> Content:
    encoded = [
        _part_bytes(part)
        for name, value in fields.items()
        if value is not None
        for part in _parts(name, value, body)
    ]
    # A digest of the parts cannot occur inside them, and keeps the request reproducible.
    boundary = hashlib.sha256(b"".join(encoded)).hexdigest()[:40]
    mark = f"--{boundary}".encode()
    data = b"".join(mark + b"\r\n" + part + b"\r\n" for part in encoded) + mark + b"--\r\n"
    return Content(data, f"{essence(body.media_type)}; boundary={boundary}")


def _part_bytes(part: _Part) -> bytes:
    head = f'Content-Disposition: form-data; name="{part.name.translate(_PART_NAME_ESCAPES)}"'
    if part.filename is not None:
        head += f'; filename="{part.filename.translate(_PART_NAME_ESCAPES)}"'
    if part.content.media_type:
        head += f"\r\nContent-Type: {part.content.media_type}"
    return f"{head}\r\n\r\n".encode() + part.content.data
