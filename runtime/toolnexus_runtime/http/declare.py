"""`http_tool`: one HTTP endpoint as a tool."""

import re
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any, Literal

from ..errors import ArgumentError
from ..schemas.definitions import Definitions
from ..schemas.walk import JSONSchema
from ..tools.context import ToolContext
from ..tools.pairing import Pairing
from ..tools.redaction import MASK
from ..tools.result import ToolResult
from ..tools.rules import Budgets, Conditions, WireForm
from ..tools.select import check_select
from ..tools.tool import Arguments, Effects, Tool
from ..tools.variables import Variables
from .auth.schemes import Auth, alternatives_of
from .endpoint import BaseUrl, Endpoint
from .fingerprint import as_data
from .paging import HEADER, Paging
from .parameters import FORM, MULTIPART, Body, Param, is_json
from .polling import Polling
from .request import build_request
from .template import IN_QUERY, SAFE_METHODS, Operation, RequestTemplate
from .wire_forms import wire_form

HTTP_DEFAULT_TIMEOUT = 30.0

_BODIES = {
    "json": Body(),
    "form": Body(FORM),
    "multipart": Body(MULTIPART),
    "raw": Body("", whole=True),
}
# These need no check, which spares a large package the time.
_PLAIN_PATH = re.compile(r"@|[A-Za-z_]\w*(\.[A-Za-z_]\w*)*", re.ASCII)
_ROUTE = re.compile(r"[\w-]+ /")


@cache
def _exchange() -> Callable[[Operation, Arguments, ToolContext], Coroutine[Any, Any, ToolResult]]:
    """Import `exchange` on first use, since declaring a tool must not load the HTTP client."""
    from .exchange import exchange

    return exchange


class HttpTool(Operation):
    source = "http"

    def run(self, args: Arguments, ctx: ToolContext) -> Coroutine[Any, Any, ToolResult]:
        return _exchange()(self, args, ctx)

    def keeps_null(self, argument: str) -> bool:
        body = self.declaration.body
        if body is None or body.whole or not is_json(body.without_files or body.media_type):
            return False
        return self.declaration.param(argument).location == "body"

    def is_sent_as_text(self, argument: str) -> bool:
        param = self.declaration.param(argument)
        return param.location != "body" and not param.media_type

    def spread_names(self, args: Arguments) -> Iterator[str]:
        return self.declaration.spread_names(args)

    def wire_form(self, argument: str) -> WireForm:
        return wire_form(argument, self.declaration.param(argument), self.declaration.body)

    def descriptor(self) -> dict[str, Any]:
        more = {"paging": self.paging and self.paging.as_json(), "returns": self.returns}
        return super().descriptor() | {key: value for key, value in more.items() if value}

    def preview(self, args: Arguments, ctx: ToolContext) -> str:
        variables = Variables(ctx.credentials, masked=True)
        request = build_request(self.declaration, args, variables)
        for key in variables.in_base_url:
            request.url = request.url.replace(key, MASK, 1)
        return request.as_text()

    def behaviour(self, args: Arguments, ctx: ToolContext) -> object:
        return [as_data(self.declaration), self.request_text(args, ctx)]

    def request_text(self, args: Arguments, ctx: ToolContext) -> str:
        """It has the whole base URL, where a key may name the account."""
        variables = Variables(ctx.credentials, masked=True)
        return build_request(self.declaration, args, variables).as_text()


def http_tool(
    *,
    name: str,
    description: str,
    method: str,
    url: str | Endpoint | BaseUrl,
    headers: Mapping[str, str] | None = None,
    query: Iterable[str] | None = None,
    body: str | Body = "json",
    input_schema: JSONSchema | None = None,
    timeout: float | None = None,
    result_mode: str = "text",
    params: Mapping[str, Param] | None = None,
    accept: str | None = None,
    auth: Auth | None = None,
    pinned: Mapping[str, Any] | None = None,
    select: str | None = None,
    fails_when: str | None = None,
    retries: int = 0,
    confirm: bool = False,
    effects: Effects | None = None,
    tags: Iterable[str] = (),
    confirm_when: Conditions = None,
    deny_when: Conditions = None,
    budget: Budgets = None,
    paging: Paging | None = None,
    polling: Polling | Literal[False] | None = None,
    returns: str | None = None,
    reply_headers: Iterable[str] = (),
    other_routes: Sequence[str] = (),
    pairing: Pairing | None = None,
    definitions: Definitions | None = None,
    secrets: Iterable[str] = (),
    reveal: Iterable[str] = (),
    redact: Iterable[str] = (),
) -> Tool:
    """Declare an HTTP endpoint as a tool.

    Arguments fill the URL's `{placeholders}` first. Those named in `query` and `params` go where
    these say. The rest become the query for GET and HEAD, and the body for other methods.

    headers: sent with every call; `${VAR}` in a value is read at call time and never shown.
    body: "json", "form", "multipart", "raw" (the argument `body`, as it is) or a `Body`.
    timeout: seconds for the whole call.
    result_mode: "text" (verbatim), "json" (written again) or "status+text".
    auth: a scheme, `AllOf` several, or a list of alternatives.
    pinned: arguments that the model cannot set, each a value, an `Env`, or None to never send it.
    select: a JMESPath expression that is applied to a JSON result.
    fails_when: a JMESPath expression that is true of a 2xx reply which reports a failure.
    retries: further attempts after a passing fault, for idempotent calls only.
    confirm: whether a person must approve each call.
    confirm_when, deny_when: CEL conditions under which a call needs approval, or is refused.
    budget: how many calls, or how much of a total, a caller may spend in a period.
    paging: how a read gives its items a page at a time.
    polling: how to follow work that goes on after the reply. False ignores the reply's headers too.
    returns: a sketch of the reply, for a model that writes a `select` or a script.
    reply_headers: further headers of the reply to show. A cookie or a credential never is.
    other_routes: operations that have no tool, as "POST /orders/purge". No path value may spell one.
    pairing: for a write, the tools that read its target and reverse it.
    definitions: schemas that tools share, which `input_schema` refers to as `#/$defs/NAME`.
    secrets: fields of the reply that hold secrets, for which a model gets handles: "$.data.*".
    reveal, redact: fields that a model may see although they are secrets, and more to hide.
    """
    method = method.upper()
    effects = effects or Effects.of_method(method)
    if isinstance(body, str) and body not in _BODIES:
        raise ValueError(f"{name}: body must be a Body or one of {', '.join(_BODIES)}.")
    if result_mode not in ("text", "json", "status+text"):
        raise ValueError(f"{name}: result_mode must be text, json or status+text.")
    if retries and not (effects.idempotent or effects.read_only):
        raise ValueError(f"{name}: retries need an idempotent call. If this is one, set effects.")
    if paging and not effects.read_only:
        raise ValueError(f"{name}: only reads are paged. If this is one, set effects.")
    if pairing and effects.read_only:
        raise ValueError(f"{name}: only writes are paired. If this is one, set effects.")
    reading = paging.expressions.values() if paging else ()
    for expression in (select, fails_when, *reading, *(polling.expressions if polling else ())):
        if expression and not (expression.startswith(HEADER) or _PLAIN_PATH.fullmatch(expression)):
            _check_select(name, expression)
    if other_routes and (isinstance(other_routes, str) or not _are_routes(tuple(other_routes))):
        raise ValueError(f'{name}: other_routes must be a list such as ["POST /orders/purge"].')
    if isinstance(url, BaseUrl):
        url += ""
    base, template = (None, url) if isinstance(url, str) else (url.base, url.path)
    bodiless = method in SAFE_METHODS
    declaration = RequestTemplate(
        method=method,
        base=base,
        template=template,
        headers=headers or {},
        accept=accept,
        params=_routes(template, query or (), params or {}),
        body=body if isinstance(body, Body) else None if bodiless else _BODIES[body],
        auth=alternatives_of(auth),
        pinned=pinned or {},
    )
    return HttpTool(
        declaration,
        timeout=HTTP_DEFAULT_TIMEOUT if timeout is None else timeout,
        result_mode=result_mode,
        select=select,
        fails_when=fails_when,
        retries=retries,
        name=name,
        description=description,
        input_schema=input_schema,
        definitions=definitions,
        secrets=secrets,
        reveal=reveal,
        redact=redact,
        confirm=confirm,
        effects=effects,
        tags=tags,
        confirm_when=confirm_when,
        deny_when=deny_when,
        budget=budget,
        paging=paging,
        polling=polling,
        returns=returns,
        reply_headers=reply_headers,
        other_routes=other_routes,
        pairing=pairing,
    )


def _check_select(name: str, select: str) -> None:
    try:
        check_select(select, trusted=True)
    except ArgumentError as error:
        raise ValueError(f"{name}: {error}") from None


@lru_cache(maxsize=16)
def _are_routes(routes: tuple[str, ...]) -> bool:
    """Whether each line is a method and a path.

    Cached, because all the tools of a package may share one long list.
    """
    return all(isinstance(route, str) and _ROUTE.match(route) for route in routes)


def _routes(template: str, query: Iterable[str], params: Mapping[str, Param]) -> dict[str, Param]:
    names = [query] if isinstance(query, str) else query
    # A placeholder consumes its argument, even one that `query` names too.
    return {name: IN_QUERY for name in names if f"{{{name}}}" not in template} | dict(params)
