"""Find the handles in a call's arguments, and put back what they stand for."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import msgspec

from ..errors import ArgumentError
from ..handle_ids import FILE_CONTENT, PREFIX, SECRET_HANDLE, SECRET_PREFIX
from ..tools.fields import Path
from ..tools.redaction import MASK
from .names import Hint, hint_of
from .places import VALUE_KEYS, Place, Surroundings, pair_name, texts_around

_MASK_IN_TEXT = re.compile(
    r"""(?:([\w-]{2,40})["']?\s?[:=]\s?["']?|(?i:bearer|basic) )\*{3}(?![*\w])|:\*{3}@"""
)
_MARKS = PREFIX.encode(), MASK.encode()
_encode = msgspec.json.Encoder().encode


class Use(NamedTuple):
    """A secret's handle or a file's id in the arguments, and where it would be sent."""

    handle: str
    place: Place


def may_hold_handles(arguments: object) -> bool:
    """A quick test that most calls fail. It is true of a mask as well."""
    try:
        written = _encode(arguments)
    except (TypeError, ValueError, RecursionError, OverflowError):
        return True
    return any(map(written.count, _MARKS))


def uses_in(
    arguments: Mapping[str, Any], place: Place, writes: bool
) -> tuple[list[Use], list[Use]]:
    """The secrets and the files that the arguments name.

    Raises `ArgumentError` for a broken handle or a mask, which would be sent as text.
    """
    uses, files, surroundings = [], [], Surroundings()
    for text, path, parents in _strings(dict(arguments), (), ()):
        if file := FILE_CONTENT.fullmatch(text):
            files.append(Use(file[1], place._replace(field=path)))
        elif writes and MASK in text and _has_mask(text):
            raise ArgumentError(
                f"Invalid arguments: '{'.'.join(path)}' holds the mask {MASK}, which would replace "
                "the real value. Read the value again and pass its handle, or leave it out."
            )
        elif SECRET_PREFIX in text:
            pieces = SECRET_HANDLE.split(text)
            if not parents or any(SECRET_PREFIX in piece for piece in pieces):
                raise ArgumentError(
                    f"Invalid arguments: '{'.'.join(path)}' holds part of a secret's handle, or "
                    "has one as a key. Pass a handle whole, as a value."
                )
            here = place._replace(field=path, addresses=sorted(surroundings.of(parents)[0]))
            handles = SECRET_HANDLE.findall(text)
            for handle, around in zip(handles, texts_around(pieces), strict=True):
                uses.append(Use(handle, here._replace(text=around)))
    return uses, files


def restored(text: str, values: Mapping[str, Any]) -> Any:
    """The text with each handle's value. A handle by itself may stand for a number."""
    if text in values:
        return values[text]
    return SECRET_HANDLE.sub(lambda found: str(values[found[0]]), text)


def with_texts(value: Any, change: Callable[[str], Any]) -> Any:
    """A copy of JSON data in which each string has been changed."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, Mapping):
        return {key: with_texts(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [with_texts(item, change) for item in value]
    return value


def _has_mask(text: str) -> bool:
    return text == MASK or any(
        not found[1] or hint_of(found[1]) > Hint.NONE for found in _MASK_IN_TEXT.finditer(text)
    )


def _strings(
    value: Any, path: Path, parents: tuple[Any, ...]
) -> Iterator[tuple[str, Path, tuple[Any, ...]]]:
    """Each string with its path and the objects around it. A key comes with no objects."""
    if isinstance(value, str):
        yield value, path, parents
    elif isinstance(value, dict):
        pair, inside = pair_name(value), (*parents, value)
        for key, item in value.items():
            if SECRET_PREFIX in str(key):
                yield key, path, ()
            name = pair if pair and key in VALUE_KEYS else str(key)
            yield from _strings(item, (*path, name), inside)
    elif isinstance(value, list | tuple):
        inside = (*parents, list(value))
        for item in value:
            yield from _strings(item, path, inside)
