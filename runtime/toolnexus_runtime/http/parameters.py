"""Where each argument goes in a request, and how it is written there."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

Location = Literal["path", "query", "header", "cookie", "querystring", "body"]

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
BINARY = "application/octet-stream"
JSON_SEQUENCES = ("ndjson", "jsonl", "jsonlines", "json-seq")

STYLES: dict[str, tuple[str, ...]] = {
    "path": ("simple", "label", "matrix"),
    "query": ("form", "spaceDelimited", "pipeDelimited", "tabDelimited", "deepObject", "dotted"),
    "header": ("simple",),
    "cookie": ("form", "cookie"),
}
DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Encoding:
    """How one value is written: in an OpenAPI style, or as a document of `media_type`."""

    style: str | None = None
    explode: bool | None = None
    allow_reserved: bool = False
    media_type: str | None = None


@dataclass(frozen=True, slots=True)
class Param(Encoding):
    """Where one argument goes. `name` is its name on the wire, if that differs.

    In a path, a value with `slashes` may span segments, a `quoted` one has its single quotes
    doubled, and an `optional` one at the end may be left out, with the `/` or `.` before it.
    """

    location: Location
    _: KW_ONLY
    name: str | None = None
    slashes: bool = False
    quoted: bool = False
    optional: bool = False

    def __post_init__(self) -> None:
        if self.location not in (*STYLES, "querystring", "body"):
            raise ValueError(f"Param: '{self.location}' is not a location.")
        if self.style not in (None, *STYLES.get(self.location, ()), *DELIMITERS):
            raise ValueError(f"Param: style '{self.style}' cannot be used in the {self.location}.")
        if self.location != "path" and (self.slashes or self.quoted or self.optional):
            raise ValueError("Param: slashes, quoted and optional are for the path.")


@dataclass(frozen=True, slots=True)
class Body:
    """A request body, for any method.

    It is made of the arguments that go nowhere else or, with `whole`, is the argument `body`.
    A `required` body is sent even when it has no fields. `files` names the fields that take a
    file, as `crate/photo` if they are nested, and `encoding` says how a form or multipart field
    is written. A call that gives no file is sent as `without_files`, if that names a media type.
    """

    media_type: str = JSON
    _: KW_ONLY
    whole: bool = False
    required: bool = False
    files: Sequence[str] = ()
    encoding: Mapping[str, Encoding] = field(default_factory=dict)
    without_files: str | None = None


def essence(media_type: str) -> str:
    """A media type without its parameters."""
    return media_type.partition(";")[0].strip().lower()


def is_json(media_type: str) -> bool:
    return essence(media_type).endswith(("/json", "+json"))
