"""The `[login]` table: an API's own login endpoint, which signs tools in and is itself no tool."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from toolnexus_runtime import Session
from toolnexus_runtime.errors import ArgumentError
from toolnexus_runtime.http.endpoint import is_absolute, parse_address
from toolnexus_runtime.http.paging import HEADER
from toolnexus_runtime.http.parameters import FORM, MULTIPART, essence
from toolnexus_runtime.tools.select import check_select
from toolnexus_runtime.tools.variables import REFERENCE

from ..document.security import HTTP_TOKEN
from ..model import Api, SecurityScheme
from ..options import Login
from ..problems import GenerationError, some, suggestion
from .arguments import Arguments
from .curation import Candidate
from .flags import parse_headers
from .words import snake_case

_PASSWORD = re.compile(r"(^|_)(pass(word|wd|phrase)?|pwd|secret|api_?key)$")
_USER = re.compile(r"(^|_)(user_?(name|id)?|e_?mail(_address)?|login|identifier|identity|account)$")
_LOGIN_PATH = re.compile(r"/((log|sign)[-_]?in|authenticate)/?$", re.IGNORECASE)
_PLACES = ("header", "query", "cookie")


class LoginEndpoint:
    def __init__(
        self,
        login: Login,
        api: Api,
        candidates: list[Candidate],
        arguments: Mapping[str, Arguments],
    ) -> None:
        self._login = login
        self._api = api
        if bool(login.operation) == bool(login.url):
            raise _error('needs either `operation`, such as "POST /login", or `url`.')
        self.candidate = _find(login, candidates)
        self._arguments = arguments[self.candidate.operation.key] if self.candidate else None

    def scheme_among(self, schemes: Mapping[str, SecurityScheme]) -> SecurityScheme | None:
        """The one that the session is for, if the document has it."""
        login = self._login
        usable = {n: s for n, s in schemes.items() if s.kind in ("apiKey", "bearer", "oauth2")}
        if login.scheme is not None:
            if login.scheme not in usable:
                hint = suggestion(login.scheme, usable) or f" It has {', '.join(usable) or 'none'}."
                raise _error(
                    f"names '{login.scheme}', which is no token's scheme in the document.{hint}"
                )
            return usable[login.scheme]
        fitting = list(usable.values())
        if given := self._place():
            places = {(location, name.lower()) for location, name in given.items()}
            fitting = [s for s in fitting if (s.location, s.parameter.lower()) in places]
        elif not login.token and any(scheme.location == "cookie" for scheme in fitting):
            fitting = [scheme for scheme in fitting if scheme.location == "cookie"]
        if len(fitting) > 1:
            raise _error(
                f"must say with `scheme` which it is for: {', '.join(s.name for s in fitting)}."
            )
        return fitting[0] if fitting else None

    def session(self, env: str, scheme: SecurityScheme | None) -> Session:
        login, place = self._login, self._place()
        prefix = login.prefix
        if scheme and scheme.kind == "apiKey":
            place = place or {scheme.location: scheme.parameter}
        elif scheme and prefix is None and scheme.prefix != "Bearer":
            prefix = f"{scheme.prefix} "
        if not login.token and "cookie" not in place and (scheme or place):
            raise _error(
                'needs `token`: where the reply has it, such as "access_token". For a session '
                "that is a cookie, give `cookie` its name."
            )
        self._check()
        basic = self._takes_basic() if login.basic is None else login.basic
        media_type = essence(self._arguments.media_type) if self._arguments else ""
        try:
            return Session(
                env,
                url=self._url(),
                method=self.candidate.method if self.candidate else "POST",
                fields=login.fields or ({} if basic or login.headers else self._usual_fields(env)),
                headers=parse_headers(login.headers),
                form=media_type in (FORM, MULTIPART) if login.form is None else login.form,
                basic=basic,
                token=login.token,
                expires_in=login.expires_in,
                header=place.get("header"),
                query=place.get("query"),
                cookie=place.get("cookie"),
                prefix=prefix,
                csrf_cookie=login.csrf_cookie,
                csrf_header=login.csrf_header,
                expired=tuple(login.expired),
            )
        except ValueError as error:
            raise _error(f"cannot be used: {error}") from None

    def _place(self) -> dict[str, str]:
        return {place: name for place in _PLACES if (name := getattr(self._login, place))}

    def _url(self) -> str:
        if self._login.url:
            return self._login.url
        assert self.candidate is not None
        operation = self.candidate.operation
        if "{" in operation.path:
            raise _error(
                f"is for {operation.key}, which has a placeholder. Give its `url` instead."
            )
        servers = (other.server for other in self._api.operations if other.key != operation.key)
        is_apart = operation.server.url and operation.server not in (self._api.server, *servers)
        return f"{operation.server.url}{operation.path}" if is_apart else operation.path

    def _takes_basic(self) -> bool:
        security = self.candidate.operation.security if self.candidate else []
        schemes = (self._api.schemes.get(name) for option in security for name in option)
        has_body = self._login.fields or (self._arguments and self._arguments.media_type)
        return not has_body and any(scheme and scheme.kind == "basic" for scheme in schemes)

    def _usual_fields(self, env: str) -> dict[str, str]:
        """A user and a password, if the operation's body takes those and needs nothing else."""
        body = [one for one in self._arguments or () if one.location == "body"]
        body.sort(key=lambda argument: not argument.required)
        fields = {}
        for pattern, ending in ((_USER, "USERNAME"), (_PASSWORD, "PASSWORD")):
            for argument in [one for one in body if pattern.search(snake_case(one.wire_name))][:1]:
                fields[argument.wire_name] = f"${{{env}_{ending}}}"
        if len(fields) < 2 or any(one.required and one.wire_name not in fields for one in body):
            raise _error(
                "needs `fields`, since the document does not tell what to send. For example: "
                f'fields = {{ user = "${{{env}_USERNAME}}", password = "${{{env}_PASSWORD}}" }}'
            )
        return fields

    def _check(self) -> None:
        login = self._login
        for name in _literal_secrets(login.fields, ""):
            raise _error(
                f"holds a credential in '{name}', which would be committed. Name a variable "
                f'instead: {name} = "${{API_PASSWORD}}"'
            )
        url = login.url or "/"
        if not url.startswith("/") and (not is_absolute(url) or parse_address(url).login):
            raise _error(
                "needs a `url` that is a path, or an http:// or https:// URL with no login."
            )
        for name in filter(None, (login.header, login.csrf_header)):
            if not HTTP_TOKEN.fullmatch(name):
                raise _error(f"names the header '{name}', which is no header's name.")
        for expression in filter(None, (login.token, login.expires_in)):
            try:
                if not expression.startswith(HEADER):
                    check_select(expression, trusted=True)
            except ArgumentError as error:
                raise _error(f"cannot be used: {error}") from None


def login_tool_notes(chosen: list[Candidate], api: Api) -> list[str]:
    """A tool that signs in shows a model the password, and no later call gets its session."""
    token_urls = [url for s in api.schemes.values() if (url := s.token_urls.get("password"))]
    endings = tuple(f"/{url.lstrip('./')}" for url in token_urls)
    posts = [candidate for candidate in chosen if candidate.method == "POST"]
    issuing = [c.name for c in posts if c.path != "/" and any(u.endswith(c.path) for u in endings)]
    others = [c.name for c in posts if _LOGIN_PATH.search(c.path) and c.name not in issuing]
    notes = [
        f"Tools fetch their own tokens, so a model needs no {name}, which takes a password. Leave "
        f"it out with --exclude {name}."
        for name in issuing
    ]
    if others:
        notes.append(
            f"No later call gets the token or cookie that a tool is given: {some(others)}. To sign "
            f'in there, put [login] with operation = "{others[0]}" in toolnexus.toml.'
        )
    return notes


def _find(login: Login, candidates: list[Candidate]) -> Candidate | None:
    known = {c.operation.key: c for c in candidates} | {c.name: c for c in candidates}
    if login.operation is None:
        return known.get(f"POST {login.url}")
    if login.operation not in known:
        hint = suggestion(login.operation, known) or " If it lacks the endpoint, give its `url`."
        raise _error(f"names '{login.operation}', which is no operation of the document.{hint}")
    return known[login.operation]


def _literal_secrets(value: Any, name: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _literal_secrets(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _literal_secrets(item, name)
    elif _PASSWORD.search(snake_case(name)) and not isinstance(value, bool):
        yield from [] if REFERENCE.search(str(value)) else [name]


def _error(text: str) -> GenerationError:
    return GenerationError(f"[login] {text}")
