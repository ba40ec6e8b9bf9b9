"""Cut a long result so that JSON stays JSON, and say what is left of it.

Values stay the text that the API wrote, so no number is rounded, and only what is cut is parsed.

msgspec makes that possible, since it splits JSON without parsing the parts.
"""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import msgspec

from ..capacity import slices
from ..schemas.pacing import pause
from ..text import readable_json, well_formed
from ..tools.select import outline, path_step

_MOST_LOSSES_NAMED = 5
# Below this, an object keeps fewer members instead of a useless sliver of each.
_SMALLEST_SHARE = 400
# The decoder splits about so many members before other threads miss their turn.
_MOST_AT_ONCE = 700_000
_first_value = json.JSONDecoder().raw_decode
_NO_ITEMS = msgspec.Raw(b"[]")
_BLANKS = re.compile(r"\s*")
_encode = msgspec.json.Encoder().encode
_items_of = msgspec.json.Decoder(list[msgspec.Raw]).decode
_members_of = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


@dataclass(slots=True)
class _Notes:
    """What was lost, and what has been split already, so that nothing is split twice."""

    losses: list[str] = field(default_factory=list)
    members: dict[str, dict[str, str]] = field(default_factory=dict)
    last_list: tuple[str, list[msgspec.Raw]] = field(default_factory=lambda: ("", []))


def cut(text: str, limit: int) -> tuple[str, str, str | None]:
    """At most `limit` characters of `text`, what they show, and their outline if they are JSON.

    What they show is "" if only whitespace went.
    """
    notes = _Notes()
    kept, losses = _cut(text, limit, notes)
    try:
        return kept, losses, losses and outline(_sample(kept, "", 2, notes)) or None
    except (ValueError, RecursionError):
        return kept, losses, None


def _cut(text: str, limit: int, notes: _Notes) -> tuple[str, str]:
    losses = notes.losses
    pause()
    try:
        value = well_formed(text).strip()
        if "\n" in value:
            value = msgspec.json.format(value, indent=-1)
        kept = _shrunk(value, limit, "", notes)
        if len(kept) <= limit:
            more = len(losses) - _MOST_LOSSES_NAMED
            named = losses[:_MOST_LOSSES_NAMED] + [f"parts of {more:,} more values"] * (more > 0)
            return kept, "; ".join(named)
    except (msgspec.DecodeError, ValueError, RecursionError):
        pass
    notes.members.clear()
    lines = text[:limit].rpartition("\n")[0]
    kept = lines if len(lines) > limit // 2 else text[:limit]
    return kept, f"the first {len(kept):,} characters"


def _batches(value: str) -> Iterable[str]:
    """A list or an object as one or several, each of which is quickly split into its members."""
    is_long = len(value) > 2 * _MOST_AT_ONCE and value.count(",") > _MOST_AT_ONCE
    pause()
    return slices.runs(value) if is_long else [value]


def _shrunk(value: str, room: int, path: str, notes: _Notes) -> str:
    pause()
    shrink = {"[": _leading_items, "{": _fair_shares, '"': _leading_characters}.get(value[:1])
    return shrink(value, room, path, notes) if shrink and len(value) > room else value


def _leading_characters(value: str, room: int, path: str, notes: _Notes) -> str:
    text = slices.loads(value)
    if len(text) <= room and len(unescaped := readable_json(text)) <= room:
        return unescaped
    kept = text[:room]
    while kept and (excess := len(readable_json(kept + "…")) - room) > 0:
        # No character takes more than six to write.
        kept = kept[: -max(1, excess // 6)]
    notes.losses.append(f"the first {len(kept):,} of {len(text):,} characters{_at(path)}")
    return readable_json(kept + "…")


def _leading_items(value: str, room: int, path: str, notes: _Notes) -> str:
    """Shorten a list to its first items.

    Whole items, so that the reader knows where to go on. Only a lone item is itself cut.
    """
    items: list[msgspec.Raw] = []
    total = 0
    known, split = notes.last_list
    for batch in [split] if value is known else map(_items_of, _batches(value)):
        pause()
        total += len(batch)
        # No more than these can fit.
        items += batch[: max(1, room) - len(items)]
    count, kept = _fitting(items, room, len(items) * room // len(value), value.isascii())
    shown = count or int(bool(items) and room > _SMALLEST_SHARE // 10)
    if shown < total:
        notes.losses.append(f"the first {shown:,} of {total:,} items{_at(path)}")
    if shown > count:
        return f"[{_shrunk(str(items[0], 'utf-8'), room - len('[]'), f'{path}[0]', notes)}]"
    return kept


def _fitting(items: list[msgspec.Raw], room: int, guess: int, is_ascii: bool) -> tuple[int, str]:
    """How many leading items fit, and their list. Only those beside the guess are measured."""

    def size(index: int) -> int:
        return len(items[index] if is_ascii else str(items[index], "utf-8")) + len(",")

    count, text = guess, _encode(items[:guess]).decode()
    # An empty list has no comma yet, so it lacks the one that `size` counts for each item.
    length = len(text) - (not count)
    while count and length > room:
        count -= 1
        length -= size(count)
    while count < len(items) and length + size(count) <= room:
        length += size(count)
        count += 1
    if count <= guess:
        return count, f"{text[: length - 1]}]" if count else "[]"
    return count, f"{text[:-1]}{',' * bool(guess)}{_encode(items[guess:count]).decode()[1:]}"


def _members(value: str) -> dict[str, msgspec.Raw]:
    members: dict[str, msgspec.Raw] = {}
    for batch in _batches(value):
        members.update(_members_of(batch))
    return members


def _around_a_list(value: str, notes: _Notes) -> dict[str, msgspec.Raw | str] | None:
    """The members of an object that wraps one list, as most pages do, from a single pass over it."""
    start, end = value.find("["), value.rfind("]") + 1
    if not 0 < start < end or len(value) > _MOST_AT_ONCE:
        return None
    with suppress(msgspec.DecodeError):
        members = _members_of(f"{value[:start]}[]{value[end:]}")
        for key, raw in members.items():
            if raw == _NO_ITEMS:
                whole = value[start:end]
                notes.last_list = whole, _items_of(whole)
                return {**members, key: whole}
    return None


def _fair_shares(value: str, room: int, path: str, notes: _Notes) -> str:
    """Shorten an object.

    Small members, such as totals and cursors, stay whole. Large ones share what is left.
    """
    members = _around_a_list(value, notes) or _members(value)
    kept: dict[str, str] = {}
    room -= len("{")
    promised = 0
    for key, raw in members.items():
        pause()
        label = len(readable_json(key)) + len(":,")
        member = raw if isinstance(raw, str) else str(raw, "utf-8")
        share = min(len(member), _SMALLEST_SHARE)
        if promised + label + share > room:
            break
        room -= label
        promised += share
        kept[key] = member
    if len(kept) < len(members):
        notes.losses.append(f"the first {len(kept):,} of {len(members):,} keys{_at(path)}")
    for done, key in enumerate(sorted(kept, key=lambda key: len(kept[key]))):
        kept[key] = _shrunk(
            kept[key], room // (len(kept) - done), f"{path}.{path_step(key)}", notes
        )
        room -= len(kept[key])
    notes.members[path] = kept
    # One join, since each step of another way would copy the whole.
    pieces = [
        piece for key, member in kept.items() for piece in (",", readable_json(key), ":", member)
    ]
    return "".join(["{", *pieces[1:], "}"])


def _at(path: str) -> str:
    return f" of `{path.removeprefix('.')}`" if path else ""


def _sample(value: str, path: str, levels_left: int, notes: _Notes) -> Any:
    if value.startswith("["):
        start = _BLANKS.match(value, 1).end()  # type: ignore[union-attr]
        return [] if value[start : start + 1] == "]" else [_first_value(value, start)[0]]
    if value.startswith("{") and levels_left:
        members = notes.members.get(path)
        members = members or {key: str(raw, "utf-8") for key, raw in _members_of(value).items()}
        return {
            key: _sample(member, f"{path}.{path_step(key)}", levels_left - 1, notes)
            for key, member in members.items()
        }
    return json.loads(value)


def skipped(text: str, offset: int) -> str:
    """`text` without its first `offset` items or keys if it is JSON that has them, else characters."""
    with suppress(msgspec.DecodeError, ValueError, RecursionError):
        value = well_formed(text).strip()
        if value.startswith(("[", "{")):
            is_list, parts = value[0] == "[", []
            to_skip = offset
            for batch in _batches(value):
                members = _items_of(batch) if is_list else _members_of(batch)
                if rest := _after(members, to_skip):
                    parts.append(msgspec.json.encode(rest)[1:-1].decode())
                to_skip = max(0, to_skip - len(members))
            return f"{value[0]}{','.join(parts)}{value[-1]}"
    return text[offset:]


def _after(members: list[Any] | dict[str, Any], count: int) -> list[Any] | dict[str, Any]:
    return (
        members[count:] if isinstance(members, list) else dict(islice(members.items(), count, None))
    )
