"""Values that are read at call time: credentials, base URLs and pinned arguments."""

import os
import re
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from json import loads
from typing import Any

from ..errors import ConfigurationError
from .redaction import MASK, SECRET_NAME, Setting

REFERENCE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
FILE = "_FILE"
# It names the credentials of a server that callers with logins of their own still use.
SHARED_VARIABLE = "TOOLNEXUS_LOGIN_SHARED"
# What a request holds in place of a credential that has yet to be fetched.
STAND_IN = "..."

_LARGEST_FILE = 64 * 1024


@dataclass(frozen=True, slots=True)
class Env:
    """A pinned value that is read from this variable at call time: as text, or else as JSON."""

    name: str
    _: KW_ONLY
    json: bool = False

    def read(self, variables: "Variables", argument: str) -> object:
        if not (text := variables.setting(self.name)):
            raise ConfigurationError(f"Set {self.name}, which holds the value of '{argument}'.")
        return self.parse(text)

    def parse(self, text: str) -> object:
        try:
            return loads(text) if self.json else text
        except ValueError:
            raise ConfigurationError(f"{self.name} must hold a JSON value.") from None


class SignedIn(dict[str, str]):
    """A caller's own variables, and its `logins`: a source of tokens for each of some others."""

    def __init__(self, values: Mapping[str, str], logins: Mapping[str, Any]) -> None:
        super().__init__(values)
        self.logins = logins


class Variables:
    """One call's view of the environment. It remembers which secrets it handed out.

    `awaited` names the credentials that the request still lacks, since they must be fetched.
    `in_base_url` has the secrets that a variable's whole URL holds.
    """

    __slots__ = ("_credentials", "awaited", "in_base_url", "masked", "secrets")

    def __init__(self, credentials: Mapping[str, str] | None, *, masked: bool = False) -> None:
        self._credentials = credentials
        self.masked = masked
        self.secrets: list[str] = []
        self.awaited: tuple[str, ...] = ()
        self.in_base_url: tuple[str, ...] = ()

    @property
    def is_operator(self) -> bool:
        """Whether the call may use what belongs to the process, such as a terminal's login."""
        return self._credentials is None

    @property
    def has_logins(self) -> bool:
        return isinstance(self._credentials, SignedIn)

    def login(self, name: str) -> Any:
        """The caller's own source of tokens for this variable, or None."""
        own = self._credentials
        return own.logins.get(name) if isinstance(own, SignedIn) else None

    def setting(self, name: str) -> str:
        """A value that is no secret: the caller's own, else the process's, else empty."""
        if self._credentials and name in self._credentials:
            return self._credentials[name]
        return os.environ.get(name, "")

    def has_setting(self, name: str) -> bool:
        """Whether it is set, even to an empty value."""
        return name in (self._credentials or ()) or name in os.environ

    def has_secret(self, name: str) -> bool:
        source = self._secret_source()
        return bool(source.get(name) or source.get(name + FILE))

    def secret(self, name: str) -> str:
        return self.conceal(read_variable(self._secret_source(), name))

    def possible_secret(self, name: str, place: str = "") -> str:
        """A value for `${name}`, which is a credential if its name or its place says so."""
        is_credential = SECRET_NAME.search(name) or SECRET_NAME.search(place)
        return self.secret(name) if is_credential else self.identifier(name)

    def identifier(self, name: str) -> str:
        """A value that comes with the credentials, but that the API's data may hold too."""
        return self.conceal(Setting(read_variable(self._secret_source(), name)))

    def conceal(self, value: str) -> str:
        """Record `value` as a secret, and return what stands for it in this request."""
        if not value:
            return ""
        self.secrets.append(value)
        return MASK if self.masked else value

    def stand_in(self, name: str) -> str:
        self.awaited += (name,)
        return MASK if self.masked else STAND_IN

    def expand_secrets(self, template: str, header: str = "") -> str:
        return REFERENCE.sub(lambda match: self.possible_secret(match[1], header), template)

    def _secret_source(self) -> Mapping[str, str]:
        # A caller with credentials of its own never falls back to the operator's.
        return os.environ if self._credentials is None else self._credentials


def read_variable(source: Mapping[str, str], name: str) -> str:
    """The value of `name`, or else what the file at `<name>_FILE` holds just now."""
    value = source.get(name, "")
    if not value and (path := source.get(name + FILE)):
        value = _read_file(path, name + FILE)
    # Files and secret stores commonly add a final line break.
    return value.rstrip("\r\n")


def _read_file(path: str, variable: str) -> str:
    # The path is never shown: it may be the secret itself, in the wrong variable.
    fault = "it is not a regular file" if os.path.exists(path) else "there is no such file"
    try:
        if os.path.isfile(path):
            with open(path, encoding="utf-8-sig") as file:
                text = file.read(_LARGEST_FILE + 1)
            if text.strip() and len(text) <= _LARGEST_FILE:
                return text
            fault = f"it has over {_LARGEST_FILE:,} characters" if text.strip() else "it is empty"
    except OSError as error:
        fault = str(error.strerror).lower()
    except UnicodeError:
        fault = "it is not UTF-8 text"
    raise ConfigurationError(f"The file that {variable} names cannot be used: {fault}.")
