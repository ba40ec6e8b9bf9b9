"""Credentials: which variables hold them, and where they go in a request."""

import base64
import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

from ...extras import require_extra
from ...tools.variables import REFERENCE, Variables
from .login_keys import has_login

# Marks a field that only says how a token is obtained. Changing it leaves approvals valid.
SIGN_IN_ONLY = "sign_in_only"

# Each grant with the variables that ask for it. The first that has them all is used.
_GRANTS = (
    ("refresh_token", ("REFRESH_TOKEN",)),
    ("password", ("USERNAME", "PASSWORD")),
    ("jwt-bearer", ("ASSERTION",)),
    ("jwt-bearer", ("SERVICE_ACCOUNT",)),
    ("jwt-bearer", ("SUBJECT", "PRIVATE_KEY", "CLIENT_ID")),
    ("client_credentials", ("CLIENT_SECRET", "CLIENT_ID")),
    ("client_credentials", ("PRIVATE_KEY", "CLIENT_ID")),
    ("client_credentials", ("CLIENT_ASSERTION", "CLIENT_ID")),
)
_AWS_REGION = re.compile(r"[.-]([a-z]{2}(?:-[a-z]+)+-\d+)\.(?:\w+\.)?(?:amazonaws|on|api)\.")


def _sign_in_only(**options: Any) -> Any:
    return dataclasses.field(metadata={SIGN_IN_ONLY: True}, **options)


@dataclass(frozen=True, slots=True)
class _Scheme:
    env: str

    @property
    def takes_tokens(self) -> bool:
        """Whether an OAuth access token can go where this credential goes."""
        return False

    def is_set(self, variables: Variables) -> bool:
        return variables.has_secret(self.env) or self.can_fetch(variables)

    def can_fetch(self, variables: Variables) -> bool:
        """Whether variables say how to obtain the credential."""
        names_issuer = self.takes_tokens and (
            variables.setting(f"{self.env}_TOKEN_URL") or variables.setting(f"{self.env}_ISSUER")
        )
        return bool(names_issuer and self.grant(variables))

    def has_login(self, variables: Variables, origin: str) -> bool:
        """Whether the credential can be had with no variable, for the API at `origin`."""
        if variables.is_operator:
            return self.takes_tokens and has_login(self.env, origin)
        return variables.login(self.env) is not None

    def grant(self, variables: Variables) -> str | None:
        return next((grant for grant, needs in _GRANTS if self.has(variables, *needs)), None)

    def has(self, variables: Variables, *suffixes: str) -> bool:
        return all(variables.has_secret(f"{self.env}_{suffix}") for suffix in suffixes)

    def place(self) -> tuple[str, str]:
        return "header", "Authorization"

    def value(self, variables: Variables) -> str:
        return variables.secret(self.env) or variables.stand_in(self.env)

    def format_token(self, token: str) -> str:
        """Return a fetched token in the form in which it is sent."""
        return f"Bearer {token}" if self.place()[1].lower() == "authorization" else token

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

    @property
    def takes_tokens(self) -> bool:
        return not self.field

    def place(self) -> tuple[str, str]:
        return self._places()[0]


@dataclass(frozen=True, slots=True)
class Bearer(_Scheme):
    """`Authorization: <scheme> <token>`."""

    _: KW_ONLY
    scheme: str = "Bearer"

    takes_tokens = True

    def value(self, variables: Variables) -> str:
        return f"{self.scheme} {variables.secret(self.env) or variables.stand_in(self.env)}"

    def format_token(self, token: str) -> str:
        return f"{self.scheme} {token}"


@dataclass(frozen=True, slots=True)
class Basic(_Scheme):
    """HTTP basic authentication: `user:password`, or `<env>_USERNAME` and `<env>_PASSWORD`."""

    def is_set(self, variables: Variables) -> bool:
        return variables.has_secret(self.env) or self.has(variables, "PASSWORD", "USERNAME")

    def value(self, variables: Variables) -> str:
        login = variables.secret(self.env) or user_and_password(self.env, variables)
        return basic_authorization(login, variables)

    def advice(self) -> str:
        return f"{self.env} (as user:password)"


@dataclass(frozen=True, slots=True)
class OAuth2(_Scheme):
    """An access token: given in `env`, or fetched as the variables `<env>_...` say, and renewed.

    A relative URL follows the base URL, and variables override each.

    scopes: those that a token is fetched for, unless the tool says what it is `needing`.
    discovery_url: the OpenID Connect metadata, which supplies the URLs that are not given.
    authorization_url, device_url, login_scopes: where, and for what, a person signs in.
    token_urls: by grant type, where that is not `token_url`.
    """

    _: KW_ONLY
    token_url: str | None = None
    refresh_url: str | None = None
    scopes: Sequence[str] = ()
    discovery_url: str | None = _sign_in_only(default=None)
    authorization_url: str | None = _sign_in_only(default=None)
    device_url: str | None = _sign_in_only(default=None)
    token_urls: Mapping[str, str] = _sign_in_only(default_factory=dict)
    login_scopes: Sequence[str] = _sign_in_only(default=())
    needs: Sequence[str] | None = _sign_in_only(default=None)

    takes_tokens = True

    def needing(self, *scopes: str) -> Self:
        """Return a copy for one tool, whose token is fetched for these scopes and no others."""
        return replace(self, needs=scopes)

    @property
    def is_for_people(self) -> bool:
        """Whether it says where a person signs in."""
        return bool(self.authorization_url or self.device_url or self.discovery_url)

    def can_fetch(self, variables: Variables) -> bool:
        return self.grant(variables) is not None

    def value(self, variables: Variables) -> str:
        return f"Bearer {variables.secret(self.env) or variables.stand_in(self.env)}"

    def advice(self) -> str:
        env, ways = self.env, []
        if "password" in self.token_urls:
            ways.append(f"{env}_USERNAME and {env}_PASSWORD")
        elif self.discovery_url or (self.token_url and (self.scopes or not self.authorization_url)):
            ways.append(f"{env}_CLIENT_ID and {env}_CLIENT_SECRET")
        if self.is_for_people:
            ways.append("run `toolnexus-gen login`")
        return f"{env} (or {', or '.join(ways)})" if ways else env


@dataclass(frozen=True, slots=True)
class AwsSigV4(_Scheme):
    """AWS Signature Version 4, with the keys in `<env>_...` or else from botocore's chain.

    service, region: the signature's scope. `<env>_SERVICE` and `<env>_REGION` override them.
    """

    _: KW_ONLY
    service: str = "execute-api"
    region: str | None = None

    def can_fetch(self, variables: Variables) -> bool:
        return self.has(variables, "SECRET_ACCESS_KEY", "ACCESS_KEY_ID")

    def has_login(self, variables: Variables, origin: str) -> bool:
        return variables.is_operator

    def require_extra(self) -> None:
        require_extra("aws", "botocore", "Signing requests to AWS")

    def advice(self) -> str:
        return f"{self.env}_ACCESS_KEY_ID and {self.env}_SECRET_ACCESS_KEY"


@dataclass(frozen=True, slots=True)
class Session(_Scheme):
    """A token or cookies from the API's own login endpoint, unless `env` holds one.

    url: the endpoint. A path follows the base URL.
    fields, headers: what is posted to it, with `${VAR}` read at that time.
    form: send the fields as a form, and not as JSON.
    basic: send `<env>_USERNAME` and `<env>_PASSWORD` as HTTP basic authentication.
    token, expires_in: where the reply has them: a JMESPath expression, or `header:Name`. Without
        `token`, the session is the cookies that the reply sets.
    header, query, cookie: where the token goes. By default, `Authorization: Bearer <token>`.
    prefix: what goes before the token.
    csrf_cookie, csrf_header: a cookie whose value every request repeats in a header.
    expired: the statuses with which the API says that the session has ended.
    """

    _: KW_ONLY
    url: str
    method: str = "POST"
    fields: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    headers: Mapping[str, str] = dataclasses.field(default_factory=dict)
    form: bool = False
    basic: bool = False
    token: str | None = None
    expires_in: str | None = None
    header: str | None = None
    query: str | None = None
    cookie: str | None = None
    prefix: str | None = None
    csrf_cookie: str | None = None
    csrf_header: str | None = None
    expired: Sequence[int] = (401,)

    def __post_init__(self) -> None:
        if sum(map(bool, (self.header, self.query, self.cookie))) > 1:
            raise ValueError("A session goes in only one of header, query and cookie.")
        if not self.token and (self.header or self.query):
            raise ValueError("A session that goes in a header or the query needs `token`.")
        if bool(self.csrf_cookie) != bool(self.csrf_header):
            raise ValueError("Give both csrf_cookie and csrf_header, or neither.")

    def variables(self) -> list[str]:
        """Return the names of the variables that signing in reads."""
        login = [f"{self.env}_USERNAME", f"{self.env}_PASSWORD"] if self.basic else []
        return list(dict.fromkeys([*login, *_references([self.fields, self.headers])]))

    def can_fetch(self, variables: Variables) -> bool:
        return all(map(variables.has_secret, self.variables()))

    def place(self) -> tuple[str, str]:
        if self.cookie or not self.token:
            return "cookie", self.cookie or "session"
        return ("query", self.query) if self.query else ("header", self.header or "Authorization")

    def value(self, variables: Variables) -> str:
        return self.format_token(variables.secret(self.env) or variables.stand_in(self.env))

    def format_token(self, token: str) -> str:
        return _Scheme.format_token(self, token) if self.prefix is None else self.prefix + token

    def advice(self) -> str:
        return " and ".join(self.variables()) or self.env


Scheme = ApiKey | Bearer | Basic | OAuth2 | AwsSigV4 | Session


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


def choose(
    alternatives: Alternatives, variables: Variables, origin: str = ""
) -> tuple[Scheme, ...]:
    """Pick the first alternative whose variables are set, else the first that a login completes."""
    for schemes in alternatives:
        if all(scheme.is_set(variables) for scheme in schemes):
            return schemes
    for schemes in alternatives:
        has_others = len(schemes) > 1
        usable = tuple(
            s
            for s in schemes
            if s.has_login(variables, origin) or (has_others and s.is_set(variables))
        )
        # Of schemes that share a place only one can be sent. Google lists its flows like that.
        if usable and {s.place() for s in usable} == {s.place() for s in schemes}:
            return usable
    return ()


def scheme_in(headers: Mapping[str, str]) -> Bearer | None:
    """The scheme that a header such as `Authorization: Bearer ${TOKEN}` amounts to."""
    for name, template in headers.items():
        word, _, rest = template.partition(" ")
        is_bearer = name.lower() == "authorization" and word.isalpha() and word.lower() != "basic"
        if is_bearer and (variable := REFERENCE.fullmatch(rest)):
            return Bearer(variable[1], scheme=word)
    return None


def region_in(host: str) -> str | None:
    found = _AWS_REGION.search(host)
    return found[1] if found else None


def advice_for(alternatives: Alternatives) -> str:
    options = (" and ".join(scheme.advice() for scheme in schemes) for schemes in alternatives)
    return ", or ".join(dict.fromkeys(options))


def user_and_password(env: str, variables: Variables) -> str:
    return f"{variables.identifier(f'{env}_USERNAME')}:{variables.secret(f'{env}_PASSWORD')}"


def basic_authorization(login: str, variables: Variables) -> str:
    # APIs that take a key as the user name expect an empty password.
    login = login if ":" in login else f"{login}:"
    user, _, password = login.partition(":")
    variables.conceal(password or user)
    return "Basic " + variables.conceal(base64.b64encode(login.encode()).decode())


def _references(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield from REFERENCE.findall(value)
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _references(item)
