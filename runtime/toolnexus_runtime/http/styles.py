"""Write values in OpenAPI's parameter styles (RFC 6570, and brackets for nesting)."""

import json
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial
from typing import Any
from urllib.parse import quote, unquote

from ..capacity import slices
from ..errors import ArgumentError
from ..exact import ExactFloat
from ..schemas.survey import CONTAINERS
from .parameters import DELIMITERS, Encoding, Param, is_json

NESTING_STYLES = ("deepObject", "dotted")

Pairs = list[tuple[str, str]]
Escape = Callable[[str], str]

_SCALARS = (str, int, float)
# `&`, `#` and `+` would add a parameter, end the query or turn into a space, so they are escaped.
_RESERVED_KEPT = ":/?@!$'()*,;=[]%"
_RESERVED_KEPT_IN_PATH = ":@!$&'()*+,;=%"
_NO_SEGMENT = re.compile(r"(^|[/\\])(\.{0,2};|\.{1,2}($|[/\\]))")
_STRAY_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")
_COOKIE_SAFE = "!#$%&'()*+-./:<=>?@[]^_`{|}~"
# No decimal type reaches further, so only a parser of floats could take what lies beyond.
_SMALLEST_PLAIN, _LARGEST_PLAIN = 1e-40, 1e40
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def escape(text: str) -> str:
    return text if text.isascii() and text.isalnum() else quote(text, safe="")


def escape_unreserved(text: str) -> str:
    return quote(_STRAY_PERCENT.sub("%25", text), safe=_RESERVED_KEPT)


def _escape_unreserved_in_path(text: str) -> str:
    # Servers decode escapes, and servlet containers drop what follows a semicolon: `..;` climbs.
    if _NO_SEGMENT.search(unquote(text)):
        return escape(text)
    return quote(_STRAY_PERCENT.sub("%25", text), safe=_RESERVED_KEPT_IN_PATH)


def escape_cookie(text: str) -> str:
    """Escape only what would end a cookie or start another."""
    return quote(text, safe=_COOKIE_SAFE)


def verbatim(text: str) -> str:
    return text


def to_json(value: Any) -> str:
    try:
        return slices.dumps(value, _encode)
    except (TypeError, ValueError, RecursionError) as error:
        raise ArgumentError(f"Invalid arguments: a value is not JSON ({error}).") from None


def _has_hidden_digits(value: float) -> bool:
    return type(value) is ExactFloat and Decimal(value.text) != value


def text_of(value: Any) -> str:
    """A value in its JSON spelling, with text left bare."""
    if isinstance(value, str):
        return value
    if type(value) is int and abs(value) < 2**53:
        return str(value)
    is_whole = isinstance(value, float) and value.is_integer()
    if is_whole and abs(value) < 2**53 and not _has_hidden_digits(value):
        return str(int(value))
    if type(value) in (float, ExactFloat) and _SMALLEST_PLAIN <= abs(value) <= _LARGEST_PLAIN:
        # Parsers of decimals, such as .NET's, refuse an exponent.
        return format(Decimal(repr(value)), "f").removesuffix(".0")
    return "" if value is None else to_json(value)


def _as_document(value: Any, how: Encoding) -> Any:
    if how.media_type is None:
        return value
    return to_json(value) if is_json(how.media_type) else text_of(value)


def _members(value: Any, explode: bool, encode: Escape) -> list[str]:
    if isinstance(value, dict):
        pairs = [(encode(str(k)), encode(text_of(v))) for k, v in value.items() if v is not None]
        return [f"{k}={v}" for k, v in pairs] if explode else [x for pair in pairs for x in pair]
    if isinstance(value, list | tuple):
        return [encode(text_of(item)) for item in value if item is not None]
    return [encode(text_of(value))]


def _joined(value: Any, how: Encoding, explode: bool, encode: Escape) -> str:
    delimiter = encode(DELIMITERS[how.style]) if how.style in DELIMITERS else ","
    return delimiter.join(_members(value, explode, encode))


def path_text(name: str, value: Any, how: Param) -> str:
    encode = _path_escape(how) if how.allow_reserved or how.slashes or how.quoted else escape
    if isinstance(value, _SCALARS) and not (how.style or how.media_type):
        return encode(text_of(value))
    value, explode = _as_document(value, how), bool(how.explode)
    if how.style == "label":
        return "." + ("." if explode else ",").join(_members(value, explode, encode))
    if how.style == "matrix":
        pairs = named_pairs(name, value, Encoding(explode=explode), encode)
        return "".join(f";{key}={text}" if text else f";{key}" for key, text in pairs)
    if how.slashes:
        return "/".join(_members(value, explode, encode))
    return _joined(value, how, explode, encode)


def _path_escape(how: Param) -> Escape:
    of_segment = _escape_unreserved_in_path if how.allow_reserved else escape

    def encode(text: str) -> str:
        if how.quoted:
            # A server decodes %27 before it looks for the closing quote.
            text = (text.replace("%27", "'") if how.allow_reserved else text).replace("'", "''")
        return "/".join(map(of_segment, text.split("/") if how.slashes else [text]))

    return encode


def header_text(value: Any, how: Encoding) -> str:
    if how.media_type and is_json(how.media_type):
        # Header bytes have no agreed charset, and JSON can do without one.
        return slices.dumps(
            slices.loads(to_json(value)), partial(json.dumps, separators=(",", ":"))
        )
    return _joined(_as_document(value, how), how, bool(how.explode), verbatim)


def named_pairs(name: str, value: Any, how: Encoding, encode: Escape) -> Pairs:
    """The `name=value` pairs of a query, form or cookie value, both sides passed through `encode`."""
    if how.media_type is not None:
        value = _as_document(value, how)
    encode_value = escape_unreserved if how.allow_reserved and encode is escape else encode
    if not isinstance(value, CONTAINERS):
        return [] if value is None else [(encode(name), encode_value(text_of(value)))]
    explode = how.style in (None, "form", "cookie") if how.explode is None else how.explode
    if how.style in NESTING_STYLES:
        leaves = list(leaves_of(name, value, how.style))
    elif not explode:
        return [(encode(name), _joined(value, how, False, encode_value))] if value else []
    elif isinstance(value, dict):
        leaves = [leaf for key, item in value.items() for leaf in _repeated(str(key), item)]
    else:
        leaves = list(_repeated(name, value))
    return [(encode(key), encode_value(text_of(leaf))) for key, leaf in leaves]


def is_nested(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(isinstance(item, dict | list | tuple) for item in value)
    return isinstance(value, dict)


def _repeated(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list | tuple) and not is_nested(value):
        yield from ((name, item) for item in value if item is not None)
    else:
        yield from leaves_of(name, value)


def leaves_of(name: str, value: Any, style: str | None = None) -> Iterator[tuple[str, Any]]:
    """The values inside a nested one, each named `a[0][b]`, or `a[0].b` in the dotted style."""
    if isinstance(value, dict):
        for key, item in value.items():
            inner = f"{name}.{key}" if style == "dotted" else f"{name}[{key}]"
            yield from leaves_of(inner, item, style)
    elif isinstance(value, list | tuple):
        # A name such as `tags[]` already says that it is a list.
        for index, item in enumerate(value):
            yield from leaves_of(f"{name.removesuffix('[]')}[{index}]", item, style)
    elif value is not None:
        yield name, value
