"""What is stored about a call that needs approval."""

import codecs
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, cast

from msgspec import Raw

from ..capacity import slices
from ..gateway.call import Call, Charge
from ..gateway.comparison import Comparison
from ..gateway.operations import Operation
from ..gateway.policy import ALWAYS
from ..gateway.principal import Principal
from ..results.at_rest import masked
from ..tools.result import REPLY_WITHHELD, ToolResult

STATUSES = (
    "pending",
    "approved",
    "running",
    "accepted",
    "waiting",
    "done",
    "denied",
    "cancelled",
    "expired",
    "unknown",
)
# Those of a call that has had neither its run nor its refusal.
OPEN_STATUSES = ("pending", "approved", "expired")
# How a run ended. `not_sent` is a failure before anything left the server, and `paused` is a
# script that went on to another approval. `accepted` is work whose end is not known.
OUTCOMES = ("succeeded", "accepted", "failed", "not_sent", "unknown", "paused")
# Keys of a script's result metadata: how many writes have failed since its approval, and the id of
# the approval at which it has paused again.
FAILED_WRITES, NEXT_APPROVAL = "failed_writes", "next_approval_id"
LONGEST_REASON = 2000
# The place of a reviewer's edit among an approval's proposals.
EDIT = -1
# How the name of a reviewer begins who decides with the `approvals` command.
TERMINAL = "terminal:"
SLICE_BYTES = 256 * 1024


class Proposal:
    """Arguments, the request that they make as a reviewer sees it, and the digest of both.

    The first two are held as JSON in ASCII, and parsed on first use. Parsing 8 MB can take most of
    a second, so listing, searching and showing a call never do.
    """

    def __init__(
        self,
        arguments: dict[str, Any] | Raw,
        request: str | Raw,
        fingerprint: str,
        comparison: Comparison | None = None,
    ) -> None:
        self.arguments_json = raw(arguments)
        self.request_json = raw(request)
        self.fingerprint = fingerprint
        self.comparison = comparison
        # Not `cached_property`: in Python 3.11 all instances wait on one lock.
        self._arguments: dict[str, Any] | None = None
        self._has_secrets: bool | None = None
        self._masked: Proposal | None = None

    @property
    def without_secrets(self) -> "Proposal":
        """Itself, or for lists a copy with masks if the caller typed a secret. It may take long."""
        if self._has_secrets is None:
            text = str(self.arguments_json, "utf-8")
            shown, request = masked(text), masked(self.request)
            if has_secrets := shown != text or request != self.request:
                self._masked = Proposal(slices.loads(shown), request, self.fingerprint)
            self._has_secrets = has_secrets
        return self._masked or self

    @property
    def size(self) -> int:
        return len(self.arguments_json) + len(self.request_json)

    @property
    def arguments(self) -> dict[str, Any]:
        if self._arguments is None:
            self._arguments = slices.loads(str(self.arguments_json, "utf-8"))
        return self._arguments

    @property
    def request(self) -> str:
        return cast("str", slices.loads(str(self.request_json, "utf-8")))


class Edit(NamedTuple):
    """A reviewer's arguments once they have been checked, and what they would spend."""

    proposal: Proposal
    charges: tuple[Charge, ...]


@dataclass(frozen=True, slots=True)
class PendingScriptCall:
    """One of the calls for which a script has paused.

    `number` is its place among the script's calls, and `digest` stands for what the script passed.
    """

    number: int
    digest: str
    tool: str
    proposal: Proposal
    rule: str | None
    message: str | None
    charges: tuple[Charge, ...]
    max_pages: int | None = None
    select: str | None = None

    @classmethod
    def of(cls, call: Call, number: int, digest: str, proposal: Proposal) -> Self:
        asked = call.verdict.rule, call.verdict.message, call.verdict.charges
        return cls(number, digest, call.tool, proposal, *asked, call.max_pages, call.select)


@dataclass(frozen=True, slots=True)
class PausedScript:
    """The state of a script at a pause.

    `calls_made` counts its calls so far, and `writes` describes those that changed something.
    An undo pauses in the same way. Its `skipped` says why it leaves some changes as they are.
    """

    id: str
    started_at: float
    calls_made: int
    writes: tuple[str, ...]
    gathered: tuple[PendingScriptCall, ...]
    is_undo: bool = False
    skipped: Sequence[str] = ()

    @property
    def earlier(self) -> set[int]:
        """The numbers of the calls that it made before this pause."""
        numbers = {one.number for one in self.gathered}
        return set(range(self.calls_made + len(numbers))) - numbers


@dataclass(frozen=True, slots=True, kw_only=True)
class Wait:
    """What a record waits for, or last waited for: its own `operation`, or what its script does.

    sleeps: how many of the script's sleeps are over once it wakes.
    until: the end of the script's sleep.
    operations: the ids of the records of the script's calls that the API still works on.
    needs_token: the script's calls may need its caller's token, which is never stored.
    """

    operation: Operation | None = None
    sleeps: int = 0
    until: float | None = None
    operations: tuple[str, ...] = ()
    needs_token: bool = False


@dataclass(frozen=True, slots=True)
class Decision:
    """A reviewer's decision. An edit comes with what it `changes`, and with its own `charges`."""

    approved: bool
    decided_by: str
    decided_at: float
    reason: str | None = None
    edit: Proposal | None = None
    changes: Sequence[str] = ()
    charges: tuple[Charge, ...] | None = None
    # The places, from 1, of a script's calls that the approval does not cover.
    left_out: Sequence[int] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Approval:
    """A paused call, with its decision and result. One that only waits has no decision.

    `deadline` is the one column behind `expires_at`, a run's lease and `finished_at`.
    """

    id: str
    status: str
    caller: Principal
    tool: str
    asked: Proposal
    surface: str
    run_id: str
    call_id: str
    thread_id: str | None
    select: str | None
    max_pages: int | None = None
    created_at: float
    deadline: float
    # The rule that asked, what it tells the reviewer, and what the call will spend if it runs.
    rule: str | None = None
    message: str | None = None
    charges: tuple[Charge, ...] = ()
    script: PausedScript | None = None
    # Why the caller says that it wants the call. Nothing checks it.
    caller_reason: str | None = None
    wait: Wait | None = None
    traceparent: str | None = None
    decision: Decision | None = None
    ran_at: float | None = None
    outcome: str | None = None
    result: ToolResult | None = None
    # Whether it has yet to be converted from an earlier release, and its decision to be audited.
    is_old: bool = False
    is_unlogged: bool = False

    @property
    def proposals(self) -> dict[int, Proposal]:
        """All its proposals by their places: the one asked for, a script's calls and an edit."""
        gathered = (one.proposal for one in self.script.gathered) if self.script else ()
        edit = {} if self.proposal is self.asked else {EDIT: self.proposal}
        return dict(enumerate([self.asked, *gathered])) | edit

    @property
    def proposal(self) -> Proposal:
        """What runs if it is approved."""
        return self.decision.edit if self.decision and self.decision.edit else self.asked

    @property
    def size(self) -> int:
        """About the bytes of all that may be large in it."""
        proposed = sum(one.size for one in self.proposals.values())
        return proposed + (self.result.size if self.result else 0)

    @property
    def spends(self) -> list[Charge]:
        """What it takes from each budget if it runs."""
        edited = self.decision.charges if self.decision else None
        return summed(self.charges if edited is None else edited)

    @property
    def why_it_asks(self) -> str | None:
        if self.rule in (None, ALWAYS):
            return self.message
        return f"The rule is `{self.rule}`. {self.message or ''}".strip()

    @property
    def expires_at(self) -> float | None:
        return self.deadline if self.status in OPEN_STATUSES else None

    @property
    def finished_at(self) -> float | None:
        return self.deadline if self.status in ("done", "denied", "cancelled", "unknown") else None


def approval_id_of(call_id: str) -> str:
    return "apr_" + call_id.removeprefix("call_")


def outcome_of_run(status: str, result: ToolResult | None) -> str | None:
    """One of `OUTCOMES`, or None if no run has ended."""
    if status == "unknown":
        return "unknown"
    if result is None:
        return None
    if (result.metadata or {}).get(NEXT_APPROVAL):
        return "paused"
    if (result.metadata or {}).get(FAILED_WRITES):
        return "failed"
    if result.is_accepted:
        return "accepted"
    has_succeeded = not result.is_error or result.error_kind == REPLY_WITHHELD
    return "succeeded" if has_succeeded else "failed" if result.sent else "not_sent"


def summed(charges: Iterable[Charge]) -> list[Charge]:
    """One charge for each budget, of which a script's calls may each spend a part."""
    totals: dict[tuple[str, float], Charge] = {}
    for charge in charges:
        budget = charge.account, charge.limit
        before = totals[budget].amount if budget in totals else 0
        totals[budget] = charge._replace(amount=round(before + charge.amount, 6))
    return list(totals.values())


def raw(value: object) -> Raw:
    return value if isinstance(value, Raw) else Raw(slices.dumps(value).encode())


def sliced(text: Raw | bytes) -> Iterator[bytes]:
    view = memoryview(text)
    return (bytes(view[at : at + SLICE_BYTES]) for at in range(0, len(view), SLICE_BYTES))


def unescaped(text: Raw | bytes) -> Iterator[str]:
    """JSON with the characters that its escapes stand for. A surrogate pair stays two."""
    return codecs.iterdecode(sliced(text), "unicode_escape", "ignore")


def beginning(text: Raw, size: int) -> str:
    """What the first `size` bytes of JSON spell, for a person."""
    halves = "".join(unescaped(bytes(memoryview(text)[:size])))
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
