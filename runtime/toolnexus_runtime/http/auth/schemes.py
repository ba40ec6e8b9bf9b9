"""Credentials: which variables hold them, and where they go in a request."""

import base64
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from ...tools.variables import Variables


@dataclass(frozen=True, slots=True)
class _Scheme:
    env: str

    def is_set(self, variables: Variables) -> bool:
        return variables.has_secret(self.env)

    def place(self) -> tuple[str, str]:
        return "header", "Authorization"

    def advice(self) -> str:
        return self.env


@dataclass(frozen=True, slots=True)
class ApiKey(_Scheme):
    """A key that is sent verbatim in one header, query parameter, cookie or body field."""

    _: KW_ONLY
    header: str | None = None
    query: str | None = None
    cookie: str | None = None
    field: str | None = None

    def __post_init__(self) -> None:
        if len(self._places()) != 1:
            raise ValueError("ApiKey needs exactly one of header, query, cookie and field.")

    def _places(self) -> list[tuple[str, str]]:
        names = {"header": self.header, "query": self.query, "cookie": self.cookie}
        return [(place, name) for place, name in {**names, "body": self.field}.items() if name]

    def place(self) -> tuple[str, str]:
        return self._places()[0]

    def value(self, variables: Variables) -> str:
        return variables.secret(self.env)


@dataclass(frozen=True, slots=True)
class Bearer(_Scheme):
    """`Authorization: <scheme> <token>`."""

    _: KW_ONLY
    scheme: str = "Bearer"

    def value(self, variables: Variables) -> str:
        return f"{self.scheme} {variables.secret(self.env)}"


@dataclass(frozen=True, slots=True)
class Basic(_Scheme):
    """HTTP basic authentication. The variable holds `user:password`."""

    def value(self, variables: Variables) -> str:
        return basic_authorization(variables.secret(self.env), variables)

    def advice(self) -> str:
        return f"{self.env} (as user:password)"


@dataclass(frozen=True, slots=True)
class OAuth2(_Scheme):
    """An access token: given in `env`, or fetched from `token_url` and renewed.

    Fetching reads `<env>_CLIENT_ID`, `<env>_CLIENT_SECRET` and `<env>_REFRESH_TOKEN`.
    `<env>_TOKEN_URL` and `<env>_SCOPES` override the declaration. A relative `token_url` follows
    the base URL.
    """

    _: KW_ONLY
    token_url: str | None = None
    refresh_url: str | None = None
    scopes: Sequence[str] = ()

    def is_set(self, variables: Variables) -> bool:
        return variables.has_secret(self.env) or self.can_fetch(variables)

    def can_fetch(self, variables: Variables) -> bool:
        def has(suffix: str) -> bool:
            return variables.has_secret(f"{self.env}_{suffix}")

        return has("REFRESH_TOKEN") or (has("CLIENT_ID") and has("CLIENT_SECRET"))

    def value(self, variables: Variables) -> str:
        # With no token given, this stands in until the fetched one replaces it.
        return f"Bearer {variables.secret(self.env) or variables.conceal('...')}"

    def advice(self) -> str:
        if not self.token_url:
            return self.env
        return f"{self.env} (or {self.env}_CLIENT_ID and {self.env}_CLIENT_SECRET)"


Scheme = ApiKey | Bearer | Basic | OAuth2


class AllOf:
    """Schemes that are sent together."""

    def __init__(self, *schemes: Scheme) -> None:
        self.schemes = schemes

    def __repr__(self) -> str:
        return f"AllOf{self.schemes!r}"


Auth = Scheme | AllOf | Sequence[Scheme | AllOf]
Alternatives = tuple[tuple[Scheme, ...], ...]


def alternatives_of(auth: Auth | None) -> Alternatives:
    options = auth if isinstance(auth, Sequence) else [auth] if auth else []
    return tuple(option.schemes if isinstance(option, AllOf) else (option,) for option in options)


def choose(alternatives: Alternatives, variables: Variables) -> tuple[Scheme, ...]:
    """The first alternative whose variables are all set, or no credentials."""
    for schemes in alternatives:
        if all(scheme.is_set(variables) for scheme in schemes):
            return schemes
    return ()


def advice_for(alternatives: Alternatives) -> str:
    options = (" and ".join(scheme.advice() for scheme in schemes) for schemes in alternatives)
    return ", or ".join(options)


def basic_authorization(login: str, variables: Variables) -> str:
    # APIs that take a key as the user name expect an empty password.
    login = login if ":" in login else f"{login}:"
    user, _, password = login.partition(":")
    variables.conceal(password or user)
    return "Basic " + variables.conceal(base64.b64encode(login.encode()).decode())
