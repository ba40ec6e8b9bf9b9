"""Tell what an operation does to the API's state, and whether a person must approve it."""

import re
from dataclasses import replace

from toolnexus_runtime import Effects
from toolnexus_runtime.http.template import PLACEHOLDER

from ..model import Operation
from ..options import Confirm
from .words import words_of

EFFECTS = {
    "read": Effects(read_only=True, idempotent=True),
    "write": Effects(),
    "idempotent": Effects(idempotent=True),
    "destructive": Effects(destructive=True),
}
# Also inside run-together words (`bulkdelete`), but neither `undelete` nor `deleted`.
_DELETING = re.compile(r"(?<!un)((delete|remove|purge|prune|revoke)(?![dr]$)|destroy(?!ed))")


def sounds_destructive(operation: Operation) -> bool:
    return any(map(_DELETING.search, words_of(operation.operation_id) + _last_segment(operation)))


def reads_but_sounds_destructive(operation: Operation) -> bool:
    """A GET whose very verb is a deleting one. A few APIs do delete that way."""
    verbs = words_of(operation.operation_id)[:1] + _last_segment(operation)[-1:]
    return operation.method == "GET" and any(map(_DELETING.fullmatch, verbs))


def effects_of(operation: Operation) -> Effects:
    effects = Effects.of_method(operation.method)
    if not effects.read_only and sounds_destructive(operation):
        return replace(effects, destructive=True)
    return effects


def needs_approval(operation: Operation, effects: Effects, policy: Confirm) -> bool:
    """Calling a deletion a mere write does not lift its approval. Only `confirm = false` does."""
    if policy == "none":
        return False
    if operation.method == "DELETE" or effects.destructive:
        return True
    return not effects.read_only and (policy == "writes" or sounds_destructive(operation))


def _last_segment(operation: Operation) -> list[str]:
    segments = PLACEHOLDER.sub("", operation.path).split("/")
    return next((words for segment in reversed(segments) if (words := words_of(segment))), [])
