"""Make the call that an approval stands for, and run it through the chain at most once."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..capacity.offload import offload
from ..errors import Refusal
from ..gateway.admission import Slot
from ..gateway.call import Call, Handler, Origin
from ..gateway.core import Core
from ..gateway.outcome import Outcome
from ..gateway.principal import Principal
from ..tools.tool import Arguments
from .parking import Compare, is_unchanged, propose
from .record import Approval, Decision, Edit
from .refusals import about, stale, worded_for_reviewer
from .resuming import ResumableTool, invoke_approved
from .store import ApprovalStore, RunClaim


class ApprovedRuns:
    def __init__(
        self, core: Core, records: ApprovalStore, scripts: Sequence[ResumableTool], compare: Compare
    ) -> None:
        self._core, self._scripts, self._compare = core, scripts, compare
        self.records = records

    async def run(
        self, approval: Approval, decision: Decision | None, run: Call
    ) -> Outcome | str | None:
        """Run the call if this worker wins the one claim on it. Returns as `resume_script` does."""
        if approval.script:
            return await self.scripts_for(approval).resume_script(approval, decision, run)
        claim = RunClaim(self.records, approval, decision)
        work = partial(invoke_approved, claim.running, run)
        assert run.slot is not None
        return await self._core.claims.once(claim, work, run.slot)

    async def continue_script(
        self, approval: Approval, caller: Principal, invoke: Handler, waiter: Call | None
    ) -> None:
        run = self.call_for(approval, caller, waiter)
        run.invoke, run.slot = invoke, Slot(self._core.admission, caller.name)
        await self.run(approval, approval.decision, run)

    async def bind(self, approval: Approval, caller: Principal, call: Call | None = None) -> Call:
        """The approved call, if the caller's tool and credentials still make the stored request."""
        if approval.script:
            message = (
                "A script's calls cannot be edited. Deny them with a reason, which it is told."
            )
            raise about(approval, "bad-request", message)
        run = self.call_for(approval, caller, call)
        if (tool := self._core.checks.tool_meant(run)) is None:
            raise stale(approval, f"'{caller.name}' no longer has the tool '{approval.tool}'")
        run.context = await self._core.access.context(caller)
        if call and call.context and call.context.timeout:
            run.context = replace(run.context, timeout=call.context.timeout)
        if not await is_unchanged(tool, approval.proposal, run.context):
            raise stale(approval, "the tool or its settings have changed since it was asked for")
        run.arguments = approval.proposal.arguments
        return run

    def call_for(self, approval: Approval, caller: Principal, call: Call | None = None) -> Call:
        """The approved call. `call` is the one with which its caller has come back, if it has."""
        origin = Origin(
            approval.surface,
            "approval",
            parent=call,
            approval_id=approval.id,
            asked_in=approval.traceparent,
            run_user_code=call.origin.run_user_code if call else None,
        )
        ids = approval.run_id, approval.call_id, approval.thread_id
        # Other arguments may be megabytes, which `bind` parses in a thread.
        arguments = approval.proposal.arguments if approval.script else {}
        run = Call(approval.tool, arguments, caller, origin, *ids, approval.select)
        run.max_pages, run.compared = approval.max_pages, approval.proposal.comparison
        run.slot = call.slot if call else Slot(self._core.admission, caller.name)
        return run

    def scripts_for(self, approval: Approval) -> ResumableTool:
        for one in self._scripts:
            if one.tool.name == approval.tool:
                return one
        raise stale(approval, f"it is for '{approval.tool}', which this server does not run")

    async def check(self, run: Call) -> Call:
        """Raise if today's rules deny the call, so that no approval is spent on it."""
        checks = self._core.checks
        return await offload(checks.work_for(run), checks.checked, run)

    async def edit(self, run: Call, edited: Arguments, invoke: Handler | None) -> Edit:
        """Check a reviewer's arguments as a caller's would be, and give them to `run`."""
        assert run.context is not None
        origin = replace(run.origin, approval_id=None)
        with worded_for_reviewer("This edit"):
            checked = await self.check(replace(run, arguments=edited, origin=origin))
        if checked.target.merge_argument in checked.arguments:
            message = "An edit gives the whole request, so it takes no merge."
            raise Refusal("tool-args-invalid", message, tool=run.tool)
        run.arguments = checked.arguments
        proposal = await propose(checked.target, run.arguments, run.context)
        if invoke:
            checked.invoke = invoke
        run.compared = proposal.comparison = await self._compare(checked, run.compared)
        return Edit(proposal, checked.verdict.charges)
