"""Where an API lives, and how to trust it."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from ..errors import ConfigurationError
from ..variables import REFERENCE, Variables

URL_SAFE = "/:@!$&'()*+,;=%?"


@dataclass(frozen=True, slots=True, kw_only=True)
class Tls:
    """The variables that hold paths to a CA bundle, a client certificate and its key."""

    ca_env: str = ""
    cert_env: str = ""
    key_env: str = ""

    def files(self, variables: Variables) -> tuple[str, str, str]:
        read = variables.setting
        return read(self.ca_env), read(self.cert_env), read(self.key_env)


@dataclass(frozen=True, slots=True)
class BaseUrl:
    """An API's address: the first variable of `env` that is set, else `default`.

    `${VAR}` in `default` is expanded at call time. Add a path to get a tool's `url`.
    """

    default: str | None = None
    _: KW_ONLY
    env: str | Sequence[str] = ()
    tls: Tls | None = None

    def __add__(self, path: str) -> "Endpoint":
        return Endpoint(self, path)

    def resolve(self, variables: Variables) -> str:
        names = [self.env] if isinstance(self.env, str) else self.env
        for name in names:
            if url := variables.setting(name).strip():
                if not is_absolute(url):
                    raise ConfigurationError(f"{name} must be an http:// or https:// URL.")
                return url.rstrip("/")
        url = self.default or ""
        if "${" in url:
            url = _expand(url, variables)
        if not is_absolute(url):
            advice = f"Set {names[0]} to" if names else "Give BaseUrl"
            raise ConfigurationError(f"The API's address is not known. {advice} its base URL.")
        return url.rstrip("/")


@dataclass(frozen=True, slots=True)
class Endpoint:
    base: BaseUrl
    path: str

    def __add__(self, path: str) -> "Endpoint":
        return Endpoint(self.base, self.path + path)


class Address(NamedTuple):
    """An absolute URL taken apart, with its path and query escaped."""

    origin: str
    path: str
    query: str
    login: str


@lru_cache(maxsize=256)
def parse_address(url: str) -> Address:
    parts = urlsplit(url)
    login, _, host = parts.netloc.rpartition("@")
    if not host.isascii():
        host = host.encode("idna").decode()
    path, query = quote(parts.path, safe=URL_SAFE), quote(parts.query, safe=URL_SAFE)
    return Address(f"{parts.scheme}://{host.lower()}", path, query, unquote(login))


@lru_cache(maxsize=256)
def is_absolute(url: str) -> bool:
    try:
        parts = urlsplit(url)
        parse_address(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _expand(template: str, variables: Variables) -> str:
    """Fill in `${VAR}`. Outside the host it may be a credential, so there it counts as one."""
    authority = template.find("://") + 3 if "://" in template else 0
    path = (template + "/").index("/", authority)
    login = template.rfind("@", authority, path)
    pieces, position = [], 0
    for match in REFERENCE.finditer(template):
        value = variables.setting(match[1])
        if not value:
            raise ConfigurationError(f"Set {match[1]}, which is part of the API's base URL.")
        if match.start() < login:
            value = quote(value, safe=":")
        elif match.start() >= path:
            value = variables.conceal(value)
        pieces += [template[position : match.start()], value]
        position = match.end()
    return "".join(pieces) + template[position:]
