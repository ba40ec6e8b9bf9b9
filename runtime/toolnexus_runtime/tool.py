"""What a tool is, what it receives and what it returns."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from typing import Any, Self

from .errors import CallError
from .validation import ArgumentValidator
from .variables import redact

JSONSchema = dict[str, Any]
Arguments = Mapping[str, Any]

MAX_RESPONSE_BYTES = 16 * 1024 * 1024


@dataclass(frozen=True, slots=True, kw_only=True)
class Effects:
    """What a call does to the API's state. Hosts receive these as hints."""

    read_only: bool = False
    destructive: bool = False
    idempotent: bool = False

    @classmethod
    def of_method(cls, method: str) -> Self:
        reads = method in ("GET", "HEAD", "OPTIONS", "TRACE", "QUERY")
        return cls(
            read_only=reads,
            destructive=method == "DELETE",
            idempotent=reads or method in ("PUT", "DELETE"),
        )

    @property
    def label(self) -> str:
        return "read" if self.read_only else "destructive" if self.destructive else "write"


@dataclass(frozen=True, slots=True)
class Attachment:
    """Binary content in a result."""

    media_type: str
    data: bytes = field(repr=False)

    def summary(self) -> str:
        return f"[{self.media_type}, {len(self.data)} bytes]"


@dataclass(slots=True)
class ToolContext:
    """The circumstances of one call.

    `timeout` is in seconds and wins over the tool's own. `credentials` maps variable names to this
    caller's values; when it is given, no credential comes from the process environment.
    """

    timeout: float | None = None
    credentials: Mapping[str, str] | None = field(default=None, repr=False)
    caller: str | None = None
    max_response_bytes: int = MAX_RESPONSE_BYTES


@dataclass(slots=True)
class ToolResult:
    """The outcome of a call. `notes` are for the model, and are shown beside `output`."""

    output: str
    is_error: bool = False
    metadata: dict[str, Any] | None = None
    parts: list[Attachment] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error_kind: str | None = None
    outcome_unknown: bool = False
    secrets: tuple[str, ...] = field(default=(), repr=False, compare=False)

    @classmethod
    def of_error(cls, error: CallError) -> Self:
        return cls(str(error), is_error=True, error_kind=error.kind)

    def redacted(self) -> Self:
        """This result with the call's credentials masked, in case the API echoed one."""
        metadata = self.metadata
        if metadata and "headers" in metadata:
            headers = {k: redact(v, self.secrets) for k, v in metadata["headers"].items()}
            metadata = {**metadata, "headers": headers}
        output = redact(self.output, self.secrets)
        notes = [redact(note, self.secrets) for note in self.notes]
        return replace(self, output=output, metadata=metadata, notes=notes)


class Tool(ABC):
    """Something that a model can call. Make one with `http_tool` or `define_tool`."""

    source = "custom"
    method: str | None = None
    path: str | None = None

    def __init__(
        self,
        *,
        name: str,
        description: str,
        input_schema: JSONSchema | None = None,
        confirm: bool = False,
        effects: Effects | None = None,
        tags: Iterable[str] = (),
    ) -> None:
        if input_schema is None:
            input_schema = {"type": "object", "properties": {}, "additionalProperties": False}
        self.name = name
        self.description = description
        self.input_schema = input_schema
        self.confirm = confirm
        self.effects = effects or Effects()
        self.tags = (tags,) if isinstance(tags, str) else tuple(tags)

    def __repr__(self) -> str:
        return f"<Tool {self.name}>"

    async def execute(
        self, args: Arguments | None = None, ctx: ToolContext | None = None
    ) -> ToolResult:
        """The raw call, with no validation and no approval. `Registry.call` adds both."""
        try:
            return await self.run(args or {}, ctx or ToolContext())
        except CallError as error:
            return ToolResult.of_error(error)

    @abstractmethod
    async def run(self, args: Arguments, ctx: ToolContext) -> ToolResult:
        """Do the work. May raise `CallError`."""

    def accept(self, args: Arguments) -> dict[str, Any]:
        """The arguments, repaired and validated. Raises `ArgumentError`."""
        required = self.input_schema.get("required", ())
        declared = self.input_schema.get("properties", ())
        given = {
            name: value
            for name, value in args.items()
            if value is not None
            or name in required
            or name not in declared
            or self.keeps_null(name)
        }
        return self._validator.accept(given)

    def keeps_null(self, argument: str) -> bool:
        """Whether null for this optional argument is a value, as opposed to "not given"."""
        return self._validator.allows_null(argument)

    def preview(self, args: Arguments, ctx: ToolContext) -> str:
        """What the call would do, for a person, with secrets masked. May raise `CallError`."""
        return f"{self.name}({json.dumps(args, indent=2, ensure_ascii=False)})"

    def fingerprint(self, args: Arguments, ctx: ToolContext) -> str:
        """A digest that changes whenever an approval of this call must stop counting."""
        # A store or a client may reorder keys, or write 1.0 as 1.
        args = json.loads(json.dumps(args, sort_keys=True), parse_float=_plain_number)
        facts = [self.name, self.input_schema, args, self.behaviour(args, ctx)]
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()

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
        }

    @cached_property
    def _validator(self) -> ArgumentValidator:
        return ArgumentValidator(self.input_schema)


def _plain_number(text: str) -> int | float:
    return int(Decimal(text)) if float(text).is_integer() else float(text)
