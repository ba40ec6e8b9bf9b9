"""Build a request from a declaration, arguments and variables. Nothing here does any I/O."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote

from ..errors import ArgumentError, ConfigurationError
from ..variables import MASK, Env, Variables
from . import styles
from .auth import Alternatives, Scheme, basic_authorization, choose
from .bodies import encode_body, form_pairs
from .endpoint import URL_SAFE, Address, BaseUrl, is_absolute, parse_address
from .layout import FORM, Body, Param, essence

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")

_IN_PATH, _IN_QUERY, _IN_BODY = Param("path"), Param("query"), Param("body")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_SEGMENT_BREAK = re.compile(r"[/\\]")
_ABSENT: Any = object()


@dataclass(frozen=True, slots=True)
class Declaration:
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


@dataclass(slots=True)
class Request:
    method: str
    url: str
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes | None = None
    base_url: str = ""
    schemes: tuple[Scheme, ...] = ()

    def set_header(self, name: str, value: str) -> None:
        if _CONTROL.search(value):
            raise ArgumentError(f"The header '{name}' cannot hold a line break or control code.")
        lowered = name.lower()
        for existing in [key for key in self.headers if key.lower() == lowered]:
            del self.headers[existing]
        self.headers[name] = value

    def as_text(self) -> str:
        lines = [f"{self.method} {self.url}", *(f"{k}: {v}" for k, v in self.headers.items())]
        if self.body is not None:
            lines += ["", self.body.decode(errors="backslashreplace")]
        return "\n".join(lines)


def build_request(declared: Declaration, args: Mapping[str, Any], variables: Variables) -> Request:
    try:
        return _Builder(declared, variables).build(args)
    except UnicodeError as error:
        reason = getattr(error, "reason", error)
        raise ArgumentError(f"Invalid arguments: some text cannot be encoded ({reason}).") from None
    except RecursionError:
        raise ArgumentError("Invalid arguments: a value is nested too deeply.") from None


class _Builder:
    def __init__(self, declared: Declaration, variables: Variables) -> None:
        self.declared = declared
        self.variables = variables
        self.request = Request(declared.method, "")
        self.query: list[str] = []
        self.cookies: list[str] = []
        self.fields: dict[str, Any] = {}
        self.whole_body = _ABSENT
        self.template = declared.template.partition("#")[0]
        self.placeholders = PLACEHOLDER.findall(self.template)
        self.path_values: dict[str, tuple[Any, Param]] = {}
        # Per location, the names that only the declaration may set.
        self.reserved: dict[str, set[str]] = {}

    def build(self, args: Mapping[str, Any]) -> Request:
        declared, request = self.declared, self.request
        pinned = {name: self._pinned_value(name, v) for name, v in declared.pinned.items()}
        self._reserve_names()
        if declared.accept:
            request.set_header("Accept", declared.accept)
        for name, value in args.items():
            if name not in pinned:
                self._place(name, value, trusted=False)
        self._refuse_reserved_fields()
        for name, value in pinned.items():
            if value is not None:
                self._place(name, value, trusted=True)
        address = self._address()
        request.schemes = choose(declared.auth, self.variables)
        for scheme in request.schemes:
            self._add_credential(scheme)
        self._add_body()
        self._add_declared_headers(address.login)
        query = "&".join(filter(None, [address.query, *self.query]))
        request.url = address.origin + (address.path or "/") + (f"?{query}" if query else "")
        return request

    def _pinned_value(self, name: str, value: Any) -> Any:
        if not isinstance(value, Env):
            return value
        if text := self.variables.setting(value.name):
            return value.parse(text)
        raise ConfigurationError(f"Set {value.name}, which holds the value of '{name}'.")

    def _param(self, name: str) -> Param:
        if name in self.declared.params:
            return self.declared.params[name]
        if name in self.placeholders:
            return _IN_PATH
        return _IN_BODY if self.declared.body else _IN_QUERY

    def _reserve_names(self) -> None:
        places = [scheme.place() for schemes in self.declared.auth for scheme in schemes]
        for name in self.declared.pinned:
            param = self._param(name)
            places.append((param.location, param.name or name))
        fixed = self.template.partition("?")[2].split("&")
        places += [("query", pair.partition("=")[0]) for pair in fixed if pair]
        for location, name in places:
            self.reserved.setdefault(location, set()).add(_canonical(name))

    def _refuse_reserved(self, location: str, names: Iterable[str]) -> None:
        if location not in self.reserved:
            return
        for name in names:
            candidate = _canonical(name)
            for taken in self.reserved[location]:
                # `a[b]` and `a` overwrite each other in servers that read brackets.
                shorter, longer = sorted((candidate, taken), key=len)
                if candidate == taken or longer.startswith(f"{shorter}["):
                    raise ArgumentError(f"'{unquote(name)}' is fixed, and no argument can set it.")

    def _refuse_reserved_fields(self) -> None:
        body = self.declared.body
        fields = self.whole_body if isinstance(self.whole_body, dict) else self.fields
        if body is None or not self.reserved:
            return
        if essence(body.media_type) == FORM:
            names = [name for name, _ in form_pairs(fields, body)]
            # Many servers read a form and the query as one set of parameters.
            self._refuse_reserved("query", names)
            self._refuse_reserved("body", names)
        else:
            spread = [v for k, v in fields.items() if k in body.encoding and isinstance(v, dict)]
            self._refuse_reserved("body", [*fields, *(key for value in spread for key in value)])

    def _place(self, argument: str, value: Any, *, trusted: bool) -> None:
        param = self._param(argument)
        name, location = param.name or argument, param.location
        if location == "body":
            self._place_in_body(name, value, param)
        elif location == "path":
            self.path_values[name] = (value, param)
        elif value is None:
            return
        elif location == "header":
            if not trusted:
                self._refuse_reserved(location, [name])
            self.request.set_header(name, styles.header_text(value, param))
        elif location == "cookie":
            encode = styles.escape_cookie if param.style == "cookie" else styles.escape
            self._add_pairs("cookie", styles.named_pairs(name, value, param, encode), trusted)
        elif location == "query":
            pairs = styles.named_pairs(name, value, param, styles.escape)
            self._add_pairs("query", pairs, trusted)
            if not trusted and isinstance(value, dict):
                self._refuse_reserved("body", (key for key, _ in pairs))
                self._refuse_reserved("path", (key for key, _ in pairs))
        else:
            self._place_querystring(value, param, trusted)

    def _place_in_body(self, name: str, value: Any, param: Param) -> None:
        whole = self.declared.body is not None and self.declared.body.whole
        if not whole or param is not _IN_BODY:
            self.fields[name] = value
        elif name == "body":
            self.whole_body = value

    def _place_querystring(self, value: Any, param: Param, trusted: bool) -> None:
        body = Body(param.media_type or FORM)
        if essence(body.media_type) != FORM:
            self.query.append(quote(encode_body(value, body).data, safe=""))
        elif isinstance(value, dict):
            self._add_pairs("query", form_pairs(value, body), trusted)
        else:
            pairs = (pair.partition("=") for pair in styles.text_of(value).split("&") if pair)
            keep = styles.escape_unreserved
            self._add_pairs("query", [(keep(name), keep(text)) for name, _, text in pairs], trusted)

    def _add_pairs(self, location: str, pairs: styles.Pairs, trusted: bool) -> None:
        if not trusted:
            self._refuse_reserved(location, (name for name, _ in pairs))
        target = self.query if location == "query" else self.cookies
        target += [f"{name}={value}" for name, value in pairs]

    def _address(self) -> Address:
        path_template, _, query_template = self.template.partition("?")
        path = self._fill(path_template, in_path=True)
        query = self._fill(query_template, in_path=False)
        if self.declared.base is None:
            if not is_absolute(path):
                raise ConfigurationError("The tool's url must be an http:// or https:// URL.")
            self.request.base_url = path
            return parse_address(path)._replace(query=query)
        self.request.base_url = self.declared.base.resolve(self.variables)
        base = parse_address(self.request.base_url)
        path = base.path.rstrip("/") + (path if path[:1] in ("/", "") else f"/{path}")
        return base._replace(path=path, query="&".join(filter(None, [base.query, query])))

    def _fill(self, template: str, *, in_path: bool) -> str:
        pieces = PLACEHOLDER.split(template)
        if self.declared.base is not None or not in_path:
            pieces[::2] = [quote(literal, safe=URL_SAFE) for literal in pieces[::2]]
        if len(pieces) == 1:
            return pieces[0]
        skeleton = "x".join(pieces[::2])
        pieces[1::2] = [self._placeholder_text(name, in_path) for name in pieces[1::2]]
        filled = "".join(pieces)
        if in_path and _dot_segments(filled.split("/")) > _dot_segments(skeleton.split("/")):
            raise ArgumentError("Together, the path arguments make a '.' or '..' segment.")
        return filled

    def _placeholder_text(self, name: str, in_path: bool) -> str:
        value, param = self.path_values.get(name, (None, _IN_PATH))
        if value is None:
            raise ArgumentError(f"Invalid arguments: missing required argument '{name}'.")
        text = styles.path_text(name, value, param)
        if in_path and (not text or _dot_segments(_SEGMENT_BREAK.split(unquote(text)))):
            raise ArgumentError(
                f"'{name}' is part of the path, so it cannot be empty or hold a '.' or '..' segment."
            )
        return text

    def _add_credential(self, scheme: Scheme) -> None:
        location, name = scheme.place()
        value = scheme.value(self.variables)
        if location == "header":
            self.request.set_header(name, value)
        elif location == "cookie":
            self.cookies.append(f"{styles.escape_cookie(name)}={styles.escape_cookie(value)}")
        elif location == "query":
            shown = value if value == MASK else styles.escape(value)
            self.query.append(f"{styles.escape(name)}={shown}")
        else:
            self.fields[name] = value

    def _add_body(self) -> None:
        body, value = self.declared.body, self.whole_body
        if body is None:
            return
        if value is _ABSENT:
            if not self.fields and not body.required:
                return
            value = self.fields
        elif self.fields:
            if not isinstance(value, dict):
                raise ArgumentError("Invalid arguments: 'body' must be an object.")
            value = value | self.fields
        self.request.body, media_type = encode_body(value, body)
        if media_type:
            self.request.set_header("Content-Type", media_type)

    def _add_declared_headers(self, login: str) -> None:
        request = self.request
        if login and not any(name.lower() == "authorization" for name in request.headers):
            request.set_header("Authorization", basic_authorization(login, self.variables))
        for name, template in self.declared.headers.items():
            value = self.variables.expand_secrets(template) if "${" in template else template
            if name.lower() == "cookie":
                self.cookies.append(value)
            else:
                request.set_header(name, value)
        if self.cookies:
            request.set_header("Cookie", "; ".join(self.cookies))


def _canonical(name: str) -> str:
    """A name as the most lenient server would read it."""
    return re.sub(r"[ .]", "_", unquote(name).strip().casefold()).removesuffix("[]")


def _dot_segments(segments: Sequence[str]) -> int:
    return sum(segment in (".", "..") for segment in segments)
