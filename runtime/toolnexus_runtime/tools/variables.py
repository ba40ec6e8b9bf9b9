"""Values that are read at call time: credentials, base URLs and pinned arguments."""

import os
import re
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from json import loads

from ..errors import ConfigurationError
from .redaction import MASK, SECRET_NAME, Setting

REFERENCE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")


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
        return self.conceal(self._value_of(name))

    def possible_secret(self, name: str, place: str = "") -> str:
        """A value for `${name}`, which is a credential if its name or its place says so."""
        is_credential = SECRET_NAME.search(name) or SECRET_NAME.search(place)
        return self.secret(name) if is_credential else self.identifier(name)

    def identifier(self, name: str) -> str:
        """A value that comes with the credentials, but that the API's data may hold too."""
        return self.conceal(Setting(self._value_of(name)))

    def conceal(self, value: str) -> str:
        """Record `value` as a secret, and return what stands for it in this request."""
        if not value:
            return ""
        self.secrets.append(value)
        return MASK if self.masked else value

    def expand_secrets(self, template: str, header: str = "") -> str:
        return REFERENCE.sub(lambda match: self.possible_secret(match[1], header), template)

    def _value_of(self, name: str) -> str:
        # Files and secret stores commonly add a final line break.
        return self._secret_source().get(name, "").rstrip("\r\n")

    def _secret_source(self) -> Mapping[str, str]:
        # A caller with credentials of its own never falls back to the operator's.
        return os.environ if self._credentials is None else self._credentials
