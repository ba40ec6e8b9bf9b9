"""Where an API lives, and how to trust it."""

import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, unquote, urljoin, urlsplit

from ..errors import ConfigurationError
from ..tools.redaction import SECRET_NAME, Setting
from ..tools.variables import REFERENCE, Variables

URL_SAFE = "/:@!$&'()*+,;=%?"

TlsFiles = tuple[str, str, str]
NO_TLS_FILES: TlsFiles = ("", "", "")

_URL_PARTS = re.compile(
    r"(?:\w+://)?(?P<login>[^/?]*@|)[^/?]*(?P<path>[^?]*)(?P<query>.*)", re.DOTALL
)
# Twenty characters or more, in which letters and digits alternate as they do in no name.
_RANDOM_WORD = re.compile(r"(?<![\w:-])(?=(?:[\w:-]*?(?:[A-Za-z]\d|\d[A-Za-z])){3})[\w:-]{20,}")


@dataclass(frozen=True, slots=True, kw_only=True)
class Tls:
    """The variables that hold paths to a CA bundle, a client certificate and its key."""

    ca_env: str = ""
    cert_env: str = ""
    key_env: str = ""

    def files(self, variables: Variables) -> TlsFiles:
        read = variables.setting
        certificate = read(self.cert_env)
        return read(self.ca_env), certificate, certificate and read(self.key_env)


@dataclass(frozen=True, slots=True)
class BaseUrl:
    """An API's address: the first variable of `env` that is set, else `default`.

    `${VAR}` in `default` is expanded at call time. Add a path to get a tool's `url`. With
    `beside`, `default` is relative to that other address, as "../files" is, and moves with it.
    """

    default: str | None = None
    _: KW_ONLY
    env: str | Sequence[str] = ()
    tls: Tls | None = None
    beside: "BaseUrl | None" = None

    def __add__(self, path: str) -> "Endpoint":
        return Endpoint(self, path)

    def resolve(self, variables: Variables) -> str:
        names = [self.env] if isinstance(self.env, str) else self.env
        for name in names:
            if url := variables.setting(name).strip():
                if not is_absolute(url):
                    raise ConfigurationError(f"{name} must be an http:// or https:// URL.")
                variables.in_base_url = keys_in(url)
                variables.secrets += variables.in_base_url
                # A login in the operator's URL is the operator's credential.
                return url if variables.has_secret(name) else parse_address(url).url()
        url = self.default or ""
        if self.beside:
            other, mark, query = self.beside.resolve(variables).partition("?")
            return urljoin(other.rstrip("/") + "/", url) + mark + query
        if "${" in url:
            url = _expand(url, variables)
        if not is_absolute(url):
            advice = f"Set {names[0]} to" if names else "Give BaseUrl"
            raise ConfigurationError(f"The API's address is not known. {advice} its base URL.")
        return url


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

    def url(self, *more_query: str) -> str:
        origin, path, query, _ = self
        query = "&".join(filter(None, (query, *more_query)))
        return f"{origin}{path or '/'}?{query}" if query else origin + (path or "/")


@lru_cache(maxsize=256)
def parse_address(url: str) -> Address:
    parts = urlsplit(url)
    login, _, host = parts.netloc.rpartition("@")
    if not host.isascii():
        name, colon, port = host.partition(":")
        host = name.encode("idna").decode() + colon + port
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


@lru_cache(maxsize=256)
def keys_in(url: str) -> tuple[str, ...]:
    """The parts of a base URL that may be keys, as some APIs take them in the path or the query.

    One in the path may as well be an account's id, so it stays in the data of replies.
    """
    address = parse_address(url)
    pairs = (pair.partition("=") for pair in address.query.split("&"))
    named = [value for name, _, value in pairs if value and SECRET_NAME.search(name)]
    unnamed = _RANDOM_WORD.findall(f"{address.path}?{address.query}")
    return (*named, *(Setting(word) for word in unnamed if word not in named))


def _expand(template: str, variables: Variables) -> str:
    """Fill in `${VAR}`. Outside the host it may be a credential, so there it counts as one."""
    parts = _URL_PARTS.fullmatch(template)
    assert parts is not None

    def value_of(reference: re.Match[str]) -> str:
        name, position = reference[1], reference.start()
        in_host = parts.end("login") <= position < parts.start("path")
        place = "password" if position < parts.end("login") else ""
        value = (
            variables.setting(name).strip() if in_host else variables.possible_secret(name, place)
        )
        if not value:
            raise ConfigurationError(f"Set {name}, which is part of the API's base URL.")
        if in_host:
            return value
        in_path = parts.start("path") <= position < parts.start("query")
        return quote(value, safe=URL_SAFE.replace("?", "") if in_path else ":*")

    return REFERENCE.sub(value_of, template)
