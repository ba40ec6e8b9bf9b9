"""Decide which credentials each tool sends, and keep them out of its arguments."""

from collections import Counter
from dataclasses import replace
from urllib.parse import urlsplit

from toolnexus_runtime import ApiKey, Basic, Bearer, OAuth2
from toolnexus_runtime.http.auth.schemes import Scheme
from toolnexus_runtime.http.parameters import is_json

from ..document.servers import clean_url
from ..model import Api, Operation, Security, SecurityScheme
from ..options import Options
from ..problems import GenerationError, Problems, suggestion
from .arguments import Arguments
from .declarations import Constant, Variable
from .words import distinct_names, snake_case

Alternatives = list[tuple[Constant, ...]]

_TOKEN_NAMES = ("token", "accesstoken", "apikey")
_AUTHORIZATION = ("header", "authorization")


class Credentials:
    def __init__(self, api: Api, prefix: str, options: Options, problems: Problems) -> None:
        self._api = api
        self._prefix = prefix
        self._options = options
        self._problems = problems
        self._suffixes = distinct_names({name: _suffix(name) for name in api.schemes})
        self._used: dict[str, Constant] = {}
        self._scopes: dict[str, set[str]] = {}
        self._secret_arguments = set(options.credentials)
        self.notes: list[str] = []

    def find_secret_arguments(self, everything: list[Arguments]) -> None:
        """Take a token that most operations carry for a credential, though no scheme says so."""
        names = {argument.wire_name for arguments in everything for argument in arguments}
        for name in [*self._options.credentials, *self._options.keep_arguments]:
            if name not in names:
                raise GenerationError(
                    f"No operation has an argument '{name}'.{suggestion(name, names)}"
                )
        carriers = Counter(
            name
            for arguments in everything
            for name in {
                argument.wire_name
                for argument in arguments
                if snake_case(argument.wire_name).replace("_", "") in _TOKEN_NAMES
                and argument.location != "path"
                and not (argument.location == "body" and is_json(arguments.media_type))
                and not self._scheme_at(argument.location, argument.wire_name)
            }
        )
        for name, count in sorted(carriers.items()):
            if count * 2 > len(everything) and name not in self._options.keep_arguments:
                self._secret_arguments.add(name)
                self.notes.append(
                    f"Most operations take '{name}', so it is a credential and no argument. "
                    f"Pass --keep-argument {name} if it is not."
                )

    def take(self, operation: Operation, arguments: Arguments) -> Alternatives:
        """The operation's alternatives. The arguments that are credentials are removed."""
        alternatives = self._alternatives(operation.security, operation.key)
        for argument in list(arguments):
            credential = self._credential_at(argument.location, argument.wire_name, alternatives)
            if argument.location == "body" and not is_json(arguments.media_type):
                credential = credential or self._query_key_as_field(argument.wire_name)
            is_authorization = (argument.location, argument.wire_name.lower()) == _AUTHORIZATION
            if credential or is_authorization:
                arguments.remove(argument)
            if credential and not any(credential in option for option in alternatives):
                together = [(*option, credential) for option in alternatives]
                alternatives = [*together, (credential,), *alternatives]
        return alternatives

    def default(self) -> Alternatives:
        """What the document asks of every operation, if the tools use all of it."""
        names = [name for option in self._api.security for name in option]
        if all(f"AUTH_{self._suffixes.get(name)}" in self._used for name in names):
            return self._alternatives(self._api.security, "security")
        return []

    def constants(self) -> list[Constant]:
        return [
            Constant(name, replace(constant.value, scopes=sorted(self._scopes[name])))
            if self._scopes.get(name)
            else constant
            for name, constant in sorted(self._used.items())
        ]

    def variables(self) -> list[Variable]:
        schemes = {constant.value.env: constant.value for constant in self.constants()}
        return [Variable(name, _purpose(scheme)) for name, scheme in schemes.items()]

    def _alternatives(self, security: Security, place: str) -> Alternatives:
        alternatives = []
        for option in security:
            together = []
            for name, scopes in option.items():
                scheme = self._api.schemes.get(name)
                if scheme is None:
                    self._problems.warn("Security scheme is not usable; use --header", place, name)
                elif scheme.kind != "mutualTLS":
                    together.append(self._declared(scheme))
                    if scheme.has_client_credentials:
                        self._scopes.setdefault(together[-1].name, set()).update(scopes)
            if together:
                alternatives.append(tuple(together))
        return list(dict.fromkeys(alternatives))

    def _scheme_at(self, location: str, name: str) -> SecurityScheme | None:
        def fits(scheme: SecurityScheme) -> bool:
            if location == "header":
                return scheme.parameter.lower() == name.lower()
            return scheme.parameter == name

        keys = (
            s for s in self._api.schemes.values() if s.kind == "apiKey" and s.location == location
        )
        return next(filter(fits, keys), None)

    def _credential_at(self, location: str, name: str, known: Alternatives) -> Constant | None:
        is_authorization = (location, name.lower()) == _AUTHORIZATION
        if is_authorization and known:
            return None
        if name in self._options.keep_arguments and not is_authorization:
            return None
        if scheme := self._scheme_at(location, name):
            return self._declared(scheme)
        if not is_authorization and (name not in self._secret_arguments or location == "path"):
            return None
        suffix = _suffix(name)
        place = {"field" if location == "body" else location: name}
        key = ApiKey(f"{self._prefix}_AUTH_{suffix}", **place)
        constant = Constant(f"AUTH_{suffix}_IN_{location.upper()}", key)
        return self._used.setdefault(constant.name, constant)

    def _query_key_as_field(self, name: str) -> Constant | None:
        """Servers read a form and the query as one, so no argument may have the key's name."""
        if (scheme := self._scheme_at("query", name)) is None:
            return None
        declared = self._declared(scheme)
        constant = Constant(f"{declared.name}_IN_BODY", ApiKey(declared.value.env, field=name))
        return self._used.setdefault(constant.name, constant)

    def _declared(self, scheme: SecurityScheme) -> Constant:
        name = f"AUTH_{self._suffixes[scheme.name]}"
        if name not in self._used:
            self._used[name] = Constant(
                name, self._runtime_scheme(scheme, f"{self._prefix}_{name}")
            )
        return self._used[name]

    def _runtime_scheme(self, scheme: SecurityScheme, env: str) -> Scheme:
        if scheme.kind == "apiKey":
            return ApiKey(env, **{scheme.location: scheme.parameter})
        if scheme.kind == "basic":
            return Basic(env)
        if scheme.kind == "bearer":
            return Bearer(env, scheme=scheme.prefix)
        token_url, refresh_url = map(self._token_url, (scheme.token_url, scheme.refresh_url))
        return OAuth2(
            env, token_url=token_url, refresh_url=None if refresh_url == token_url else refresh_url
        )

    def _token_url(self, url: str | None) -> str | None:
        """On the API's own origin it is made relative, so that it moves with the base URL."""
        if not url or "//" not in url:
            return url
        if not (cleaned := clean_url(url)):
            return None
        cleaned += "/" if url.endswith("/") else ""
        parts = urlsplit(cleaned)
        if parts[:2] == urlsplit(self._api.server.url or "")[:2]:
            return "/" + parts._replace(scheme="", netloc="").geturl().lstrip("/")
        return cleaned


def _suffix(name: str) -> str:
    return snake_case(name).upper()[:40].rstrip("_") or "KEY"


def _purpose(scheme: Scheme) -> str:
    if isinstance(scheme, Basic):
        return "user:password"
    if isinstance(scheme, OAuth2):
        if not scheme.token_url:
            return "an access token"
        return "an access token; or add _CLIENT_ID and _CLIENT_SECRET to the name to fetch one"
    if isinstance(scheme, Bearer):
        return f"a token, sent after '{scheme.scheme}'"
    location, name = scheme.place()
    return f"sent verbatim as '{name}' in the {location}"
