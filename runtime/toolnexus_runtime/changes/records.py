"""Find a record in a reply, name it, and tell it from another."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from ..capacity import slices
from ..text import clipped
from ..tools.result import ToolResult, split_status
from .diff import letters

_NAMES = (
    *("title", "displayname", "fullname", "name", "friendlyname", "subject", "summary", "label"),
    *("username", "login", "email", "slug", "filename", "path", "description"),
)
_IDS = ("id", "uid", "uuid", "guid", "sid", "gid")
_BIRTHS = ("createdat", "created", "creationtimestamp", "datecreated", "createtime")
_PARTS = ("metadata", "attributes", "fields", "properties")
_LONGEST_TITLE = 120


def parsed(result: ToolResult) -> Any:
    """A reply's JSON, or None if it has none."""
    return slices.loads_or(split_status(result.output)[1])


def unwrapped(value: Any, place: str) -> Any:
    for name in filter(None, place.split(".")):
        value = value.get(name) if isinstance(value, dict) else None
    return value


def wrapped(value: Any, place: str) -> Any:
    for name in filter(None, reversed(place.split("."))):
        value = {name: value}
    return value


def title_of(record: Any) -> str | None:
    """What a person would call the record: its title or name, or else its id."""
    facts = _facts(record)
    own = (name for name in facts if name.endswith("name"))
    name = next((name for name in (*_NAMES, *own, *_IDS) if name in facts), None)
    return name and clipped(" ".join(facts[name].split()), _LONGEST_TITLE)


def identity_of(record: Any) -> dict[str, str]:
    """The values that stay as long as it is the same record: its ids and when it was made."""
    return {name: value for name, value in _facts(record).items() if name in (*_IDS, *_BIRTHS)}


def created_at(record: Any) -> datetime | None:
    """When the record says that it was made, if it gives that with a time zone."""
    facts = _facts(record)
    for name in facts.keys() & _BIRTHS:
        with suppress(ValueError):
            if (made := datetime.fromisoformat(facts[name])).tzinfo:
                return made
    return None


def is_another(record: Any, other: Any) -> bool:
    one, two = identity_of(record), identity_of(other)
    return any(one[name] != two[name] for name in one.keys() & two.keys())


def _facts(record: Any) -> dict[str, str]:
    """The texts and integers of a record, and of the parts in which APIs keep its name."""
    if not isinstance(record, dict):
        return {}
    parts = [record[name] for name in _PARTS if isinstance(record.get(name), dict)]
    facts: dict[str, str] = {}
    for part in (record, *parts):
        own = {letters(k): str(v) for k, v in part.items() if type(v) in (str, int) and v != ""}
        # Beside a record's own id, one in its metadata is a user's note.
        if facts.keys() & _IDS:
            own = {name: value for name, value in own.items() if name not in (*_IDS, *_BIRTHS)}
        facts = own | facts
    return facts
