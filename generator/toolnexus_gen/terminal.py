"""The standard streams: UTF-8 on every platform, and no text that acts on a terminal."""

import io
import re
import sys

# Control codes, the marks that reorder text, and halves of surrogate pairs.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def write_utf8() -> None:
    """A redirected stream on Windows would use a code page, which lacks most characters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def printable(text: str) -> str:
    """`text` with everything but line breaks and tabs that could steer a terminal spelled out."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))
