"""What a tool is."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, partial
from typing import Any, Self

from ..capacity import slices
from ..errors import CallError
from ..exact import ExactFloat, write_json
from ..schemas.definitions import Definitions
from ..schemas.repair import HostQuirks
from ..schemas.validation import ArgumentValidator
from ..schemas.walk import JSONSchema
from .context import INNER_EFFECTS, ToolContext
from .fields import NO_FIELDS, Fields
from .pairing import Pairing
from .result import ToolResult
from .rules import Budgets, Conditions, Rules, WireForm

Arguments = Mapping[str, Any]

READ_METHODS = ("GET", "HEAD", "OPTIONS", "TRACE", "QUERY")
MAX_PAGES = {"type": "integer", "description": "Join the items of up to this many pages."}
PAGE_LINK = "page_link"
_PAGE_LINK = {"type": "string", "description": "Only when a result gives one."}
_MERGE = {
    "type": "boolean",
    "description": "If true, give only the fields to change, even if others are required. The rest "
    "keep their values, as do items of a list that have another id or name. null removes a field.",
}


class HostArguments(dict[str, Any]):
    """Arguments straight from a host, which may keep every number as a float, and so round it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Effects:
    """What a call does to the API's state. Hosts receive these as hints.

    destructive: it can delete something.
    overwrites: it replaces what was there, and so does more than add.
    """

    read_only: bool = False
    destructive: bool = False
    idempotent: bool = False
    overwrites: bool = False

    @classmethod
    def of_method(cls, method: str) -> Self:
        reads = method in READ_METHODS
        return cls(
            read_only=reads,
            destructive=method == "DELETE",
            idempotent=reads or method in ("PUT", "DELETE"),
        )

    @property
    def label(self) -> str:
        return "read" if self.read_only else "destructive" if self.destructive else "write"


class Tool:
    """Something that a model can call. Make one with `http_tool` or `define_tool`."""

    source = "custom"
    method: str | None = None
    path: str | None = None
    # Selectors of the tools that an approved call of this one may call without asking again.
    covers: tuple[str, ...] = ()
    # A compact sketch of what a successful call gives back.
    returns: str | None = None
    # For a tool that pages, the name under which a caller asks for several pages at once.
    pages_argument: str | None = None
    # The first registry that it joined, which for a generated tool is its package's.
    home: "Iterable[Tool] | None" = None
    # Whether a caller may name a stored link to a page, as `PAGE_LINK`.
    takes_page_link = False
    # Whether the API may go on with the work after it has answered.
    may_start_operation = False
    # Fields of its reply: the secrets, those that a model may see even so, and more to hide.
    secrets = reveal = redact = NO_FIELDS
    # For a write, the tools that read its target and reverse it.
    pairing: Pairing | None = None
    # For a write that replaces a record, the name under which a caller asks to keep the rest of it.
    merge_argument: str | None = None

    def __init__(
        self,
        *,
        name: str,
        description: str,
        input_schema: JSONSchema | None = None,
        confirm: bool = False,
        effects: Effects | None = None,
        tags: Iterable[str] = (),
        confirm_when: Conditions = None,
        deny_when: Conditions = None,
        budget: Budgets = None,
        definitions: Definitions | None = None,
        secrets: Iterable[str] = (),
        reveal: Iterable[str] = (),
        redact: Iterable[str] = (),
    ) -> None:
        try:
            if secrets or reveal or redact:
                self.secrets, self.reveal, self.redact = map(Fields, (secrets, reveal, redact))
            self.rules = Rules.of(confirm_when, deny_when, budget, name=name)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
        self.name = name
        self.description = description
        self._declared_schema = closed_object() if input_schema is None else input_schema
        self._definitions = definitions
        self.confirm = confirm
        self.effects = effects or Effects()
        self.tags = (tags,) if isinstance(tags, str) else tuple(tags)

    def __repr__(self) -> str:
        return f"<Tool {self.name}>"

    @property
    def may_ask(self) -> bool:
        """Whether some call of it needs a person's approval."""
        return self.confirm or bool(self.rules.confirm_when)

    @cached_property
    def input_schema(self) -> JSONSchema:
        """The declared schema, with its shared definitions added on first use."""
        schema, shared = self._declared_schema, self._definitions
        return shared.added_to(schema) if shared else schema

    @cached_property
    def offered_schema(self) -> JSONSchema:
        """The input schema as a model is shown it, with the arguments that the gateway takes."""
        if self.merge_argument is not None:
            properties = {**self.input_schema.get("properties", {}), self.merge_argument: _MERGE}
            return {**self.input_schema, "properties": properties}
        if self.pages_argument is None:
            return self.input_schema
        properties = {**self.input_schema.get("properties", {}), self.pages_argument: MAX_PAGES}
        if self.takes_page_link:
            properties[PAGE_LINK] = _PAGE_LINK
        return {**self.input_schema, "properties": properties}

    async def execute(
        self, args: Arguments | None = None, ctx: ToolContext | None = None
    ) -> ToolResult:
        """The raw call, with no validation and no approval. `Registry.call` adds both."""
        try:
            result = await self.run(args or {}, ctx or ToolContext())
        except CallError as error:
            result = ToolResult.of_error(error)
        if inner := INNER_EFFECTS.get():
            inner.secrets.update(result.secrets)
            inner.outcome_unknown |= result.outcome_unknown
            if result.sent and not result.declined and not self.effects.read_only:
                inner.writes.append(self.name)
        return result.redacted(keep_body=True)

    async def run(self, args: Arguments, ctx: ToolContext) -> ToolResult:
        """Do the work. May raise `CallError`."""
        raise NotImplementedError(f"'{self.name}' is answered by a gateway, and cannot run itself.")

    def accept(self, args: Arguments) -> dict[str, Any]:
        """The arguments, repaired and validated. Raises `ArgumentError`. Any thread may call it."""
        given = dict(args)
        if None in given.values():
            required = self.input_schema.get("required", ())
            for name in given.keys() & self.input_schema.get("properties", ()):
                if given[name] is None and name not in required and not self.keeps_null(name):
                    del given[name]
        return self._validator.accept(given, self._quirks[isinstance(args, HostArguments)])

    def keeps_null(self, argument: str) -> bool:
        """Whether null for this optional argument is a value, as opposed to "not given"."""
        return self._validator.allows_null(argument)

    def is_sent_as_text(self, argument: str) -> bool:
        """Whether a number and its digits in quotes make the same request."""
        return False

    def spread_names(self, args: Arguments) -> Iterator[str]:
        """The keys of open objects that this call puts where the API looks for its arguments."""
        return iter(())

    def wire_form(self, argument: str) -> WireForm:
        """How an argument is sent, for the rules that read it."""
        return {}

    def preview(self, args: Arguments, ctx: ToolContext) -> str:
        """What the call would do, for a person, with secrets masked. May raise `CallError`."""
        return f"{self.name}({write_json(args, partial(json.dumps, indent=2, ensure_ascii=False))})"

    def request_text(self, args: Arguments, ctx: ToolContext) -> str:
        """The preview as a digest takes it, which may hold what no person is shown."""
        return self.preview(args, ctx)

    def fingerprint(self, args: Arguments, ctx: ToolContext) -> str:
        """A digest that changes whenever an approval of this call must stop counting."""
        args = normalised(args)
        facts = [self.name, self.input_schema, args, self.behaviour(args, ctx)]
        return hashlib.sha256(sorted_json(facts).encode()).hexdigest()

    def behaviour(self, args: Arguments, ctx: ToolContext) -> object:
        """JSON data that, with the name, schema and arguments, determines what the call does."""
        return None

    def descriptor(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "description": self.description,
            "input_schema": self.input_schema,
            "method": self.method,
            "path": self.path,
            "tags": list(self.tags),
            "requires_approval": self.confirm,
            **({"rules": self.rules.as_json()} if self.rules else {}),
        }

    @cached_property
    def _validator(self) -> ArgumentValidator:
        return ArgumentValidator(self.input_schema)

    @cached_property
    def _quirks(self) -> dict[bool, HostQuirks]:
        texts = frozenset(filter(self.is_sent_as_text, self.input_schema.get("properties", ())))
        return {rounded: HostQuirks(True, rounded, texts) for rounded in (False, True)}


def closed_object(*required: str, **properties: JSONSchema) -> JSONSchema:
    """The schema of these arguments and no others."""
    needed = {"required": list(required)} if required else {}
    return {"type": "object", "properties": properties, **needed, "additionalProperties": False}


def normalised(args: Arguments) -> Arguments:
    """A store or a client may reorder keys, or write 1.0 as 1."""
    same: Arguments = slices.loads(
        sorted_json(args), json.JSONDecoder(parse_float=_plain_number).decode
    )
    return same


def sorted_json(value: object) -> str:
    return slices.dumps(value, json.JSONEncoder(sort_keys=True).encode, sort_keys=True)


def _plain_number(text: str) -> int | float:
    number, exact = float(text), Decimal(text)
    if number.is_integer() and exact == int(exact):
        return int(exact)
    return number if Decimal(repr(number)) == exact else ExactFloat(text)
