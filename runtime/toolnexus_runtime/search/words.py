"""Split prose and identifiers into words, and reduce a word's forms to one term."""

import re
import unicodedata
from functools import lru_cache

import snowballstemmer  # type: ignore[import-untyped]

from .english import ACTIONS, FILLERS, FULL_FORMS, PLAIN_ACTIONS, SEARCHING, SELF

SELF_TERM = "<self>"

_LONGEST_WORD = 40
_CAMEL_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
# Scripts that are written without spaces are read as overlapping pairs of characters.
_WORD = re.compile(rf"(?=([{_UNSPACED}]{{2}}))|([^\W_{_UNSPACED}]+)")
_ASCII_WORD = re.compile(r"[a-z0-9]+")
_THE_CALLER = re.compile(
    r"\b(the )?(current|authenticated|logged[ -]in) user('?s)?\b|\bwho am i\b", re.IGNORECASE
)
_VERB_AS_NOUN = re.compile(
    r"\b(an?|the|my|this|new) (post|list|view|set|change|return|update|edit)\b(?! of)",
    re.IGNORECASE,
)
# Everyday phrases, and the one verb that each stands for.
_PHRASES = {
    re.compile(phrase, re.IGNORECASE): verb
    for phrase, verb in {
        r"\bget(?:ting)? rid of\b()": "remove",
        r"\btake( [^,.;]{1,60}?) (?:off|out of)\b": "remove",
        r"\bgive(?! (?:me|us)\b)()\b": "add",
        r"\bhow many\b()": "count",
    }.items()
}
_ACCENT = re.compile("[\u0300-\u036f]")


def words(text: str) -> list[str]:
    if not text.islower():
        text = _CAMEL_HUMP.sub(" ", text)
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    bare = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    return [pair or word for pair, word in _WORD.findall(bare.casefold())]


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    # A stemmer keeps state while it works, so threads cannot share one.
    stemmer = snowballstemmer.stemmer("english")
    return str(stemmer.stemWord(FULL_FORMS.get(word, word)[:_LONGEST_WORD]))


def term(word: str) -> str | None:
    """What `word` is indexed as, or None if it says nothing of a tool's subject."""
    if word in SELF:
        return SELF_TERM
    return None if word in FILLERS or word in PLAIN_ACTIONS else stem(word)


@lru_cache(maxsize=1 << 15)
def terms(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(term, words(text))))


def base_verb(word: str) -> str:
    """Gives "update" for "updates" and "updating". A word that is no known verb stays as it is."""
    if word in SEARCHING:
        return "search"
    root = word.removesuffix("ing")
    forms = (word, word.removesuffix("s"), word.removesuffix("es"), root, f"{root}e")
    return next((form for form in forms if form in ACTIONS), word)


def unambiguous(text: str) -> str:
    """One phrase for the caller, and a plural for a noun that looks like a verb ("a post")."""
    return _VERB_AS_NOUN.sub(r"\g<0>s", _THE_CALLER.sub("my user", text))


def in_plain_verbs(text: str) -> str:
    for phrase, verb in _PHRASES.items():
        text = phrase.sub(rf"{verb}\1", text)
    return text


def is_plural(word: str) -> bool:
    word = FULL_FORMS.get(word, word)
    return word.endswith("s") and not word.endswith(("ss", "us", "is")) and word not in FILLERS
