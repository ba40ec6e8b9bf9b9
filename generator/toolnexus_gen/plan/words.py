"""Split identifiers and titles into words."""

import hashlib
import re
import unicodedata

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+\d*|\d+[a-z]*")


def words_of(text: str) -> list[str]:
    """Lower-case ASCII words: `listHTTPRoutes/v2` is list, http, routes, v2."""
    return [word.lower() for word in _WORD.findall(unaccented(text))]


def unaccented(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


def snake_case(text: str) -> str:
    return "_".join(words_of(text))


def short_hash(text: str, length: int = 6) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:length]


def distinct_names(wanted: dict[str, str]) -> dict[str, str]:
    """Give each key the name it wants. In a clash the plainest key wins and the rest get a hash."""
    names: dict[str, str] = {}
    taken = set()
    for key in sorted(wanted, key=lambda key: (len(key), key)):
        name = wanted[key]
        if name.lower() in taken:
            suffix = short_hash(key)
            name = f"{name}_{suffix.upper() if name.isupper() else suffix}"
        taken.add(name.lower())
        names[key] = name
    return names
