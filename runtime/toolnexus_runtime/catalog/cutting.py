"""Cut a long result so that JSON stays JSON, and say what is left of it."""

import json
import re
from itertools import islice
from typing import Any

_MOST_LOSSES_NAMED = 5
_MOST_KEYS_NAMED = 40
# Below this, an object keeps fewer members instead of a useless sliver of each.
_SMALLEST_SHARE = 400
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class _Number(str):
    """A decimal as it was written, since a float would round it."""


def cut(text: str, limit: int) -> tuple[str, str]:
    """At most `limit` characters of `text`, and what they show ("" if only whitespace went)."""
    losses: list[str] = []
    try:
        kept = _written(_shrunk(json.loads(text, parse_float=_Number), limit, "", losses))
        if len(kept) <= limit:
            more = len(losses) - _MOST_LOSSES_NAMED
            named = losses[:_MOST_LOSSES_NAMED] + [f"parts of {more:,} more values"] * (more > 0)
            return kept, "; ".join(named)
    except (ValueError, RecursionError):
        pass
    lines = text[:limit].rpartition("\n")[0]
    kept = lines if len(lines) > limit // 2 else text[:limit]
    return kept, f"the first {len(kept):,} characters"


def sketch(text: str) -> str:
    """The outer shape of a JSON text in a few words, enough to write a `select` for it."""
    value = json.loads(text)
    prefix = ""
    if isinstance(value, list):
        prefix = f"a list of {len(value):,} items"
        if not value or not isinstance(value[0], dict):
            return prefix
        prefix, value = f"{prefix}, the first ", value[0]
    if not isinstance(value, dict):
        return "a single value"
    keys = ", ".join(map(_step, islice(value, _MOST_KEYS_NAMED)))
    return f"{prefix}an object with the keys {keys or '(none)'}"


def encodable(json_text: str) -> str:
    """JSON can spell half a surrogate pair and UTF-8 cannot, so such a half stays an escape."""
    if json_text.isascii():
        return json_text
    return json_text.encode(errors="backslashreplace").decode()


def _size(value: Any) -> int:
    return len(value) if isinstance(value, _Number) else len(encodable(_encode(value)))


def _written(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_written(k)}:{_written(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_written, value)) + "]"
    return value if isinstance(value, _Number) else encodable(_encode(value))


def _shrunk(value: Any, room: int, path: str, losses: list[str]) -> Any:
    if isinstance(value, list):
        return _leading_items(value, room, path, losses)
    if isinstance(value, dict):
        return _fair_shares(value, room, path, losses)
    if type(value) is not str or _size(value) <= room:
        return value
    kept = value[:room]
    while kept and (excess := _size(kept + "…") - room) > 0:
        # No character takes more than six to write.
        kept = kept[: -max(1, excess // 6)]
    losses.append(f"the first {len(kept):,} of {len(value):,} characters{_at(path)}")
    return kept + "…"


def _leading_items(items: list[Any], room: int, path: str, losses: list[str]) -> list[Any]:
    """Whole items, so that the reader knows where to go on. Only a lone item is itself cut."""
    kept, left = [], room - len("[")
    for item in items:
        left -= _size(item) + len(",")
        if left < 0:
            break
        kept.append(item)
    shown = len(kept) or int(bool(items) and room > _SMALLEST_SHARE // 10)
    if shown < len(items):
        losses.append(f"the first {shown:,} of {len(items):,} items{_at(path)}")
    return kept or [_shrunk(item, room - len("[]"), f"{path}[0]", losses) for item in items[:shown]]


def _fair_shares(
    members: dict[str, Any], room: int, path: str, losses: list[str]
) -> dict[str, Any]:
    """Small members, such as totals and cursors, stay whole. Large ones share what is left."""
    sizes: dict[str, int] = {}
    room -= len("{")
    promised = 0
    for key, value in members.items():
        label, size = _size(key) + len(":,"), _size(value)
        share = min(size, _SMALLEST_SHARE)
        if promised + label + share > room:
            break
        room -= label
        promised += share
        sizes[key] = size
    if len(sizes) < len(members):
        losses.append(f"the first {len(sizes):,} of {len(members):,} keys{_at(path)}")
    kept = {key: members[key] for key in sizes}
    for done, key in enumerate(sorted(sizes, key=sizes.__getitem__)):
        share = room // (len(sizes) - done)
        if sizes[key] > share:
            kept[key] = _shrunk(kept[key], share, f"{path}.{_step(key)}", losses)
            sizes[key] = _size(kept[key])
        room -= sizes[key]
    return kept


def _step(key: str) -> str:
    key = key[:80]
    return key if _IDENTIFIER.fullmatch(key) else json.dumps(key)


def _at(path: str) -> str:
    return f" of `{path.removeprefix('.')}`" if path else ""
