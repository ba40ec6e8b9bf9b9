"""`toolnexus-gen approvals`: see and decide parked calls, straight in the store."""

import asyncio
import getpass
import json
import textwrap
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from toolnexus_runtime.approvals import open_store
from toolnexus_runtime.approvals.record import STATUSES, Approval
from toolnexus_runtime.approvals.service import ApprovalService
from toolnexus_runtime.approvals.views import approval_view
from toolnexus_runtime.gateway.audit import audit, to_stderr
from toolnexus_runtime.gateway.limits import Limits
from toolnexus_runtime.gateway.pipeline import Pipeline
from toolnexus_runtime.gateway.policy import ALWAYS
from toolnexus_runtime.gateway.principal import APPROVER_SCOPE, Principal
from toolnexus_runtime.storage.claims import Claims
from toolnexus_runtime.text import timestamp

from ..terminal import printable
from .failures import reported
from .packages import load_registry
from .stores import default_store, store_option

_ACTIONS = ("list", "show", "approve", "deny")
_MOST_LISTED = 1000
_LONGEST_SUMMARY = 200
# The server deletes by its own retention, so show whatever it has kept.
_AS_KEPT = Limits(retention_seconds=1e9)
_EDIT_ADVICE = (
    "An edit builds the request again, so this terminal needs the same variables set as the "
    "server. A plain approval does not."
)


@click.command("approvals", short_help="List and decide the calls that await approval.")
@click.argument(
    "words", metavar="DIR... [list | show ID | approve ID | deny ID]", nargs=-1, required=True
)
@store_option
@click.option("--all", "everything", is_flag=True, help="List those that are decided too.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--reason", metavar="TEXT", help="Why. The caller sees it.")
@click.option("--edit", metavar="JSON", help="Approve with these arguments instead.")
def command(
    words: tuple[str, ...],
    store: str | None,
    everything: bool,
    as_json: bool,
    reason: str | None,
    edit: str | None,
) -> None:
    """List and decide the calls that `serve DIR...` has parked.

    An approved call runs in the server, when its caller comes back for it.
    """
    targets, action, approval_id = _read_words(words)
    if edit is not None and action != "approve":
        raise click.UsageError("--edit goes with `approve ID`.")
    edited = None if edit is None else _read_edit(edit)
    registry = load_registry(targets)
    location = store or default_store(targets)
    if "://" not in location and not Path(location).expanduser().exists():
        message = f"There is no store at {location}. Give the same DIR and --store as to `serve`."
        if store or action != "list":
            raise click.ClickException(printable(message))
        click.echo(printable(message), err=True)
        return _print_list([], as_json, everything)
    reviewer = Principal(f"terminal:{_user_name()}", {APPROVER_SCOPE})
    with reported(approval_stale=_EDIT_ADVICE), closing(open_store(location)) as opened:
        opened.check()
        pipeline = Pipeline(registry, opened, limits=_AS_KEPT)
        audit(pipeline.events, to_stderr)
        service = ApprovalService(pipeline, opened, Claims(_AS_KEPT.lease_seconds), serving=False)
        if action == "list":
            statuses = STATUSES if everything else ["pending"]
            found = asyncio.run(service.find(reviewer, statuses, _MOST_LISTED))
            return _print_list(found, as_json, everything)
        if action != "show":
            approved = action == "approve"
            asyncio.run(
                service.decide(reviewer, approval_id, approved, reason=reason, edited=edited)
            )
        _print_one(asyncio.run(service.get(reviewer, approval_id)), as_json)


def _read_words(words: tuple[str, ...]) -> tuple[tuple[str, ...], str, str]:
    at = next((n for n, word in enumerate(words) if word in _ACTIONS), len(words))
    targets, (action, *rest) = words[:at], words[at:] or ("list",)
    if not targets or len(rest) != (action != "list"):
        raise click.UsageError("Give DIR, and then list, show ID, approve ID or deny ID.")
    return targets, action, "".join(rest)


def _read_edit(text: str) -> dict[str, Any]:
    try:
        edited = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise click.BadParameter(f"It is not JSON: {error}.", param_hint="--edit") from None
    if not isinstance(edited, dict):
        raise click.BadParameter("It must be a JSON object of arguments.", param_hint="--edit")
    return edited


def _user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "unknown"


def _print_list(approvals: list[Approval], as_json: bool, everything: bool) -> None:
    if as_json:
        views = [approval_view(one, for_reviewer=True) for one in approvals]
        return click.echo(json.dumps({"approvals": views}, indent=2))
    for approval in reversed(approvals):
        line, _, rest = approval.proposal.request.partition("\n")
        is_whole = len(line) <= _LONGEST_SUMMARY and "\n\n" not in f"\n{rest}" and "://" in line
        summary = line if is_whole else f"{line[:_LONGEST_SUMMARY]} ..."
        click.echo(printable(f"{_heading(approval)}\n    {summary}"))
    if not approvals:
        click.echo(
            "There are no approvals." if everything else "Nothing awaits approval.", err=True
        )
    elif not everything:
        click.echo("\nAdd `show ID`, `approve ID` or `deny ID` to this command.", err=True)


def _print_one(approval: Approval, as_json: bool) -> None:
    result = approval.result
    if as_json:
        view = approval_view(approval, for_reviewer=True)
        view |= {"result": result.output, "is_error": result.is_error} if result else {}
        return click.echo(json.dumps(view, indent=2))
    # Indented, so that no argument can pass for a line of ours.
    blocks = [_heading(approval), _indented(approval.proposal.request)]
    if approval.rule not in (None, ALWAYS):
        blocks += [
            "It asks because of:",
            _indented(f"{approval.rule}\n{approval.message or ''}".strip()),
        ]
    if decision := approval.decision:
        verb = "Edited and approved" if decision.edit else "Approved"
        blocks.append(f"{verb if decision.approved else 'Denied'} by {decision.decided_by}.")
        blocks += [_indented(decision.reason)] if decision.reason else []
    if approval.status == "approved":
        blocks.append("It runs when its caller comes back for it.")
    if result:
        blocks += ["It failed:" if result.is_error else "Result:", _indented(result.output)]
    click.echo(printable("\n\n".join(blocks)))


def _heading(approval: Approval) -> str:
    asked = f"asked by {approval.caller.name} at {timestamp(approval.created_at)[:19]}Z"
    return f"{approval.id}  {approval.status}  {approval.tool}  {asked}"


def _indented(text: str) -> str:
    return textwrap.indent(printable(text), "    ")
