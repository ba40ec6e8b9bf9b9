"""Tell a POST that only searches. A wrong yes would call a write a read, so doubt means no."""

import re

from ..shapes import Shape
from ..words import letters_of, singular, words_of
from .vocabulary import LOOKING, SEARCHING, VERBS
from .wording import Wording

# Text in one of these languages can write, whatever the operation is called.
_LANGUAGE = re.compile(
    r"(?i)\b(\w{0,12}sql|graphql|cypher|gremlin|sparql|partiql|[ac]ql)\b(?!-like)"
)
_QUERY = re.compile(r"q|query(string|text)?")
_CODE = re.compile(r".*(sql|statements?|script|mutations?|commands?)|updates?|actions?|pipeline")
_SIDE_EFFECT = re.compile(
    r"(?i)\b(and|or|then|also|will) (mark|delete|remove|create|update|save|lock|claim|consume"
    r"|acknowledge|assign|replace|reserve|lease|dequeue)s?\b|\bmark(ed)?[ _-]?(as|read|all)"
)
_HARMLESS = LOOKING - {"export", "test", "verify"}


def is_search(wording: Wording, arguments: dict[str, Shape]) -> bool:
    operation = wording.operation
    if operation.method != "POST" or operation.reply.status in ("201", "202", "204"):
        return False
    verbs = {verb for phrase in wording.phrases for verb in phrase.verbs} - {"post"}
    if not verbs & SEARCHING or verbs - _HARMLESS:
        return False
    # Under a summary that searches, "create a search for..." is only a figure of speech.
    described = wording.description
    if set(described.verbs) - _HARMLESS - {"perform"} and described.thing[-1:] != ["search"]:
        return False
    # In `getOrCreate` and `grab_and_list` the other verb is the one that matters.
    for text in (operation.operation_id, operation.summary, operation.path):
        words = [singular(word) for word in words_of(text)]
        for before, link, after in zip(words, words[1:], words[2:], strict=False):
            if link in ("and", "or") and after in VERBS and {before, after} - _HARMLESS:
                return False
    prose = [operation.path, operation.summary, operation.description]
    fields = arguments | (arguments["body"].fields if "body" in arguments else {})
    if any(map(_SIDE_EFFECT.search, prose)) or any(map(_CODE.fullmatch, map(letters_of, fields))):
        return False
    queries = [
        shape.description
        for name, shape in fields.items()
        if _QUERY.fullmatch(letters_of(name)) and (not shape.kinds or "string" in shape.kinds)
    ]
    is_open_ended = verbs & SEARCHING == {"query"} or any(map(_LANGUAGE.search, prose + queries))
    return not (queries and is_open_ended)
