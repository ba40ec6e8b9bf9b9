"""Whether a field holds a secret, judged by its name and by the look of its value."""

import re
from enum import IntEnum
from functools import lru_cache

from ..text import word_set


class Hint(IntEnum):
    """What a name says of its value."""

    NONE = 0
    # A bare `key`, which is a secret only as part of a credential.
    KEY = 1
    # A key of an unknown kind, which is also a secret if it is long and random, and no UUID.
    SOME_KEY = 2
    # A secret if the value looks random.
    MAYBE = 3
    # A secret, unless the value reads like the name of one.
    UNLESS_NAME = 4
    SURE = 5
    # A secret if the value is a few digits.
    PIN = 6


_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# Endings that only say in which form the value is written.
FORMS = word_set(
    "value values val data string str text plain plaintext raw b base hex pem json encoded "
    "material computed decrypted content contents confirmation confirm new old current header once"
)
_HEADS = re.compile(
    r"(.*?)(password|passwd|passphrase|passcode|secret|token|key|credential|authorization|cookie)s?"
)
_PASSWORDS = word_set(
    "password passwd passphrase passcode pwd pw psk "
    "requirepass masterauth storepass keypass dbpass rootpass adminpass bindpw rootpw"
)
# These make a question or a setting of any name: `has_password`, `hashed_token`.
_ABOUT = word_set(
    "has is require requires required use uses allow enable show hide need needs hashed masked "
    "redacted partial truncated obfuscated public publishable pub num max min forgot checksum"
)
_POSITIONS = word_set(
    "skip resumption more last "
    "next prev previous page paging pagination continuation continue cursor sync delta scroll "
    "resume start after before forward backward marker idempotency idempotence request lock change "
    "version revision concurrency consistency dedup deduplication correlation creation sequence "
    "iterator offset bookmark checkpoint etag search query input output prompt completion total "
    "stop eos bos pad unk design cancellation source base quote"
)
_TOKEN_KINDS = word_set(
    "access refresh api auth authentication authorization bearer session id personal private "
    "secret bot oauth jwt admin security service registration runner deploy agent bootstrap root "
    "reset webhook app"
)
_KEY_KINDS = word_set(
    "api secret private priv signing encryption decryption master admin license licence auth "
    "authentication authorization hmac shared preshared stream subscription recovery unlock unseal "
    "crypto aes jwt webhook wpa wep wifi wlan radius tacacs"
)
_LIKELY_KEY_KINDS = word_set(
    "access account app application client consumer write read primary secondary session service "
    "server root deploy integration ingest ingestion tls ssl ssh rsa developer role storage "
    "security otp totp sas"
)
_OTHER_KEYS = word_set(
    "partition sort row hash range object cache foreign project issue group tag label translation "
    "lookup site kms host message item field property metric flag feature unique index "
    "file shard resource entity record parent config dedupe topology"
) | (_POSITIONS - {"search"})
_NAMED_SECRETS = word_set("existing pull tls ssl cert certificate ca kubernetes k ref from")
_CODES = word_set("recovery backup scratch")
_ONE_TIME = word_set("otp totp mfa")

_NO_VALUE = re.compile(
    r"(?i)true|false|yes|no|on|off|none|null|nil|n/a|string|required|optional|enabled|disabled"
    r"|undefined|unset|not set|include|omit|same-origin|basic|bearer|pass(ed)?|fail(ed)?"
    r"|\W*(redacted|hidden|masked|filtered|removed|encrypted|sensitive)\W*|x+|[\W_]+"
    r"|.*(\*{3}|•{3}).*|[\w-]{0,12}(\.{3}|…)\w{0,6}"
    # A reference to a secret that is kept elsewhere.
    r"|\$\{.*\}|\$\(.*\)|(?-i:\$[A-Z_]+)|\{\{.*\}\}|<[\w -]+>|arn:\S+|(vault|op|env|file|ref):\S+"
    r"|projects/\S+|https?://\S+|(?-i:~?(/[a-z_.][a-z0-9_.-]{0,30})+/?)|/\S+\.json|\d{4}-\d\d-\d\d([T ][\d:.+Z-]+)?"
    r"|(this field |is |can.t |cannot |must |may not |should |invalid |too |missing ).*"
)
_PUBLIC = re.compile(
    r"ssh-(rsa|ed25519|dss) |ecdsa-sha2-|-----BEGIN [A-Z ]*(PUBLIC KEY|CERTIFICATE)|pk_(live|test)_"
    r"|(AKIA|ASIA)[A-Z0-9]{16}$|sha\d+[:-]|\$(2[aby]|argon2\w*|[156])\$|pbkdf2"
)
_SLUG = re.compile(r"[a-z]+\d{0,2}([-_./][a-z]+\d{0,2}|[-_.]v?\d{1,4})*|[A-Z]+(_[A-Z0-9]+)+")
_NAME_OF_A_SECRET = re.compile(r"[-_](credentials|creds|tls|certs?|config)$")
_CODE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w.~+/=-]{12,}")
_OBJECT_ID = re.compile(r"(tok|card|src|pm|key|cred|sec)_[A-Za-z0-9]{8,28}|0x[0-9a-fA-F]{40}")
_UUID = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_ONE_LONG_WORD = re.compile(rf"(?!{_UUID.pattern}$)[\w+/=-]{{24,200}}")
_RUN = re.compile(r"[A-Za-z0-9+/]{12,}")
_CHANGE = re.compile(r"[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z]")
_LONGEST_NAME = 100
_SHORTEST_PIN = 4


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORDS.findall(name[-_LONGEST_NAME:])]


@lru_cache(maxsize=8192)
def hint_of(name: str) -> Hint:
    words = words_of(name)
    if not _ABOUT.isdisjoint(words[:1] + words[-2:-1]) or name.count(" ") > 3:
        return Hint.NONE
    while len(words) > 1 and words[-1] in FORMS:
        words.pop()
    if not words:
        return Hint.NONE
    *before, head = words
    is_plural = head.endswith("s")
    if joined := _HEADS.fullmatch(head):
        before, head = [*before, *filter(None, [joined[1]])], joined[2]
    kind = before[-1] if before else ""
    if head in _PASSWORDS or (head == "pass" and kind not in ("boarding", "render", "first")):
        return Hint.SURE
    if head == "secret":
        if kind in _NAMED_SECRETS:
            return Hint.MAYBE
        return Hint.UNLESS_NAME if is_plural else Hint.SURE
    if head == "token":
        if kind in _TOKEN_KINDS:
            return Hint.UNLESS_NAME if is_plural else Hint.SURE
        # `ClientToken` makes a request idempotent.
        if not _POSITIONS.isdisjoint(before) or name in ("ClientToken", "clientToken"):
            return Hint.NONE
        return Hint.SURE if kind and name.isupper() and not is_plural else Hint.MAYBE
    if head == "key":
        return _hint_of_key(name, before, is_plural)
    if head == "community" and (kind == "snmp" or name.lower().endswith("string")):
        return Hint.SURE
    if head == "credential" and not is_plural:
        return Hint.UNLESS_NAME
    if head == "pin":
        return Hint.PIN
    if head in ("codes", "code") and kind in _CODES:
        return Hint.SURE
    if head == "seed" and kind in _ONE_TIME or head in ("mnemonic", "otp"):
        return Hint.SURE
    if (kind, head) in (("key", "unlock"), ("encryption", "salt")):
        return Hint.SURE
    if head == "phrase" and kind in ("seed", "recovery", "secret", "pass", "backup"):
        return Hint.SURE
    if head in ("authorization", "cookie", "credential") and kind in ("", "proxy", "set", "http"):
        return Hint.UNLESS_NAME
    is_likely = head in ("credential", "auth", "jwt", "bearer", "cookie", "kubeconfig")
    return Hint.MAYBE if is_likely or words == ["plaintext"] else Hint.NONE


def _hint_of_key(name: str, before: list[str], is_plural: bool) -> Hint:
    kind = before[-1] if before else ""
    if kind in _KEY_KINDS or kind.endswith("api") or "secret" in before:
        return Hint.UNLESS_NAME if is_plural else Hint.SURE
    if (
        kind in _OTHER_KEYS
        or "s3key" in name.lower().replace("_", "")
        or not _ABOUT.isdisjoint(before)
    ):
        return Hint.NONE
    # An environment variable such as STRIPE_KEY is named after the service that it opens.
    if kind in _LIKELY_KEY_KINDS or (kind and name.isupper()):
        return Hint.MAYBE
    return Hint.SOME_KEY if kind and not is_plural else Hint.KEY


@lru_cache(maxsize=4096)
def is_about_credentials(name: str) -> bool:
    """Whether an object or a route of this name is a credential, or a list of them."""
    return hint_of(name) > Hint.NONE or words_of(name)[-1:] in (["keyring"], ["regenerate"])


@lru_cache(maxsize=4096)
def names_only_a_form(name: str) -> bool:
    """Whether a name such as `data` or `encoded` leaves it to what is around it to say what it is."""
    words = words_of(name)
    return bool(words) and FORMS.issuperset(words)


def is_about_paging(name: str) -> bool:
    return not _POSITIONS.isdisjoint(words_of(name)[-1:]) and name.lower() not in (
        *("request", "input", "output", "source", "query"),
    )


def is_secret(hint: Hint, value: str) -> bool:
    """Whether this value, under a name that gives this hint, is a secret."""
    if hint < Hint.SOME_KEY or not value or is_placeholder(value):
        return False
    if _PUBLIC.match(value) and "PRIVATE KEY" not in value:
        return False
    if hint is Hint.PIN:
        return value.isdecimal() and len(value) >= _SHORTEST_PIN
    if hint is Hint.SOME_KEY:
        return bool(_ONE_LONG_WORD.fullmatch(value)) and looks_random(value)
    if hint is Hint.MAYBE:
        return (looks_random(value) or _is_long_code(value)) and not _OBJECT_ID.fullmatch(value)
    if not _SLUG.fullmatch(value[:200]):
        return True
    return hint is Hint.SURE and not _NAME_OF_A_SECRET.search(value)


def is_placeholder(value: str) -> bool:
    """Whether it only stands where a secret would: a mask, a reference, a flag or a message."""
    return len(value) < 300 and bool(_NO_VALUE.fullmatch(value))


def looks_random(value: str) -> bool:
    start = value[:300]
    if start.count(" ") > 1:
        return False
    runs = _RUN.findall(start)
    return bool(_UUID.search(start)) or any(
        len(_CHANGE.findall(run)) >= (3 if re.search(r"\d", run) else len(run) / 5) for run in runs
    )


def _is_long_code(value: str) -> bool:
    return bool(_CODE.fullmatch(value[:200])) and not _SLUG.fullmatch(value[:200])
