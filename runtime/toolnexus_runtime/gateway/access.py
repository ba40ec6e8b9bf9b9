"""What each caller may use: its tools, and its credentials for the API."""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import lru_cache, partial

from ..catalog import CatalogOptions
from ..errors import NOT_RUN, Refusal
from ..http.routes import RouteTable
from ..tools.context import MAX_RESPONSE_BYTES, AnyTransport, ToolContext
from ..tools.tool import Tool
from ..tools.toolset import ToolSet
from .call import Call
from .principal import Principal
from .subsets import Subsets

Credentials = Mapping[str, str] | None
CredentialsHook = Callable[[Principal], Credentials | Awaitable[Credentials]]

_MOST_CONTEXTS = 1024


class Access:
    def __init__(
        self,
        tools: ToolSet,
        builtins: Iterable[Tool] = (),
        *,
        catalog: CatalogOptions | None = None,
        credentials: CredentialsHook | None = None,
        max_response_bytes: int = MAX_RESPONSE_BYTES,
        transport: AnyTransport | None = None,
    ) -> None:
        self.tools = tools
        self.builtins = ToolSet(builtins)
        self._credentials = credentials
        self._max_response_bytes = max_response_bytes
        self._transport = transport
        self._routes = 0, RouteTable(())
        self.tools_of = Subsets(tools, catalog, self.builtins).of
        # By the caller's name. Calls can share one, since whoever changes a context copies it.
        self.operator_context = lru_cache(_MOST_CONTEXTS)(partial(self._context, None))

    def check_route(self, call: Call, tool: Tool) -> None:
        """Refuse a call whose path values would send it to another operation, past its guards."""
        if "{" not in (tool.path or ""):
            return
        size = len(self.tools) + len(self.tools.whole)
        if self._routes[0] != size:  # A registry can grow between calls.
            self._routes = size, RouteTable(self.tools.with_siblings())
        for route in self._routes[1].spelled_by(tool, call.arguments):
            own = self.tools_of(call.principal)
            if own.is_open_read(route, tool):
                continue
            if route.tool and own.tools.get(route.tool.name) is route.tool:
                advice = f"{route.method} {route.path}. If you mean that, call '{route.tool.name}'"
            else:
                advice = "one that you have no tool for. Use another value, or tell the user"
            message = (
                f"Invalid arguments: a value in the path would send this request to another "
                f"operation, {advice}. {NOT_RUN}."
            )
            raise Refusal("tool-args-invalid", message, tool=tool.name)

    @property
    def has_hook(self) -> bool:
        """Whether callers may have credentials of their own, which `context` then awaits."""
        return self._credentials is not None

    async def context(self, principal: Principal) -> ToolContext:
        own = await ask_hook(self._credentials, principal) if self._credentials else None
        return self._context(own, principal.name)

    def _context(self, credentials: Credentials, caller: str) -> ToolContext:
        return ToolContext(
            credentials=credentials,
            caller=caller,
            max_response_bytes=self._max_response_bytes,
            transport=self._transport,
        )


async def ask_hook(hook: CredentialsHook, principal: Principal) -> Credentials:
    try:
        found = hook(principal)
        return await found if inspect.isawaitable(found) else found
    except Refusal:
        raise
    except Exception as error:  # noqa: BLE001
        # Only the type: a secret store's message may quote what it holds.
        message = f"The credentials of '{principal.name}' cannot be had ({type(error).__name__})."
        raise Refusal("credentials-unavailable", message) from None
