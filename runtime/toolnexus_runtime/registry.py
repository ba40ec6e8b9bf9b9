"""A set of tools with unique names."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from .tool import Arguments, Tool, ToolContext, ToolResult

if TYPE_CHECKING:
    from .gateway import Gateway


class Registry:
    """Tools in a stable order. `Registry([*one, *other])` joins two registries."""

    def __init__(self, tools: Iterable[Tool] = ()) -> None:
        self._tools: dict[str, Tool] = {}
        for tool in tools:
            self.add(tool)

    def add(self, tool: Tool) -> Tool:
        if self._tools.setdefault(tool.name, tool) is not tool:
            raise ValueError(
                f"Two tools are named '{tool.name}'. Rename one of them: for a generated tool, set "
                "its `name` in toolnexus.toml, or give its package a `--name-prefix`."
            )
        return tool

    def __iter__(self) -> Iterator[Tool]:
        return iter(self._tools.values())

    def __len__(self) -> int:
        return len(self._tools)

    def __contains__(self, name: object) -> bool:
        return name in self._tools

    def __getitem__(self, name: str) -> Tool:
        return self._tools[name]

    def __repr__(self) -> str:
        return f"<Registry of {len(self)} tools>"

    def get(self, name: str) -> Tool | None:
        return self._tools.get(name)

    def names(self) -> list[str]:
        return list(self._tools)

    def subset(self, *selectors: str | Iterable[str]) -> "Registry":
        """The tools that match any selector: a name, or a `tag:`, `method:` or `path:` glob."""
        from .selectors import select

        flat = [one for s in selectors for one in ([s] if isinstance(s, str) else s)]
        return Registry(select(list(self), flat))

    def hosted(self) -> "Registry":
        """The tools that need no approval, for a host that cannot come back for a result."""
        return Registry(tool for tool in self if not tool.confirm)

    async def call(
        self, name: str, args: Arguments | None = None, ctx: ToolContext | None = None
    ) -> ToolResult:
        """Call a tool through the gateway. One that needs approval is refused."""
        return await self._gateway.call(name, args or {}, ctx)

    @cached_property
    def _gateway(self) -> "Gateway":
        from .gateway import Gateway

        return Gateway(self)
