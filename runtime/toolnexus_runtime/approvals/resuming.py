"""Resume a tool that paused for the approval of several calls, on one worker at a time."""

import time
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ..capacity.offload import in_thread
from ..errors import Refusal
from ..gateway.call import Call, Origin
from ..gateway.core import Core
from ..gateway.outcome import Outcome, Pause
from ..gateway.principal import Principal
from ..storage.sweeping import sweep
from ..tools.context import ToolContext
from ..tools.tool import Tool
from .parking import is_unchanged
from .record import Approval, Decision, PausedScript, PendingScriptCall, Wait
from .refusals import stale
from .script_claim import ScriptClaim
from .store import ApprovalStore, RunClaim
from .views import outcome_of


class Resumption(NamedTuple):
    """Where a script paused, what became of its gathered calls, and the claim under which it runs."""

    script: PausedScript
    decision: Decision | None
    wait: Wait | None
    claim: ScriptClaim


class ResumableTool:
    """What `run_script` and `undo_change` share. A resumed call has a `Resumption` in its origin."""

    def __init__(self, tool: Tool, core: Core, records: ApprovalStore) -> None:
        self.tool, self._records = tool, records
        self._core, self._limits, self._store = core, core.limits, core.store
        self._claiming: set[str] = set()

    async def check(self, approval: Approval, caller: Principal) -> None:
        """Raise unless its gathered calls would still be the ones that the reviewer sees."""
        assert approval.script is not None
        context = await self._core.access.context(caller)
        for asked in approval.script.gathered:
            if not await is_current(asked, self._core, caller, context):
                raise stale(
                    approval, f"'{asked.tool}' or its settings have changed since it was asked for"
                )
        trial = Call(approval.tool, approval.asked.arguments, caller, Origin(approval.surface))
        try:
            await in_thread(self._core.checks.checked, trial)
        except Refusal:
            raise stale(approval, f"'{caller.name}' may no longer run it") from None

    async def resume_script(
        self, approval: Approval, decision: Decision | None, run: Call
    ) -> Outcome | str | None:
        """Run a paused script on, and return its outcome.

        If it has paused again since, return the id of that approval. Return None if another
        worker changed this approval's status first.
        """
        assert approval.script is not None
        script, is_open = approval.script, approval.status in ("pending", "approved", "waiting")
        is_denied = decision is not None and not decision.approved
        record = None if is_denied else RunClaim(self._records, approval, decision)
        claim = ScriptClaim(self._store, approval.id, record, is_open)
        if stored := await claim.earlier_outcome():
            if "approval_id" in stored:
                return str(stored["approval_id"])
            ended = replace(approval, status="done", result=stored["result"])
            return outcome_of(ended, cached=True)
        if is_open and approval.status != "waiting":
            await self.check(approval, run.principal)
        running = outcome_of(replace(approval, status="running"))
        # Resumes that come together need one place among the running scripts, not one each.
        if approval.status == "running" or approval.id in self._claiming:
            return None if approval.status == "pending" else running
        resumption = Resumption(script, decision, approval.wait, claim)
        run.origin = replace(run.origin, resumption=resumption)
        work = partial(invoke_approved, approval, run)
        self._claiming.add(approval.id)
        try:
            outcome = await self._core.claims.once(claim, work, self._held(run))
        finally:
            self._claiming.discard(approval.id)
        return outcome or (None if is_open else running)

    async def continued_as(self, approval: Approval) -> str | None:
        """The id under which its script has paused since, if it has."""
        stored = await ScriptClaim(self._store, approval.id, None, False).earlier_outcome()
        return stored.get("approval_id") if stored else None

    async def sweep(self) -> None:
        # A run outlives its approval, or a denied script could be taken on a second time.
        kept = self._limits.retention_seconds + self._limits.approval_seconds
        await sweep(self._store, "toolnexus_script_runs", time.time() - kept)

    def _held(self, run: Call) -> AbstractContextManager[None]:
        assert run.slot is not None
        return run.slot


async def invoke_approved(approval: Approval, run: Call) -> Outcome:
    """Send an approval's call through the chain, and give its result as that of the approval."""
    outcome = await run.invoke(run)
    if isinstance(outcome, Pause):
        return outcome
    return outcome_of(replace(approval, status="done", result=outcome.result))


async def is_current(
    asked: PendingScriptCall, core: Core, caller: Principal, context: ToolContext
) -> bool:
    """Whether the caller still has the tool, and it still makes the request that was shown."""
    tool = core.access.tools_of(caller).tools.get(asked.tool)
    return tool is not None and await is_unchanged(tool, asked.proposal, context)
