"""Values that are read at call time: credentials, base URLs and pinned arguments."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from json import dumps, loads
from urllib.parse import quote, quote_plus

from .errors import ConfigurationError

MASK = "***"
REFERENCE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")

# Masking anything shorter would shred ordinary text.
_SHORTEST_SECRET = 4


@dataclass(frozen=True, slots=True)
class Env:
    """A pinned value that is read from this variable at call time: as text, or else as JSON."""

    name: str
    _: KW_ONLY
    json: bool = False

    def parse(self, text: str) -> object:
        try:
            return loads(text) if self.json else text
        except ValueError:
            raise ConfigurationError(f"{self.name} must hold a JSON value.") from None


class Variables:
    """One call's view of the environment. It remembers which secrets it handed out."""

    __slots__ = ("_credentials", "masked", "secrets")

    def __init__(self, credentials: Mapping[str, str] | None, *, masked: bool = False) -> None:
        self._credentials = credentials
        self.masked = masked
        self.secrets: list[str] = []

    def setting(self, name: str) -> str:
        """A value that is no secret: the caller's own, else the process's, else empty."""
        if self._credentials and name in self._credentials:
            return self._credentials[name]
        return os.environ.get(name, "")

    def has_secret(self, name: str) -> bool:
        return bool(self._secret_source().get(name))

    def secret(self, name: str) -> str:
        # Files and secret stores commonly add a final line break.
        return self.conceal(self._secret_source().get(name, "").rstrip("\r\n"))

    def conceal(self, value: str) -> str:
        """Record `value` as a secret, and return what stands for it in this request."""
        if not value:
            return ""
        self.secrets.append(value)
        return MASK if self.masked else value

    def expand_secrets(self, template: str) -> str:
        return REFERENCE.sub(lambda match: self.secret(match[1]), template)

    def _secret_source(self) -> Mapping[str, str]:
        # A caller with credentials of its own never falls back to the operator's.
        return os.environ if self._credentials is None else self._credentials


def redact(text: str, secrets: Iterable[str]) -> str:
    """Mask each secret, as it is written, as a URL escapes it and as JSON escapes it."""
    # An API may echo only the `abc` of a key that is given as `token abc`.
    parts = {part for secret in secrets for part in (secret, secret.rpartition(" ")[2])}
    for secret in sorted(parts, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            for spelling in _spellings(secret):
                text = text.replace(spelling, MASK)
    return text


def _spellings(secret: str) -> list[str]:
    raw = secret.encode(errors="replace")
    in_json = [dumps(secret, ensure_ascii=only_ascii)[1:-1] for only_ascii in (False, True)]
    escaped = [quote(raw, safe=""), quote(raw), quote_plus(raw)]
    spellings = {secret, *escaped, *in_json, *(text.replace("/", "\\/") for text in in_json)}
    return sorted(spellings, key=len, reverse=True)
