"""`toolnexus-gen approvals`: see and decide parked calls, straight in the store."""

import asyncio
import json
import textwrap
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from typing import Any

import click

from toolnexus_runtime.approvals.inbox import Inbox, Query
from toolnexus_runtime.approvals.record import OUTCOMES, STATUSES, TERMINAL, Approval, Decision
from toolnexus_runtime.approvals.refusals import not_pending
from toolnexus_runtime.approvals.reviewers import user_name
from toolnexus_runtime.approvals.service import ApprovalService
from toolnexus_runtime.approvals.store import ApprovalStore
from toolnexus_runtime.approvals.summaries import Summary
from toolnexus_runtime.approvals.views import approval_view, chunks
from toolnexus_runtime.changes.comparing import Comparer
from toolnexus_runtime.errors import Refusal
from toolnexus_runtime.gateway.access import Access
from toolnexus_runtime.gateway.audit import audit, to_stderr
from toolnexus_runtime.gateway.core import Core
from toolnexus_runtime.gateway.limits import Limits
from toolnexus_runtime.gateway.principal import APPROVER_SCOPE, Principal
from toolnexus_runtime.storage import open_store
from toolnexus_runtime.tools.tool import Arguments

from ..terminal import printable
from . import handles
from .approval_text import heading, text_of
from .failures import reported
from .reviewers import AS_KEPT_SECONDS, require_terminal, token_holder
from .stores import (
    advice_if_idle,
    has_store,
    load_with_store,
    missing_store,
    nothing_stored,
    store_option,
)

_ACTIONS = ("list", "each", "show", "approve", "deny", *handles.ACTIONS)
_MOST_LISTED = 1000
_AS_KEPT = Limits(retention_seconds=AS_KEPT_SECONDS)
_EDIT_ADVICE = (
    "An edit builds the request again, so this terminal needs the same variables set as the "
    "server. A plain approval does not."
)


@click.command("approvals", short_help="List and decide the calls that await approval.")
@click.argument(
    "words",
    metavar="DIR... [list | each | show ID | approve ID | deny ID | reveal HANDLE | download FILE_ID]",
    nargs=-1,
    required=True,
)
@store_option
@click.option("--all", "everything", is_flag=True, help="List those that are decided too.")
@click.option("--search", "-q", metavar="WORDS", help="In ids, callers, tools and arguments.")
@click.option("--status", type=click.Choice(STATUSES), multiple=True, help="Default: pending.")
@click.option("--outcome", type=click.Choice(OUTCOMES), multiple=True, help="How the run ended.")
@click.option("--caller", metavar="NAME", multiple=True, help="List only this caller's.")
@click.option("--tool", metavar="NAME", multiple=True, help="List only this tool's.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--reason", metavar="TEXT", help="Why. The caller sees it.")
@click.option("--edit", metavar="JSON", help="Approve with these arguments instead.")
@click.option(
    "--leave-out",
    type=int,
    metavar="N",
    multiple=True,
    help="Approve all of a script's calls but this.",
)
def command(
    words: tuple[str, ...],
    store: str | None,
    everything: bool,
    search: str | None,
    status: tuple[str, ...],
    outcome: tuple[str, ...],
    caller: tuple[str, ...],
    tool: tuple[str, ...],
    as_json: bool,
    reason: str | None,
    edit: str | None,
    leave_out: tuple[int, ...],
) -> None:
    """List and decide the calls that `serve DIR...` has parked.

    `each` goes through the pending calls in turn. `approve` shows the request and asks you to
    confirm. Without a terminal both need the server's TOOLNEXUS_REVIEWER_TOKEN. An approved call
    runs in the server, when its caller comes back for it.
    """
    targets, action, approval_id = _read_words(words)
    if edit is not None and action != "approve":
        raise click.UsageError("--edit goes with `approve ID`.")
    if leave_out and action != "approve":
        raise click.UsageError("--leave-out goes with `approve ID`.")
    edited = None if edit is None else _read_edit(edit)
    statuses = status or (() if everything or outcome else ("pending",))
    query = Query(
        statuses=statuses, outcomes=outcome, callers=caller, tools=tool, text=search or ""
    )
    registry, location = load_with_store(targets, store, remember=False)
    if not has_store(location):
        if store or action not in ("list", "each"):
            raise missing_store(targets, location)
        click.echo(nothing_stored(targets, location), err=True)
        return click.echo('{"approvals": []}') if as_json else None
    if not store and (advice := advice_if_idle(targets, location)):
        click.echo(advice, err=True)
        if action in ("list", "each") and statuses == ("pending",) and not as_json:
            return None
    with reported(approval_stale=_EDIT_ADVICE), closing(open_store(location)) as opened:
        opened.check()
        reviewing = _Reviewing(Core(Access(registry), opened, _AS_KEPT))
        if action == "list":
            return asyncio.run(_list(reviewing.inbox, query, as_json))
        if action == "each":
            return reviewing.go_through(replace(query, statuses=("pending",)))
        if action in handles.ACTIONS:
            return reviewing.use_handle(action, approval_id)
        if action != "show":
            if action == "approve" and not reviewing.token_holder:
                reviewing.confirm(approval_id, edited, leave_out)
            reviewing.decide(approval_id, action == "approve", reason, edited, leave_out)
        approval = reviewing.get(approval_id)
        click.echo(_record_json(approval) if as_json else reviewing.text(approval))


class _Reviewing:
    """Shows and decides calls as the user who runs the command."""

    def __init__(self, core: Core) -> None:
        audit(core.events, to_stderr)
        self._core, records = core, ApprovalStore(core, audits_terminal=False)
        self._service = ApprovalService(core, records, compare=Comparer(core, can_undo=True))
        self._user = Principal(TERMINAL + user_name(), {APPROVER_SCOPE})
        self.inbox = self._service.inbox(self._user)

    @cached_property
    def token_holder(self) -> str | None:
        return token_holder(self._core.store)

    def get(self, approval_id: str) -> Approval:
        return asyncio.run(self._service.get(self._user, approval_id))

    def text(self, approval: Approval) -> str:
        return asyncio.run(text_of(approval, self._core))

    def decide(
        self,
        approval_id: str,
        approved: bool,
        reason: str | None,
        edited: Arguments | None = None,
        left_out: Sequence[int] = (),
    ) -> None:
        reviewer = self._reviewer()
        asyncio.run(
            self._service.decide(
                reviewer, approval_id, approved, reason=reason, edited=edited, left_out=left_out
            )
        )

    def use_handle(self, action: str, handle: str) -> None:
        handles.run(action, handle, self._core, self._reviewer(), bool(self.token_holder))

    def _reviewer(self) -> Principal:
        name = self.token_holder
        return replace(self._user, name=f"{self._user.name} as {name}") if name else self._user

    def confirm(self, approval_id: str, edited: Arguments | None, left_out: Sequence[int]) -> None:
        """Show the request to the person at the terminal, and end the command unless they agree."""
        approval = self.get(approval_id)
        if approval.status != "pending":
            raise not_pending(approval)
        require_terminal("Nothing was approved.")
        if edited is not None:
            edit, charges = asyncio.run(self._service.preview(self._user, approval_id, edited))
            preview = Decision(True, self._user.name, 0, edit=edit, charges=charges)
            approval = replace(approval, decision=preview)
        click.echo(f"{self.text(approval)}\n", err=True)
        if left_out:
            click.echo(f"Left out: {', '.join(map(str, left_out))}.", err=True)
        click.confirm("Approve this request?", abort=True, err=True)

    def go_through(self, query: Query) -> None:
        """Show each pending call, the oldest first, and ask what to do with it."""
        if not self.token_holder:
            require_terminal("Nothing was decided.")
        found = asyncio.run(self.inbox.find(query, _MOST_LISTED))
        if not found:
            return click.echo(_nothing_for(query), err=True)
        tally = dict.fromkeys(("approved", "denied"), 0)
        for place, summary in enumerate(reversed(found), 1):
            click.echo(f"\n[{place} of {len(found)}] ", nl=False, err=True)
            try:
                if (choice := self._ask_about(summary.id)) == "q":
                    break
            except Refusal as refusal:
                # A colleague may have decided it meanwhile.
                click.echo(printable(f"Your decision was not recorded. {refusal}"), err=True)
                continue
            if choice != "s":
                tally["approved" if choice == "a" else "denied"] += 1
        skipped = len(found) - sum(tally.values())
        click.echo(f"\n{tally['approved']} approved, {tally['denied']} denied, {skipped} skipped.")

    def _ask_about(self, approval_id: str) -> str:
        approval = self.get(approval_id)
        click.echo(f"{self.text(approval)}\n", err=True)
        if approval.status != "pending":
            return "s"
        choices = click.Choice(("a", "d", "s", "q"), case_sensitive=False)
        choice: str = click.prompt("Approve, deny, skip or quit?", "s", type=choices, err=True)
        reason = None
        if choice == "d":
            reason = click.prompt("Reason (optional)", "", show_default=False, err=True)
        if choice in ("a", "d"):
            self.decide(approval_id, choice == "a", reason or None)
        return choice


def _read_words(words: tuple[str, ...]) -> tuple[tuple[str, ...], str, str]:
    at = next((n for n, word in enumerate(words) if word in _ACTIONS), len(words))
    targets, (action, *rest) = words[:at], words[at:] or ("list",)
    if not targets or len(rest) != (action not in ("list", "each")):
        raise click.UsageError(
            "Give DIR, and then list, each, show ID, approve ID, deny ID, reveal HANDLE or "
            "download FILE_ID."
        )
    return targets, action, "".join(rest)


def _read_edit(text: str) -> dict[str, Any]:
    try:
        edited = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise click.BadParameter(f"It is not JSON: {error}.", param_hint="--edit") from None
    if not isinstance(edited, dict):
        raise click.BadParameter("It must be a JSON object of arguments.", param_hint="--edit")
    return edited


async def _list(inbox: Inbox, query: Query, as_json: bool) -> None:
    found = await inbox.find(query, _MOST_LISTED + 1)
    if as_json:
        await _print_records(inbox, found[:_MOST_LISTED])
    else:
        _print_list(found[:_MOST_LISTED], query)
    if len(found) > _MOST_LISTED:
        click.echo(f"These are the newest {_MOST_LISTED:,}. Narrow them with --search.", err=True)


async def _print_records(inbox: Inbox, summaries: list[Summary]) -> None:
    """One at a time, since each may take megabytes."""
    click.echo('{\n  "approvals": [', nl=False)
    separator = "\n"
    for summary in summaries:
        if approval := await inbox.record(summary):
            record = _json(approval_view(approval, for_reviewer=True))
            click.echo(separator + textwrap.indent(record, "    "), nl=False)
            separator = ",\n"
    click.echo("\n  ]\n}")


def _print_list(summaries: list[Summary], query: Query) -> None:
    for one in reversed(summaries):
        click.echo(printable(f"{heading(one, one.caller)}\n    {one.request_line}"))
    if any(one.status == "pending" for one in summaries):
        click.echo("\nAdd `each`, `show ID`, `approve ID` or `deny ID` to this command.", err=True)
    elif not summaries:
        click.echo(_nothing_for(query), err=True)


def _nothing_for(query: Query) -> str:
    if query == Query(statuses=("pending",)):
        return "Nothing awaits approval."
    if query.statuses == ("pending",):
        return "No pending call matches. Add --all to look at the decided ones too."
    return "There are no approvals." if query == Query() else "No approval matches."


def _record_json(approval: Approval) -> str:
    view = approval_view(approval, for_reviewer=True)
    if result := approval.result:
        view |= {"result": result.output, "is_error": result.is_error}
    return _json(view)


def _json(view: dict[str, Any]) -> str:
    return json.dumps(json.loads(b"".join(chunks(view))), indent=2)
