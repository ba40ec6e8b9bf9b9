"""A run's report, in words."""

import shlex
from collections import Counter
from collections.abc import Iterator

from toolnexus_runtime.catalog import crowding_advice

from ..emit.diff import SEVERITIES, Change
from ..problems import grouped, some
from ..report import Report

_HEADINGS = {
    "safety": "Safety-relevant changes",
    "breaking": "Breaking changes",
    "other": "Other changes",
}
_REPAIRS = "Repairs, which a rule undoes with `repairs = { NAME = false }`"
_EXAMPLES = 2
_MOST_OTHER_CHANGES = 20
_MOST_NAMES = 6


def summary(report: Report, *, verbose: bool) -> Iterator[str]:
    yield _headline(report)
    if report.written and report.unasked:
        yield _unasked(report, verbose)
    yield from _changes(report.changes, verbose)
    if not report.written:
        yield from _drift(report)
    for heading, is_repair in ((_REPAIRS, True), ("Warnings", False)):
        if problems := [one for one in report.warnings if bool(one.repair) == is_repair]:
            yield f"\n{heading}" + ("" if verbose else " (--verbose lists them all)")
            yield from grouped(problems, None if verbose else _EXAMPLES)
    advice = crowding_advice(len(report.tools)) if report.written else None
    for note in filter(None, [*report.notes, advice]):
        yield f"\n{note}"
    if report.written:
        yield "\nVariables"
        column = max(len(variable.name) for variable in report.variables)
        for variable in report.variables:
            need = "required: " if variable.required else ""
            yield f"  {variable.name:<{column}}  {need}{variable.purpose}"
        folder = shlex.quote(str(report.output))
        yield f"\nNext, review and commit {folder}, then run: toolnexus-gen serve {folder}"


def _headline(report: Report) -> str:
    if not report.written:
        return f"{report.output} is {'up to date' if report.up_to_date else 'out of date'}."
    effects = Counter(tool.effect for tool in report.tools)
    kinds = ", ".join(f"{effects[kind]} {kind}" for kind in ("read", "write", "destructive"))
    approvals = sum(tool.requires_approval for tool in report.tools)
    count = f"{len(report.tools)} tool{'' if len(report.tools) == 1 else 's'}"
    start = (
        f"{report.output} already holds {count}"
        if report.up_to_date
        else f"Wrote {count} to {report.output}"
    )
    return f"{start}: {kinds}. {approvals} need{'s' if approvals == 1 else ''} approval."


def _unasked(report: Report, verbose: bool) -> str:
    count = len(report.unasked)
    line = f"{count} {'write runs' if count == 1 else 'writes run'} without approval."
    if not report.risky:
        return line
    names = _some(report.risky, verbose)
    return f"{line} `--confirm risky` would ask before {len(report.risky)}: {names}."


def _changes(changes: list[Change], verbose: bool) -> Iterator[str]:
    for severity in SEVERITIES:
        # A new base URL changes every tool in the same way, and is one line here.
        tools: dict[str, list[str]] = {}
        for change in changes:
            if change.severity == severity:
                tools.setdefault(change.detail, []).append(change.tool)
        lines = [f"  {_some(names, verbose)}: {detail}" for detail, names in tools.items()]
        if severity == "other" and not verbose and len(lines) > _MOST_OTHER_CHANGES:
            more = len(lines) - _MOST_OTHER_CHANGES
            lines[_MOST_OTHER_CHANGES:] = [f"  and {more} more (--verbose lists them all)"]
        if lines:
            yield f"\n{_HEADINGS[severity]}"
            yield from lines


def _drift(report: Report) -> Iterator[str]:
    if report.edited:
        yield f"\nEdited by hand: {', '.join(report.edited)}"
    if stale := [name for name in report.stale if name not in report.edited]:
        yield f"\nStale: {_some(stale, False)}"
    if report.stale:
        force = ", and with --force to overwrite the edits" if report.edited else ""
        yield f"\nTo bring it up to date, run this again without --check{force}."


def _some(names: list[str], verbose: bool) -> str:
    return some(names, None if verbose else _MOST_NAMES)
