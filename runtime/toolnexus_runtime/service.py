"""The gateway with its store and options: all that a server is, apart from its transport."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from .approvals.follower import CallerLookup
from .approvals.idempotency import IdempotencyKeys
from .approvals.inbox import Inbox
from .approvals.layer import AskForApproval, pause_for_operation
from .approvals.notices.addresses import read_addresses
from .approvals.notices.notifier import Notifier
from .approvals.resume_tool import RESUME_TOOL, resume_approval
from .approvals.service import ApprovalService
from .approvals.store import ApprovalStore
from .capacity.log import stderr_log
from .catalog import Catalog, CatalogOptions
from .changes.comparing import Comparer
from .changes.layer import RecordChanges
from .changes.merge import MergeRecord
from .changes.store import ChangeStore
from .changes.undo import UndoService, undo_tool
from .errors import Refusal
from .extras import require_extra
from .gateway.access import Access
from .gateway.audit import audit, to_stderr
from .gateway.call import Handler
from .gateway.chain import build_chain
from .gateway.core import Core
from .gateway.default_store import program_store
from .gateway.events import Step
from .gateway.file_limits import fitted
from .gateway.folder import Folder, open_file_tool, save_file_tool
from .gateway.limits import Limits
from .gateway.presenter import Presenter, read_result_tool
from .gateway.principal import LOCAL_CALLER, Principal
from .gateway.revealing import TerminalReveals
from .gateway.startup import check_tools
from .logins.startup import set_up_logins
from .options import ServerOptions, checked, made_from, public_url_of
from .storage import open_store
from .storage.claims import Claims
from .storage.sealing import given_keys
from .storage.store import RETRY_SECONDS, StoreFormatError, StoreUnavailable
from .telemetry.telemetry import Telemetry
from .tools.builtin_names import (
    API_LOGIN,
    OPEN_FILE,
    READ_RESULT,
    RESUME_APPROVAL,
    RUN_SCRIPT,
    SAVE_FILE,
    UNDO_CHANGE,
    unused,
)
from .tools.tool import Tool
from .tools.toolset import ToolSet

if TYPE_CHECKING:
    from .scripts.service import ScriptService

_SWEEP_SECONDS = 600
# How often it looks for what was done in a terminal, to write the audit lines.
_DECISIONS_SECONDS, _REVEALS_SECONDS = 1, 2


class Service:
    """Wires the parts of a gateway together. `invoke` makes a call.

    `rest` says that callers may bring idempotency keys, which need a store whatever the tools.

    `public_url` is where people reach the server, for the links that it gives them.
    `is_server` lets it raise the process's limit on open files.
    `runs_calls` is false for a process that only reviews, and may lack the API's credentials.
    """

    def __init__(
        self,
        tools: ToolSet,
        options: ServerOptions,
        *,
        rest: bool,
        lookup: CallerLookup | None = None,
        is_server: bool = False,
        runs_calls: bool = True,
    ) -> None:
        options = checked(options)
        self.runs_calls = runs_calls
        limits = made_from(options, Limits)
        self.limits, self.limits_warning = fitted(limits) if is_server else (limits, None)
        self.catalog_options = made_from(options, CatalogOptions)
        self.client_approval = options.get("client_approval", False)
        self.public_url = public_url_of(options)
        tools.subset(self.catalog_options.pinned)  # Raises for a selector that matches nothing.
        check_tools(tools)
        given_keys()  # Raises for a key that is too short.
        self.store = open_store(options.get("approvals") or program_store(tools))
        key_store = open_store(options.get("idempotency") or self.store)
        claims = Claims(self.limits.lease_seconds)
        logins = set_up_logins(
            tools,
            self.store,
            claims,
            lambda: self.public_url,
            user_login=options.get("user_login", False),
            has_callers=lookup is not None,
            credentials=options.get("credentials"),
        )
        self.login = logins.tool if logins else None
        # The stores without which some call must be refused. A cut result can do without one.
        may_ask = any(tool.may_ask or tool.rules.budget for tool in tools)
        needs_store = rest or lookup or may_ask or options.get("scripts")
        self.stores = list(dict.fromkeys([self.store, key_store])) if needs_store else []
        builtins = self._builtin_tools(tools, options)
        access = Access(
            tools,
            builtins.values(),
            catalog=self.catalog_options,
            credentials=logins.credentials if logins else options.get("credentials"),
            max_response_bytes=self.limits.max_response_bytes,
            transport=options.get("transport"),
        )
        self.core = core = Core(access, self.store, self.limits, claims)
        audit(core.events, options.get("audit", to_stderr), options.get("audit_required", False))
        records = ApprovalStore(core, audits_terminal=runs_calls)
        is_recording = options.get("record_changes", True)
        self.changes = changes = ChangeStore(self.store, self.limits) if is_recording else None
        compare = Comparer(core, can_undo=is_recording)
        self._scripts: ScriptService | None = None
        if script := builtins.get(RUN_SCRIPT):
            from .scripts import service

            self._scripts = service.ScriptService(script, core, records, compare)
        undo = None
        if changes and UNDO_CHANGE in builtins:
            undo = UndoService(builtins[UNDO_CHANGE], core, records, changes)
        self.approvals = approvals = ApprovalService(
            core,
            records,
            lookup=lookup,
            compare=compare,
            on_operation_end=changes.settle if changes else None,
            scripts=[one for one in (self._scripts, undo) if one],
            logins=logins,
        )
        keys = IdempotencyKeys(core, key_store, approvals)
        self.presenter = Presenter(core)
        counted = {self.store, key_store} if options.get("metrics") else None
        self.telemetry = Telemetry(core, options.get("transport"), counted)
        handlers: dict[str, Handler] = {
            RESUME_APPROVAL: partial(resume_approval, approvals),
            READ_RESULT: self.presenter.answer,
        }
        self._sweeps = [records.sweep, keys.sweep, core.budgets.sweep, core.results.sweep]
        self._sweeps.append(Inbox(records).catch_up)
        if changes:
            self._sweeps.append(changes.sweep)
        if undo:
            handlers[UNDO_CHANGE] = undo.answer
            self._sweeps.append(undo.sweep)
        if self._scripts:
            handlers[RUN_SCRIPT] = partial(self._scripts.answer, approvals)
            self._sweeps.append(self._scripts.sweep)
        if root := options.get("files"):
            folder = Folder(root, core.handles)
            handlers |= {OPEN_FILE: folder.open, SAVE_FILE: folder.save}
        if self.login:
            handlers[API_LOGIN] = self.login.answer
            self._sweeps += [self.login.accounts.vault.sweep, self.login.flow.steps.sweep]
        pause = partial(pause_for_operation, approvals)
        self.invoke = build_chain(
            core,
            idempotency=keys,
            logins=logins,
            on_operation_end=changes.settle if changes else None,
            merge=MergeRecord(core),
            changes=RecordChanges(core, changes, unused(UNDO_CHANGE, tools)),
            approval=AskForApproval(approvals),
            pause_for_operation=pause if RESUME_APPROVAL in builtins else None,
            builtins={tool.name: handlers[usual] for usual, tool in builtins.items()},
            telemetry=self.telemetry.layer,
            gives_handles=True,
        )
        self._notifier = self._notifier_for(options, rest)
        self.store_faults = self._check_stores()

    def catalog(self, principal: Principal) -> Catalog:
        catalog = self.core.access.tools_of(principal).catalog
        assert catalog is not None
        return catalog

    async def run_background_tasks(self) -> None:
        """Prepare search, send notices, follow what waits, and delete what has outlived its retention."""
        if self.catalog_options.search:
            self.catalog(LOCAL_CALLER).start()
        async with asyncio.TaskGroup() as tasks:
            sweep_seconds = max(1, min(_SWEEP_SECONDS, self.limits.retention_seconds))
            tasks.create_task(self._repeat(sweep_seconds, *self._sweeps))
            tasks.create_task(self._repeat(_REVEALS_SECONDS, TerminalReveals(self.core).audit))
            tasks.create_task(self._repeat(RETRY_SECONDS, self.store.write_overdue))
            if self.runs_calls:
                tasks.create_task(self.approvals.follower.run(self.invoke))
            if self.stores:
                decisions = self.approvals.records.audit_terminal_decisions
                tasks.create_task(self._repeat(_DECISIONS_SECONDS, decisions))
            if self._notifier:
                tasks.create_task(self._notifier.run())
            if self.telemetry.metrics:
                tasks.create_task(self.telemetry.metrics.keep_current())

    def stop_waiting(self) -> None:
        """Answer the calls that only wait for a decision, so that they do not hold up an exit."""
        self.approvals.watcher.is_stopping = True

    async def finish(self) -> None:
        """Wait for the calls that were claimed in a store, then disconnect from the stores."""
        if self._notifier:
            await self._notifier.stop()
        with suppress(TimeoutError):
            async with asyncio.timeout(self.limits.grace_seconds):
                await self.core.claims.drain()
        if self._scripts:
            await self._scripts.close()
        for store in {self.store, *self.stores}:
            await asyncio.to_thread(store.close)
        await self.telemetry.finish()
        # A worker process runs no exit hook.
        stderr_log().flush()

    async def _repeat(self, seconds: float, *jobs: Callable[[], Awaitable[None]]) -> None:
        while True:
            with suppress(Refusal):
                # A server that has stored nothing yet should leave no file behind.
                for job in jobs if self.store.exists() else ():
                    await job()
            await asyncio.sleep(seconds)

    def _notifier_for(self, options: ServerOptions, has_page: bool) -> Notifier | None:
        if not (given := options.get("notify")):
            return None
        if has_page and self.public_url is None:
            raise ValueError(
                "A notice links to the review page, so give the address at which reviewers reach "
                "this server: --public-url, or public_url=."
            )
        queue = self.approvals.records.notices
        queue.addresses = read_addresses(
            given, options.get("notify_secret"), options.get("transport")
        )
        notifier = Notifier(queue, self.core.claims, lambda: self.public_url)
        self.core.events.listen(Step.PARKED, notifier.wake)
        return notifier

    def _builtin_tools(self, tools: ToolSet, options: ServerOptions) -> dict[str, Tool]:
        """The gateway's own tools, by their usual names. An API's tool keeps a name that it has."""
        found: dict[str, Tool] = {}
        if RESUME_APPROVAL not in tools:
            found[RESUME_APPROVAL] = RESUME_TOOL
        elif self.stores:
            raise ValueError(f"The server has a tool of its own named '{RESUME_APPROVAL}'.")
        if options.get("store_results", True):
            found[READ_RESULT] = read_result_tool(unused(READ_RESULT, tools))
        if options.get("record_changes", True) and any(tool.pairing for tool in tools):
            found[UNDO_CHANGE] = undo_tool(unused(UNDO_CHANGE, tools))
        if options.get("scripts"):
            require_extra("scripts", "pydantic_monty", "Running scripts")
            from .scripts.service import script_tool

            found[RUN_SCRIPT] = script_tool(unused(RUN_SCRIPT, tools))
        if options.get("files"):
            found[OPEN_FILE] = open_file_tool(unused(OPEN_FILE, tools))
            found[SAVE_FILE] = save_file_tool(unused(SAVE_FILE, tools))
        if self.login:
            found[API_LOGIN] = self.login.tool
        return found

    def _check_stores(self) -> list[str]:
        """Why any store cannot be reached. It may come back, and other tools work meanwhile."""
        faults = []
        for store in self.stores:
            try:
                store.check()
            except StoreFormatError as error:
                raise ValueError(error.cause) from None
            except StoreUnavailable as error:
                faults.append(error.cause)
            store.close()
        return faults
