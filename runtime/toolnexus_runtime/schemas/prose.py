"""Turn a document's Markdown and HTML into short plain text."""

import html
import re
from functools import lru_cache

LONGEST_DESCRIPTION = 1024

_MAY_NEED_CLEANING = re.compile(r"[<&*\x00-\x1f\x7f]|\][(\[]|  |__|^[ #>]| $")
_CODE = re.compile(r"(```.*?```|`[^`\n]+`)", re.DOTALL)
# Code is held back while markup goes, because a link's text may be code and code may look like HTML.
_HELD = re.compile("\0([0-9]+)\0")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
_ATTRIBUTES = r"(?:\s+[\w:-]+\s*=[^<>]*)?\s*/?>"
_BLOCKS = "p|br|hr|div|ul|ol|dl|dt|dd|h[1-6]|table|tr|pre|blockquote|details|summary|note|important"
_INLINE = "a|b|i|u|em|strong|span|code|tt|sup|sub|small|img|font|thead|tbody|fullname"
# Each rule runs only on text that holds its first member. Only known tags go: `<id>` is prose.
_RULES = [
    (needle, re.compile(pattern, re.IGNORECASE | re.MULTILINE), replacement)
    for needle, pattern, replacement in [
        ("<", r"<!--[^<>]*-->|<(script|style)\b[^<>]*>[^<]*</\1>", ""),
        ("<", rf"<li{_ATTRIBUTES}(?:\s*<p>)?", "\n- "),
        ("<", rf"</li>|</?(?:{_BLOCKS}){_ATTRIBUTES}", "\n"),
        ("<", rf"</?t[dh]{_ATTRIBUTES}", " "),
        ("<", rf"</?(?:{_INLINE}){_ATTRIBUTES}", ""),
        ("![", r"!\[[^\[\]]*\]\([^()]*\)", ""),
        ("](", r"\[((?:[^\[\]]|\[[^\[\]]*\])*)\]\((?:[^()\n]|\([^()\n]*\))*\)", r"\1"),
        ("]:", r"^\[[^\[\]\n]+\]: *https?://\S+$", ""),
        ("[!", r"\[!(?:note|tip|important|warning|caution)\]", ""),
        ("**", r"(?<![\w*/])\*\*(?=[^\s*/])([^*\n]+)(?<=\S)\*\*", r"\1"),
        ("#", r"^ {0,3}#{1,6} +", ""),
        (">", r"^ {0,3}>(?: +|$)", ""),
        ("---", r"^[-|: ]{3,}$", ""),
    ]
]
_ENTITY = re.compile(r"&#?\w{1,8};")
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)[.!?](?=\s)|[。！？]|(?<![:,])(?=\n)")


@lru_cache(maxsize=1 << 15)
def plain(text: str) -> str:
    """`text` without markup. Code spans stay, since they mark literal values."""
    if not _MAY_NEED_CLEANING.search(text):
        return text
    pieces = _CODE.split(_CONTROL.sub("", text))
    code = pieces[1::2]
    pieces[1::2] = [f"\0{number}\0" for number in range(len(code))]
    text = "".join(pieces)
    for needle, pattern, replacement in _RULES:
        if needle in text:
            text = pattern.sub(replacement, text)
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    if code:
        text = _HELD.sub(lambda held: code[int(held[1])], text)
    return "\n".join(" ".join(words) for line in text.split("\n") if (words := line.split()))


def shortened(text: str, limit: int) -> str:
    """At most `limit` characters, ending at a sentence if there is one, or else at a word."""
    if len(text) <= limit:
        return text
    if limit < 2:
        return ""
    ends = [end.end() for end in _SENTENCE_END.finditer(text, 0, limit + 1) if end.end() <= limit]
    if ends and ends[-1] >= limit // 8:
        return text[: ends[-1]]
    words = text[:limit].rpartition(" ")[0]
    return (words if len(words) > limit // 2 else text[: limit - 1]) + "…"
