"""What each caller may use: its tools, and its credentials for the API."""

import difflib
import inspect
from collections.abc import Awaitable, Callable, Collection, Hashable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, cast

from .calls import Refusal
from .principal import Principal
from .registry import Registry
from .selectors import SelectorError
from .tool import MAX_RESPONSE_BYTES, Tool, ToolContext

if TYPE_CHECKING:
    from .catalog import Catalog, CatalogOptions

Credentials = Mapping[str, str] | None
CredentialsHook = Callable[[Principal], Credentials | Awaitable[Credentials]]

_LONGEST_NAME = 128


class View:
    """One subset of the tools, shared by all the callers that have it."""

    def __init__(self, registry: Registry, options: "CatalogOptions | None") -> None:
        self.registry = registry
        self.catalog: Catalog | None = None
        if options is not None:
            from . import catalog

            self.catalog = catalog.Catalog(registry, options)

    def tool(self, name: str) -> Tool:
        tool = self.registry.get(name)
        if tool is None and self.catalog is not None:
            tool = self.catalog.own_tool(name)
        if tool is None:
            name = name[:_LONGEST_NAME]
            near = difflib.get_close_matches(name, self.registry.names(), n=3)
            hint = f" Did you mean {', '.join(near)}?" if near else ""
            raise Refusal("tool-not-found", f"No tool is named '{name}'.{hint}", tool=name)
        return tool


class Access:
    def __init__(
        self,
        registry: Registry,
        *,
        catalog: "CatalogOptions | None" = None,
        credentials: CredentialsHook | None = None,
        max_response_bytes: int = MAX_RESPONSE_BYTES,
    ) -> None:
        self.registry = registry
        self._catalog = catalog
        self._credentials = credentials
        self._max_response_bytes = max_response_bytes
        self._views = lru_cache(maxsize=256)(self._make_view)

    def view(self, principal: Principal) -> View:
        try:
            return self._views(cast(Hashable, principal.tools), principal.hosted)
        except SelectorError:
            # The selector's own message suggests names, which this caller may not be meant to see.
            message = f"The tools that '{principal.name}' is given do not match this server's."
            raise Refusal("forbidden", message) from None

    async def context(self, principal: Principal) -> ToolContext:
        return ToolContext(
            credentials=await _ask(self._credentials, principal) if self._credentials else None,
            caller=principal.name,
            max_response_bytes=self._max_response_bytes,
        )

    def _make_view(self, selectors: Collection[str] | None, hosted: bool) -> View:
        registry = self.registry if selectors is None else self.registry.subset(selectors)
        return View(registry.hosted() if hosted else registry, self._catalog)


async def _ask(hook: CredentialsHook, principal: Principal) -> Credentials:
    try:
        found = hook(principal)
        return await found if inspect.isawaitable(found) else found
    except Exception as error:  # noqa: BLE001
        # Only the type: a secret store's message may quote what it holds.
        message = f"The credentials of '{principal.name}' cannot be had ({type(error).__name__})."
        raise Refusal("credentials-unavailable", message) from None
