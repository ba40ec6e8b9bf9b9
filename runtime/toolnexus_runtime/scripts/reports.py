"""A script in words: its result for the model, and its pause for the reviewer."""

import textwrap

from ..approvals.record import PausedScript
from ..text import clipped
from ..tools.result import ToolResult
from .run import UnknownOutcome
from .sandbox import LONGEST_PRINT, Ending

_MOST_WRITES_NAMED = 100
_LIMIT_NAMES = {"TimeoutError: feed": "script_cpu_seconds", "MemoryError": "script_memory_bytes"}


def result_of(ending: Ending, writes: list[str], notes: list[str]) -> ToolResult:
    if ending.printed:
        cut = f" (the first {LONGEST_PRINT:,} characters)" * (len(ending.printed) >= LONGEST_PRINT)
        notes = [f"Printed{cut}:\n{ending.printed.rstrip()}", *notes]
    if ending.value is not None:
        return ToolResult(ending.value, notes=notes)
    where = f" at line {ending.line}" if ending.line else ""
    what = f"was stopped{where}: {ending.stop}."
    if ending.error is not None:
        limits = (
            f" ({name})" for start, name in _LIMIT_NAMES.items() if ending.error.startswith(start)
        )
        what = f"failed{where}: {clipped(ending.error)}{''.join(limits)}"
    made = "It made no writes."
    if writes:
        made = f"It had made these writes, so do not run it again as it is:\n{_listed(writes)}"
    is_unknown = isinstance(ending.stop, UnknownOutcome)
    return ToolResult(
        f"The script {what}\n{made}",
        True,
        notes=notes,
        error_kind="outcome-unknown" if is_unknown else "script-failed",
        outcome_unknown=is_unknown,
    )


def request_of(code: str, script: PausedScript) -> str:
    """Each part is indented, so that no text of the script's can pass for a heading."""
    count = len(script.gathered)
    blocks = [f"A script asks to make {count} call{'s' * (count > 1)}."]
    for place, one in enumerate(script.gathered, 1):
        blocks.append(f"Call {place} of {count}, {one.tool}:\n{_indented(one.proposal.request)}")
    writes = f"\n{_listed(list(script.writes))}" if script.writes else " None was a write."
    blocks += [f"Calls so far: {script.calls_made}.{writes}", f"The script:\n{_indented(code)}"]
    return "\n\n".join(blocks)


def _listed(writes: list[str]) -> str:
    # An unknown one is never among those that are only counted.
    named = sorted(writes, key=lambda line: not line.endswith("unknown"))[:_MOST_WRITES_NAMED]
    more = [f"and {len(writes) - len(named):,} more"] * (len(writes) > len(named))
    return _indented("\n".join([*named, *more]))


def _indented(text: str) -> str:
    return textwrap.indent(text, "    ")
