"""What an HTTP tool declares about its requests."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal
from urllib.parse import unquote

from ..tools.pairing import Pairing
from ..tools.tool import PAGE_LINK, Tool
from ..tools.variables import Variables
from .auth.schemes import Alternatives, Scheme, choose, scheme_in
from .endpoint import NO_TLS_FILES, BaseUrl, TlsFiles
from .paging import LINK_STYLES, Paging
from .parameters import Body, Encoding, Param
from .polling import Polling
from .reserved_names import ReservedNames, names_in

SAFE_METHODS = ("GET", "HEAD")
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")

IN_PATH, IN_QUERY, IN_BODY = Param("path"), Param("query"), Param("body")
_WHOLE = Encoding(explode=False)
_NO_HEADERS: frozenset[str] = frozenset()
_ORIGIN = re.compile(r"^\w+://[^/]*")


@dataclass(frozen=True)
class RequestTemplate:
    """Everything that decides what a tool sends. `template` follows `base`, or is a whole URL."""

    method: str
    base: BaseUrl | None
    template: str
    headers: Mapping[str, str]
    accept: str | None
    params: Mapping[str, Param]
    body: Body | None
    auth: Alternatives
    pinned: Mapping[str, Any]

    def param(self, argument: str) -> Param:
        if argument in self.params:
            return self.params[argument]
        if argument in self._placeholders:
            return IN_PATH
        return IN_BODY if self.body else IN_QUERY

    def schemes(self, variables: Variables, origin: str) -> tuple[Scheme, ...]:
        """Return the schemes that a request to `origin` is sent with."""
        chosen = choose(self.auth, variables, origin) if self.auth else ()
        if (implied := self.header_scheme) and not variables.has_secret(implied.env):
            return chosen + choose(((implied,),), variables, origin)
        return chosen

    def tls_files(self, variables: Variables) -> TlsFiles:
        return self.base.tls.files(variables) if self.base and self.base.tls else NO_TLS_FILES

    @property
    def every_scheme(self) -> list[Scheme]:
        declared = [scheme for schemes in self.auth for scheme in schemes]
        return [*declared, self.header_scheme] if self.header_scheme else declared

    def spread_names(self, args: Mapping[str, Any]) -> Iterator[str]:
        """The keys that objects among `args` turn into parameters or form fields of their own."""
        for argument, value in args.items():
            how: Encoding = self.param(argument)
            location = self.param(argument).location
            if location == "querystring" and isinstance(value, str):
                yield from map(unquote, names_in(value, "&"))
            if location == "body":
                how = self.body.encoding.get(argument, _WHOLE) if self.body else _WHOLE
            explodes = (
                how.style in (None, "form") and how.explode is not False and not how.media_type
            )
            if isinstance(value, dict) and (
                explodes and location != "header" or location == "querystring"
            ):
                yield from map(str, value)

    @cached_property
    def target(self) -> tuple[str, str]:
        """The template's path and query. What follows `#` only tells operations apart."""
        path, _, query = self.template.partition("#")[0].partition("?")
        return path, query

    @cached_property
    def segment_arguments(self) -> list[str] | None:
        """The arguments in the path, or None unless each is a whole segment in the simple style."""
        arguments = {p.name: name for name, p in self.params.items() if p.location == "path"}
        segments = (one for one in self.target[0].split("/") if "{" in one)
        names = [found and found[1] for found in map(PLACEHOLDER.fullmatch, segments)]
        found = [arguments.get(name, name) for name in names if name]
        is_simple = all(replace(self.param(name), name=None) == IN_PATH for name in found)
        return found if is_simple and len(found) == len(names) else None

    @cached_property
    def reserved(self) -> ReservedNames:
        return ReservedNames(self._reserved_places()).with_query(self.target[1])

    @cached_property
    def credential_headers(self) -> frozenset[str]:
        """The headers, in lower case, that carry a credential or the value of a variable."""
        places = [scheme.place() for schemes in self.auth for scheme in schemes]
        names = [name for location, name in places if location == "header"]
        names += [name for name, value in self.headers.items() if "${" in value]
        return frozenset(map(str.lower, names))

    @cached_property
    def header_scheme(self) -> Scheme | None:
        return scheme_in(self.headers)

    @cached_property
    def _placeholders(self) -> list[str]:
        return PLACEHOLDER.findall("?".join(self.target))

    def _reserved_places(self) -> Iterator[tuple[str, str]]:
        yield from (scheme.place() for schemes in self.auth for scheme in schemes)
        for argument in self.pinned:
            param = self.param(argument)
            yield param.location, param.name or argument
        for header, value in self.headers.items():
            if header.lower() == "cookie":
                yield from (("cookie", name) for name in names_in(value, ";"))
        if self.method == "POST":
            # Rails, Laravel and others would take this for the method, say for DELETE.
            yield "object", "_method"


class Operation(Tool):
    """An HTTP tool, as far as sending its request and reading the response depend on it."""

    def __init__(
        self,
        declaration: RequestTemplate,
        *,
        timeout: float,
        result_mode: str,
        select: str | None,
        fails_when: str | None,
        retries: int,
        paging: Paging | None,
        polling: Polling | Literal[False] | None,
        returns: str | None,
        reply_headers: Iterable[str],
        other_routes: Sequence[str],
        pairing: Pairing | None,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.declaration = declaration
        self.method = declaration.method
        self.path = _ORIGIN.sub("", declaration.template)
        self.timeout = timeout
        self.result_mode = result_mode
        self.select = select
        self.fails_when = fails_when
        self.retries = retries
        self.paging = paging
        self.polling = polling or None
        is_plain_read = self.effects.read_only and self.method in SAFE_METHODS
        self.may_start_operation = not is_plain_read if polling is None else bool(polling)
        self.returns = returns
        self.other_routes = other_routes
        names = [reply_headers] if isinstance(reply_headers, str) else reply_headers
        self.reply_headers = frozenset(map(str.lower, names)) if names else _NO_HEADERS
        self.pairing = pairing
        if pairing and pairing.action == "replace":
            self.merge_argument = "merge"
            while self.merge_argument in self._declared_schema.get("properties", ()):
                self.merge_argument += "_record"
        if paging is not None:
            declared = self._declared_schema.get("properties", ())
            self.takes_page_link = paging.style in LINK_STYLES and PAGE_LINK not in declared
            self.pages_argument = "max_pages"
            while self.pages_argument in declared:
                self.pages_argument = f"result_{self.pages_argument}"
