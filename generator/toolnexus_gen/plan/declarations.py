"""The plan of a package: what the emitter writes down, in the runtime's own terms."""

from dataclasses import dataclass, field
from typing import Any

from toolnexus_runtime import Body, Effects, Param
from toolnexus_runtime.tools.rules import Rules

from .keywords import Schema


@dataclass(frozen=True, slots=True)
class Constant:
    """A value that the package declares once, under `name`."""

    name: str
    value: Any = field(compare=False)


@dataclass(frozen=True, slots=True)
class Variable:
    """An environment variable that the package reads."""

    name: str
    purpose: str
    required: bool = False


@dataclass(slots=True)
class Declaration:
    """One `http_tool` call. `auth` lists alternatives, each of schemes that are sent together."""

    name: str
    derived_name: str
    description: str
    method: str
    path: str
    tags: list[str]
    effects: Effects
    confirm: bool
    base: Constant
    auth: list[tuple[Constant, ...]]
    accept: str | None
    params: dict[str, Param]
    body: Body | None
    input_schema: Schema
    pinned: dict[str, Any]
    timeout: float | None = None
    retries: int = 0
    select: str | None = None
    rules: Rules = field(default_factory=Rules)

    @property
    def key(self) -> str:
        return f"{self.method} {self.path}"


@dataclass(slots=True)
class Plan:
    """`constants` are the base URLs and credentials, in the order in which to declare them."""

    title: str
    tools: list[Declaration]
    constants: list[Constant]
    headers: Constant | None
    default_auth: list[tuple[Constant, ...]]
    variables: list[Variable]
    notes: list[str]
