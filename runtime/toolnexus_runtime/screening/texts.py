"""Find secrets inside a text: by their well-known shapes, in URLs, and after a label.

The quick test uses pydantic-core, whose Rust regular expressions look for dozens of literals in one
pass.
"""

import re
from collections.abc import Iterator

from pydantic_core import SchemaValidator, core_schema

from ..schemas.pacing import pause
from ..text import holds
from .commands import HINTS, passwords_in
from .names import FORMS, Hint, hint_of, is_placeholder, is_secret, looks_random

Span = tuple[int, int]

# Each is written so that Python's and Rust's engines read it alike.
_B64 = "[A-Za-z0-9_-]"
_SHAPES = (
    r"gh[pousr]_[A-Za-z0-9]{30,}",
    r"github_pat_[A-Za-z0-9_]{30,}",
    rf"gl(?:pat|rt|dt|ptt)-{_B64}{{20,}}",
    rf"gl(?:sa|c)_{_B64}{{30,}}=*",
    r"xox[abeprs]-[0-9][A-Za-z0-9-]{15,}",
    r"xapp-[0-9]-[A-Za-z0-9-]{20,}",
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
    r"whsec_[A-Za-z0-9+/]{20,}=*",
    rf"sk-(?:(?:proj|ant|svcacct|admin|or)-{_B64}{{30,}}|[A-Za-z0-9]{{32,}})",
    rf"AIza{_B64}{{35}}",
    rf"ya29\.{_B64}{{20,}}",
    rf"GOCSPX-{_B64}{{20,}}",
    rf"SG\.{_B64}{{16,}}\.{_B64}{{16,}}",
    r"npm_[A-Za-z0-9]{36}",
    rf"pypi-Ag{_B64}{{40,}}",
    r"hf_[A-Za-z0-9]{30,}",
    rf"hv[sb]\.{_B64}{{24,}}",
    r"do[opr]_v1_[a-f0-9]{64}",
    r"shp(?:at|ss|ca)_[a-fA-F0-9]{32}",
    rf"dckr_pat_{_B64}{{20,}}",
    r"lin_api_[A-Za-z0-9]{30,}",
    rf"ATATT{_B64}{{30,}}[=A-Z0-9]*",
    r"AGE-SECRET-KEY-1[A-Z0-9]{50,}",
    rf"eyJ{_B64}{{8,}}\.eyJ{_B64}{{4,}}\.{_B64}{{8,}}",
)
_SHAPE = re.compile(rf"(?:(?<![A-Za-z0-9])|(?<=%3[Dd])|(?<=%20))({'|'.join(_SHAPES)})")
_PRIVATE_KEY = re.compile(
    r"(-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
    r"(?:.{0,16000}?-----END [A-Z0-9 ]{0,40}-----|[\w\s+/=\\]*))",
    re.DOTALL,
)
# The same in base64, as a kubeconfig holds it.
_ENCODED_KEY = r"LS0tLS1CRUdJTiB(?:QUklW|SU0EgUFJJ|FQyBQUklW|PUEVOU1NI)[A-Za-z0-9+/=]+"
_WEBHOOK = re.compile(
    r"(?:hooks\.slack\.com/services/\w+/\w+/|discord(?:app)?\.com/api/webhooks/\d+/"
    r"|api\.telegram\.org/bot)([\w:-]{16,})"
)
_SURE = (_SHAPE, _PRIVATE_KEY, re.compile(f"({_ENCODED_KEY})"), _WEBHOOK)
_LOGIN = re.compile(r"""://([^\s/:@"'?#]{0,200})(?::([^\s/"'?#]{1,400}))?@(?=[\w\[])""")
_GO_LOGIN = re.compile(r"\b\w{1,64}:([^\s/]{1,200})@tcp\(")
_SCHEME = re.compile(r"\b(?:[Bb]earer|Basic) ([\w.~+/-]{8,}=*)")
_LABEL = re.compile(
    r"""(?<![\w.-])(?P<name>[\w.-]{2,80}+)(?:\\?["'])?[ \t]{0,8}(?P<sign>=>|[:=>,]| )[ \t]{0,8}"""
)
_VALUE = re.compile(r"""\\"([^"\\\n]*)|"((?:[^"\\\n]|\\.)*)|'([^'\n]*)|([^\s"'<>;,\\]+)""")
_IN_QUERY = re.compile(r"""()()()([^\s"'<>&#\\]+)""")
_TO_SEMICOLON = re.compile(r"""\{([^}\n]*)\}|"([^"\n]*)"|'([^'\n]*)'|([^;\r\n"]+)""")
_HEADER_VALUE = re.compile(r"""["']?(?:(?i:bearer|basic|token|bot|apikey) )?()()()([^\r\n"'\\]+)""")
_SIGNATURE = re.compile(r"(?i)(x-\w+-)?sig(nature)?|key|session(id)?")


def _matcher(*patterns: str) -> SchemaValidator:
    return SchemaValidator(core_schema.str_schema(pattern="|".join(patterns)))


def _cases(*words: str) -> str:
    return "|".join(f"{word}|{word.upper()}" for word in words)


# Rust's engine looks for a few dozen literals at once, at many times the speed of Python's. These
# only rule out: whatever `spans_in` or a field's name would find, one of them matches, which a
# test checks name by name. Another order of the stems can halve the speed, so measure a change.
_STEMS = "|".join(
    (
        _cases("auth", "earer", "ecret", "hrase", "jwt", "key", "nemonic", "oken", "ommunity"),
        _cases("ookie", "otp", "pass", "pin", "psk", "redential", "ubeconfig"),
        "Pass|Psk|Key|Jwt|Otp|Auth|Pin|lain[tT]ext|LAINTEXT",
        f"(?:{_cases('overy', 'ackup', 'cratch')})(?i-u:[_. -]?code)",
        f"(?:{_cases('yption')})(?i-u:[_. -]?salt)",
        f"(?:{_cases('mfa')}|Mfa)(?i-u:[_. -]?seed)",
    )
)
# Literals of two characters would slow the search for all the others, so they have their own.
_SHORT_STEMS = "pwd?|PWD?|Pwd?"
_ENDING = rf"(?i-u:(?:word|wd|phrase|code|orization|list|[_. -]?(?:seed|unlock))?s?(?:[0-9_. -]*(?:{'|'.join(sorted(FORMS))}))*)[0-9_]*"
# A name is followed by a value that is text, or is itself the value that names a pair.
_AFTER_NAME = r"""(?:\\*"[ \t\r\n]*(?::[ \t\r\n]*(?:["\[{\\]|true)|[,}\]])|'|[ \t]*(?:[:=>]|\\u00(?:27|3[aAdDeE])))"""
_NAMES = _matcher(
    f"(?:{_STEMS}){_ENDING}{_AFTER_NAME}",
    r"""(?:ensitive|ENSITIVE|asked|ecure(?:d|[sS]tring)?|ECURESTRING|kty)\\*"|ccessor|ecret_id\\*"|CONCEALED|oncealed\\*"|earer |Basic """,
    r"\\u00(?:[4-7]|22)",
)
# Common fields that match a stem, and say nothing by themselves.
_HARMLESS = ('"key":"', '"key": "', 'PageToken"', 'page_token"')
_REMOVALS = [(field, count) for count in (1, -1) for field in _HARMLESS]
_VALUES = _matcher(
    *_SHAPES,
    r"PRIVATE KEY|LS0tLS1CRUdJTiB|@tcp\(|hooks\.slack|discord[a-z]*\.com|telegram\.org",
    *HINTS,
)
# Short names, and those of a command's flags and of a URL's parameters.
_MORE_NAMES = _matcher(
    f"(?:{_SHORT_STEMS}){_ENDING}{_AFTER_NAME}",
    f"[ -]-[A-Za-z0-9_.-]{{0,80}}(?:{_STEMS}|{_SHORT_STEMS}){_ENDING} ",
    r"(?:[sS]ig|SIG|[sS]ignature|SIGNATURE|[sS]ession(?:[iI]d)?|SESSION(?:ID)?)(?:=|\\u003[dD])",
)
_LOGINS = _matcher(r"""/\\?/[^ /"@]+@""")
_ANY_TEXT = _matcher("")
# A matcher holds the GIL, so it gets a long text in slices. No name or shape outgrows their overlap.
_SLICE, _OVERLAP = 512 * 1024, 64 * 1024


def may_hold_secret(text: str) -> bool:
    """A quick test that most replies fail, which spares them the search."""
    if len(text) > _SLICE:
        for start in range(0, len(text) - _OVERLAP, _SLICE - _OVERLAP):
            pause()
            if may_hold_secret(text[start : start + _SLICE]):
                return True
        return False
    return (
        _has_name(text)
        or _VALUES.isinstance_python(text)
        or _MORE_NAMES.isinstance_python(text)
        or ("@" in text and _LOGINS.isinstance_python(text))
        or _defeats_matchers(text)
    )


def _defeats_matchers(text: str) -> bool:
    """Whether the text has a lone surrogate, which makes every match by Rust's engine fail."""
    return not (text.isascii() or _ANY_TEXT.isinstance_python(text))


def _has_name(text: str) -> bool:
    """Whether `_NAMES` matches anything but the harmless fields."""
    found = _NAMES.isinstance_python(text)
    # Most replies have a field once or not at all, and then need no slow pass by Python.
    for field, count in _REMOVALS:
        if not found:
            break
        if holds(text, field):
            found = _NAMES.isinstance_python(text := text.replace(field, '"', count))
    return found


def spans_in(text: str) -> Iterator[Span]:
    """Where the text has secrets. The spans come in no order, and may overlap."""
    if _VALUES.isinstance_python(text) or _defeats_matchers(text):
        for pattern in _SURE:
            yield from (found.span(1) for found in pattern.finditer(text))
        yield from passwords_in(text)
    for found in _LOGIN.finditer(text) if "@" in text else ():
        if found[2] and not is_placeholder(found[2]) and found[2] != "x-oauth-basic":
            yield found.span(2)
        elif looks_random(found[1]) and "sentry" not in text[found.end() : found.end() + 60]:
            yield found.span(1)
    if "@tcp(" in text:
        yield from (found.span(1) for found in _GO_LOGIN.finditer(text))
    for found in _SCHEME.finditer(text):
        if looks_random(found[1]) or found[1].endswith("="):
            yield found.span(1)
    yield from _labelled(text)


def _labelled(text: str) -> Iterator[Span]:
    """The values of `name=value`, `name: value`, `-name value`, `<name>value` and `define()`."""
    for label in _LABEL.finditer(text):
        pause()
        name, sign, start = label["name"], label["sign"], label.start()
        before = text[start - 1] if start else ""
        is_flag = name.startswith("--") or (name.startswith("-") and before == " ")
        if (sign == " " and not is_flag) or (sign == ">" and before != "<"):
            continue
        if sign == "," and not text[max(0, start - 10) : start - 1].rstrip().endswith("define("):
            continue
        hint, in_query = hint_of(name), before in ("?", "&") and sign == "="
        if in_query and _SIGNATURE.fullmatch(name):
            hint = Hint.MAYBE
        if hint < Hint.MAYBE:
            continue
        is_header = name.lower().endswith(("authorization", "cookie"))
        pattern = _TO_SEMICOLON if before == ";" else _HEADER_VALUE if is_header else _VALUE
        found = (_IN_QUERY if in_query else pattern).match(text, label.end())
        if found is None or found.lastindex is None:
            continue
        value = found[found.lastindex]
        if value[:1] in ("{", "[", "|") or not is_secret(hint, value):
            continue
        # In a sentence, a colon is followed by words, and in an ARN by a name.
        is_bare = sign == ":" and found.lastindex == 4 and not is_header
        ends_line = text[found.end() : found.end() + 1] in ("", "\n", "\r")
        if is_bare and (before == ":" or (value.rstrip(".").isalpha() and not ends_line)):
            continue
        yield found.span(found.lastindex)
