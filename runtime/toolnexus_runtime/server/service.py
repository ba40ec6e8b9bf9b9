"""A gateway with its stores and options: all that a server is, apart from its transport."""

import asyncio
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal, TypedDict

from ..access import CredentialsHook
from ..approvals import Store, StoreUnavailable, default_store_path, open_store
from ..approvals.desk import Desk, Recall
from ..approvals.keys import IdempotencyKeys
from ..approvals.store import StoreLike
from ..audit import AuditSink, to_stderr
from ..catalog import Catalog, CatalogOptions
from ..gateway import Gateway
from ..limits import Limits
from ..principal import Principal
from ..registry import Registry

_SWEEP_SECONDS = 600


class Options(TypedDict, total=False):
    """The keywords that every way of serving takes."""

    approvals: StoreLike | None
    idempotency: StoreLike | None
    credentials: CredentialsHook | None
    audit: AuditSink | None
    client_approval: bool
    search: bool
    pinned: tuple[str, ...]
    schemas: Literal["declared", "portable"]
    schema_budget: int
    select: bool
    max_result_chars: int
    max_request_bytes: int
    max_response_bytes: int
    max_calls: int
    max_calls_per_caller: int
    max_pending: int
    approval_seconds: float
    retention_seconds: float
    lease_seconds: float


class Service:
    def __init__(
        self, tools: Registry, options: Options, *, rest: bool, recall: Recall | None = None
    ) -> None:
        if unknown := options.keys() - Options.__annotations__.keys():
            raise TypeError(f"There is no option named {', '.join(sorted(unknown))}.")
        self.limits = Limits(**_share(options, Limits))
        self.shown = CatalogOptions(**_share(options, CatalogOptions))
        self.client_approval = options.get("client_approval", False)
        tools.subset(self.shown.pinned)  # Raises for a selector that matches nothing.
        self.gateway = Gateway(
            tools,
            limits=self.limits,
            catalog=self.shown,
            credentials=options.get("credentials"),
            audit=options.get("audit", to_stderr),
        )
        self.stores: list[Store] = []
        if rest or any(tool.confirm for tool in tools):
            store = open_store(options.get("approvals") or _default_store(tools))
            self.gateway.desk = Desk(self.gateway, store, recall)
            key_store = open_store(options.get("idempotency") or store)
            self.gateway.keys = IdempotencyKeys(key_store, self.limits)
            self.stores = list(dict.fromkeys([store, key_store]))

    def catalog(self, principal: Principal) -> Catalog:
        catalog = self.gateway.access.view(principal).catalog
        assert catalog is not None
        return catalog

    async def keep_house(self) -> None:
        """Delete what has outlived its retention, now and from time to time."""
        desk, keys = self.gateway.desk, self.gateway.keys
        while desk and keys:
            with suppress(StoreUnavailable):
                await desk.ledger.sweep()
                await keys.sweep()
            await asyncio.sleep(max(1, min(_SWEEP_SECONDS, self.limits.retention_seconds)))

    def stop_waiting(self) -> None:
        """Answer the calls that only wait for a decision, so that they do not hold up an exit."""
        if self.gateway.desk:
            self.gateway.desk.stopping = True

    async def finish(self) -> None:
        """Wait for the calls that were claimed in a store, then disconnect from the stores."""
        if self.gateway.keys and self.gateway.desk:
            await self.gateway.keys.work.drain()
            await self.gateway.desk.work.drain()
        for store in self.stores:
            await asyncio.to_thread(store.close)


def _share(options: Options, owner: Any) -> dict[str, Any]:
    names = {field.name for field in fields(owner)}
    return {name: value for name, value in options.items() if name in names}


def _default_store(tools: Registry) -> Path:
    # A registry has no path. Its names keep two apps in one folder from seeing each other's calls.
    return default_store_path("app", [str(Path.cwd()), *tools.names()])
