"""A `Service` on an event loop of its own.

A service belongs to one loop, while a program may call from several, or from none.
"""

import asyncio
import inspect
import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ..approvals.inbox import Query
from ..approvals.record import Approval
from ..approvals.resume_tool import resume_call
from ..approvals.service import LONGEST_WAIT_SECONDS
from ..errors import Refusal
from ..gateway.access import Credentials, CredentialsHook
from ..gateway.answer import Answer, answer_of, refused
from ..gateway.call import IN_PROCESS, Call
from ..gateway.local import local_store
from ..gateway.principal import APPROVER_SCOPE, Principal
from ..gateway.revealing import reveal
from ..options import ServerOptions, refuse_server_options
from ..service import Service
from ..tools.tool import Arguments
from ..tools.toolset import ToolSet
from .loop import CALLERS_LOOP, LoopThread, on_loop, on_own_loop

_ALL = 2**31 - 1
_ANY_REVIEWER = Principal("program", {APPROVER_SCOPE})
_audit_log = logging.getLogger("toolnexus.audit")


class Engine:
    """Makes the calls of a `Gateway` and its adapters. An `owner` of None is every caller."""

    def __init__(self, tools: ToolSet, options: ServerOptions) -> None:
        refuse_server_options(options)
        store = local_store(tools, options.get("approvals"))
        # A library leaves stderr to its program.
        options = {"audit": _audit_log.info, **options, "approvals": store}
        if hook := options.get("credentials"):
            options["credentials"] = _on_callers_loop(hook)
        self.service = Service(tools, options, rest=bool(options.get("idempotency")))
        self.loop = LoopThread(self._run_service)

    @on_own_loop
    async def answer(self, call: Call) -> Answer:
        if loop := CALLERS_LOOP.get():
            # The program's async tools run on its own loop, to which their clients belong.
            call.origin = replace(call.origin, run_user_code=partial(on_loop, loop))
        try:
            outcome = await self.service.invoke(call)
        except Refusal as refusal:
            return refused(refusal)
        return await answer_of(call, outcome, self.service.presenter)

    @on_own_loop
    async def resume(self, caller: Principal, approval_id: str, wait_seconds: float = 0) -> Answer:
        """Resume an approval. Unlike a model's call, this may wait for any length of time."""
        give_up = time.monotonic() + wait_seconds
        while True:
            remaining = min(max(0, give_up - time.monotonic()), LONGEST_WAIT_SECONDS)
            answer = await self.answer(resume_call(approval_id, caller, IN_PROCESS, remaining))
            if answer.status == "running":
                approval_id = answer.approval_id or approval_id
            waits = answer.status in ("pending", "running") and answer.approval_id == approval_id
            if not waits or time.monotonic() >= give_up or self.loop.stopping.is_set():
                return answer

    @on_own_loop
    async def pending_ids(self, owner: Principal | None) -> list[str]:
        """List the pending approvals, the oldest first."""
        if not self.service.store.exists():
            return []
        inbox = self.service.approvals.inbox(_viewer(owner))
        return [one.id for one in await inbox.find(Query(statuses=["pending"]), _ALL)][::-1]

    @on_own_loop
    async def approval(self, owner: Principal | None, approval_id: str) -> Approval:
        return await self.service.approvals.get(_viewer(owner), approval_id)

    @on_own_loop
    async def pending(self, owner: Principal | None) -> list[Approval]:
        records = self.service.approvals.records
        found = [await records.get(one) for one in await self.pending_ids(owner)]
        return [one for one in found if one and one.status == "pending"]

    @on_own_loop
    async def decide(
        self,
        owner: Principal | None,
        approval_id: str,
        approved: bool,
        *,
        reviewer: str | None = None,
        reason: str | None = None,
        edited: Arguments | None = None,
        left_out: Sequence[int] = (),
    ) -> None:
        approval = await self.approval(owner, approval_id)
        person = Principal(reviewer or f"user of {approval.caller.name}", {APPROVER_SCOPE})
        # Like the terminal it never runs what it approves, which may be a server's call.
        await self.service.approvals.decide(
            person, approval_id, approved, reason=reason, edited=edited, left_out=left_out
        )

    @on_own_loop
    async def reveal(self, owner: Principal | None, handle: str, reviewer: str | None) -> object:
        core = self.service.core
        if owner is not None:
            await core.handles.secrets(owner.name, [handle])
        person = Principal(reviewer or "the program's user", {APPROVER_SCOPE})
        return (await reveal(core, person, handle)).value

    @on_own_loop
    async def changes(
        self, owner: Principal | None, search: str, limit: int
    ) -> list[dict[str, Any]]:
        changes = self.service.changes
        if changes is None or not self.service.store.exists():
            return []
        found = await changes.find(owner.name if owner else None, words=search, limit=limit)
        return [one.view(for_reviewer=owner is None) for one in found]

    async def _run_service(self, loop: LoopThread) -> None:
        background = asyncio.create_task(self.service.run_background_tasks())
        try:
            await loop.stopping.wait()
            self.service.stop_waiting()
            await loop.drain(self.service.limits.grace_seconds)
        finally:
            background.cancel()
            await asyncio.wait([background])
            await self.service.finish()


def _on_callers_loop(hook: CredentialsHook) -> CredentialsHook:
    async def ask(principal: Principal) -> Credentials:
        found = hook(principal)
        return await found if inspect.isawaitable(found) else found

    return lambda principal: on_loop(CALLERS_LOOP.get(), ask(principal))


def _viewer(owner: Principal | None) -> Principal:
    return _ANY_REVIEWER if owner is None else replace(owner, scopes=())
