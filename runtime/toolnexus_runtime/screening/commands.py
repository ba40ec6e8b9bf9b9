"""Find passwords that only their place tells: after a short flag, or in a file of settings."""

import re
from bisect import bisect
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from ..schemas.pacing import pause
from .names import is_placeholder

_WORD = r"""(?:"([^"\n]+)|'([^'\n]+)|([^\s"']+))"""
_USER_AND_PASSWORD = (
    r"""(?:"[^"\n:]{0,200}:([^"\n]+)|'[^'\n:]{0,200}:([^'\n]+)|[^\s:"']{0,200}:([^\s"']+))"""
)
# The ports that tell a line of `.pgpass` from other fields with colons between them.
_POSTGRES_PORTS = r":(?:543[0-9]|6432|6543|25060|\*):"
_LOGIN_PROGRAMS = ("docker", "podman", "az", "oc", "registry")
_SHELL_SYNTAX = re.compile(r"""[\s"'|;&]""")
_SETTINGS = ("requirepass", "masterauth", "rootpw", "bindpw")


def _flag(program: str, flag: str) -> str:
    """Match a flag of this command. It stops at the program's next use, so the cost is linear."""
    in_command = r"[^\n|;&]|(?<=\\)\n|(?<!\s)&(?!&)"
    return rf"{program}(?:(?!{program})(?:{in_command})){{0,400}}?(?<=\s){flag}"


# Each begins with a literal, which Python's engine looks for quickly.
_PATTERNS = (
    _flag("curl ", r"(?:-[a-zA-Z]{0,6}[uU]|--(?:proxy-)?user)[ =]?") + _USER_AND_PASSWORD,
    _flag("m(?:ysql[a-z]{0,8}|ariadb) (?=-)", "-p") + _WORD,
    *(_flag(f"{program} login ", "-p ") + _WORD for program in _LOGIN_PROGRAMS),
    # In `docker run --name mongo -p 27017:27017`, the flag is Docker's.
    _flag("mongo[a-z]{0,7} (?=-|mongodb)", r"-p (?!(?:[\d.]+:)?\d+:\d+(?!\S))") + _WORD,
    _flag("ldap(?:search|add|modify|delete) ", "-w ") + _WORD,
    _flag("sqlcmd ", "-P ") + _WORD,
    _flag("redis-cli ", "-a ") + _WORD,
    f"sshpass -p ?{_WORD}",
    rf"machine\s+\S{{1,253}}\s+login\s+\S{{1,200}}\s+password\s+{_WORD}",
    *(rf"{name}(?<![^\n]{name})[ \t]+{_WORD}" for name in _SETTINGS),
    *(rf"{word} '(?![\s),;])([^'\n]+)'" for word in ("PASSWORD", "assword")),
    r"IDENTIFIED (?:WITH \w{1,40} )?BY (?![A-Z]+\b)" + _WORD,
    rf"{_POSTGRES_PORTS}(?<!arn:\*:)[\w*.-]{{1,63}}:[\w*.@-]{{1,63}}:((?:[^\s:\\]|\\.)+)(?!\S)",
)

# For the quick test: a text with such a password matches one of these, also when it is in JSON.
HINTS = (
    r'(?:curl|redis-cli|sqlcmd|ldap(?:search|add|modify|delete))[ "\\]',
    r'(?:mysql|mariadb|sshpass|mongo)[a-z]*(?: |\\*",[ \t\r\nnrt\\]*")(?:-|mongodb)',
    r'login(?:[^"]|",)(?s:.*)(?:password|-p[ "\\])',
    r"(?:PASSWORD|assword) (?:'|\\+u0027)|IDENTIFIED ",
    _POSTGRES_PORTS,
    *_SETTINGS,
)


def passwords_in(text: str) -> Iterator[tuple[int, int]]:
    for pattern in _PATTERNS:
        for found in re.finditer(pattern, text):
            pause()
            if found.lastindex and not is_placeholder(found[found.lastindex]):
                yield found.span(found.lastindex)


def passwords_among(words: list[Any]) -> dict[int, list[tuple[int, int]]]:
    """Like `passwords_in`, for a command as a list of its arguments, and by their positions."""
    found: dict[int, list[tuple[int, int]]] = {}
    is_command = all(isinstance(word, str) for word in words) and any(
        word.startswith("-") for word in words
    )
    if is_command:
        # What would end a word in a shell is part of it here.
        line = " ".join(_SHELL_SYNTAX.sub("_", word) for word in words)
        starts = list(accumulate((len(word) + 1 for word in words), initial=0))
        for start, end in passwords_in(line):
            at = bisect(starts, start) - 1
            found.setdefault(at, []).append((start - starts[at], end - starts[at]))
    return found
