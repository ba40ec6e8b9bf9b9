"""Which of a reply's headers a model is shown. Never a cookie or a credential."""

import re
from collections.abc import Mapping
from functools import lru_cache

from ..tools.redaction import SECRET_NAME
from .template import Operation

# What a model needs in order to fetch the next page, find or update what it made, or wait.
_USEFUL = re.compile(
    r"link|etag|(content-|operation-)?location|azure-asyncoperation|content-range|retry-after"
    r"|.*rate-?limit.*|.*pagination.*|.*(next|continuation).*|.*-cursor"
    r"|(x-)?(wp-)?(total.*|page|per-?page|page-?count|prev-page|has-?more)"
)
_TRANSPORT = re.compile(r"connection|keep-alive|transfer-encoding|trailer|upgrade|proxy-.*")
_CREDENTIAL = re.compile(r"authenticat|[cx]srf|bearer|api.?key|(^|[-_])(otp|sid|ticket)($|[-_])")
# A token or a key that only marks a position or counts words.
_NO_SECRET = re.compile(
    r"(next|prev|previous|page|paging|pagination|continuation|cursor|sync|delta|lock|rate-?limit)"
    r"[-_]?(results?|partition|row|start|remaining|reset|limit)?[-_]?(token|key)|(?<=[-_])tokens"
)
_CREDENTIAL_VALUE = re.compile(r"(?i:bearer|basic) \S+$|eyJ[\w-]+\.eyJ")
# A link or a cursor that is cut would look whole, so what does not fit is left out.
_MOST_CHARACTERS = 65_536


def shown_headers(
    headers: Mapping[str, str], status: int, tool: Operation
) -> tuple[dict[str, str], list[str]]:
    """The headers to show, by lower-case name, and the names of those that were too long."""
    shows_all = tool.declaration.method in ("HEAD", "OPTIONS")
    asked_for = tool.reply_headers | {"allow"} if status == 405 else tool.reply_headers
    if not (shows_all or asked_for or any(map(is_useful, headers))):
        return {}, []
    shown: dict[str, str] = {}
    too_long: list[str] = []
    room = _MOST_CHARACTERS
    for spelling, value in headers.items():
        name, is_wanted = spelling.lower(), is_useful(spelling)
        if not (is_wanted or shows_all or name in asked_for) or is_withheld(name):
            continue
        # A reply may bring a new credential under the name that requests carry theirs.
        is_credential = name in tool.declaration.credential_headers
        if is_credential or (not is_wanted and _CREDENTIAL_VALUE.match(value)):
            continue
        if len(value) > room:
            too_long.append(name)
            continue
        room -= len(name) + len(value)
        value = value.encode(errors="replace").decode()
        shown[name] = f"{shown[name]}, {value}" if name in shown else value
    return shown, too_long


@lru_cache(maxsize=1024)
def is_useful(name: str) -> bool:
    return bool(_USEFUL.fullmatch(name.lower()))


@lru_cache(maxsize=1024)
def is_withheld(name: str) -> bool:
    rest = _NO_SECRET.sub("", name)
    return bool(SECRET_NAME.search(rest) or _CREDENTIAL.search(rest) or _TRANSPORT.fullmatch(name))
