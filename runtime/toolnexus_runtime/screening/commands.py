"""Find passwords that only their place tells: after a short flag, or in a file of settings."""

import re
from collections.abc import Iterator

from ..schemas.pacing import pause
from .names import is_placeholder

_WORD = r"""(?:"([^"\n]+)|'([^'\n]+)|([^\s"']+))"""
_USER_AND_PASSWORD = (
    r"""(?:"[^"\n:]{0,200}:([^"\n]+)|'[^'\n:]{0,200}:([^'\n]+)|[^\s:"']{0,200}:([^\s"']+))"""
)
_SETTINGS = ("requirepass", "masterauth", "rootpw", "bindpw")


def _flag(program: str, flag: str) -> str:
    """Match a flag of this command. It stops at the program's next use, so the cost is linear."""
    in_command = r"[^\n|;&]|(?<=\\)\n|(?<!\s)&(?!&)"
    return rf"{program}(?:(?!{program})(?:{in_command})){{0,400}}?(?<=\s){flag}"


# Each begins with a literal, which Python's engine looks for quickly.
_PATTERNS = (
    _flag("curl ", r"(?:-[a-zA-Z]{0,6}[uU]|--(?:proxy-)?user)[ =]?") + _USER_AND_PASSWORD,
    _flag("m(?:ysql[a-z]{0,8}|ariadb) (?=-)", "-p") + _WORD,
    *(_flag(f"{program} login ", "-p ") + _WORD for program in ("docker", "podman", "az")),
    _flag("redis-cli ", "-a ") + _WORD,
    f"sshpass -p ?{_WORD}",
    rf"machine\s+\S{{1,253}}\s+login\s+\S{{1,200}}\s+password\s+{_WORD}",
    *(rf"{name}(?<![^\n]{name})[ \t]+{_WORD}" for name in _SETTINGS),
)

# For the quick test: a text with such a password matches one of these, also when it is in JSON.
HINTS = (
    "curl |redis-cli |(?:mysql|mariadb|sshpass)[a-z]* -",
    r'login[^"](?s:.*)(?:password|-p )',
    *_SETTINGS,
)


def passwords_in(text: str) -> Iterator[tuple[int, int]]:
    for pattern in _PATTERNS:
        for found in re.finditer(pattern, text):
            pause()
            if found.lastindex and not is_placeholder(found[found.lastindex]):
                yield found.span(found.lastindex)
