"""Turn `{"file_id": ...}` into the form that its argument has, with a stand-in for the content."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..errors import ArgumentError
from ..handle_ids import CONTENT_OF, FILE_ID, FILE_PREFIX
from ..http.declare import HttpTool
from ..http.parameters import BINARY
from ..schemas.walk import JSONSchema, alternatives
from ..tools.tool import Arguments, Tool

_KEYS = frozenset({"file_id", "filename", "content_type", "size"})
_SAYS_BASE64 = re.compile(r"(?i)base[ -]?64")


def is_file_reference(value: object) -> bool:
    """Whether it names one of our files. An API's own `file_id` has another prefix."""
    return isinstance(value, dict) and str(value.get("file_id")).startswith(FILE_PREFIX)


def references_in(value: Any) -> Iterator[dict[str, Any]]:
    if is_file_reference(value):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from references_in(item)


def with_stand_ins(tool: Tool, arguments: Arguments) -> dict[str, Any]:
    """The arguments, in which each file is a file object or a string, as the schema has it."""
    root = tool.input_schema

    def converted(value: Any, schemas: list[Any], name: str) -> Any:
        schemas = alternatives(schemas, root)
        if is_file_reference(value):
            return _stand_in(tool, value, schemas, name)
        if isinstance(value, str) and FILE_ID.fullmatch(value) and _takes_base64(schemas):
            # A host that checks arguments against the schema allows only a string here.
            return CONTENT_OF + value
        if isinstance(value, dict):
            return {key: converted(item, _member(schemas, key), key) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [converted(item, [one.get("items") for one in schemas], name) for item in value]
        return value

    top = alternatives([root], root)
    return {key: converted(one, _member(top, key), key) for key, one in arguments.items()}


def _stand_in(tool: Tool, given: dict[str, Any], schemas: list[JSONSchema], name: str) -> Any:
    if any(value not in (None, "") for key, value in given.items() if key not in _KEYS):
        raise ArgumentError(
            f"Invalid arguments: beside its file_id, '{name}' takes only filename and content_type."
        )
    content = CONTENT_OF + given["file_id"]
    items = alternatives([one.get("items") for one in schemas], tool.input_schema)
    if not any("base64" in one.get("properties", ()) for one in schemas + items):
        return content
    file = {key: given[key] for key in ("filename", "content_type") if given.get(key)}
    body = tool.declaration.body if isinstance(tool, HttpTool) else None
    # An operation that is declared to take plain bytes may refuse any other type.
    if file.get("content_type") == BINARY or (body and body.media_type == BINARY):
        file.pop("content_type", None)
    return file | {"base64": content}


def _takes_base64(schemas: list[JSONSchema]) -> bool:
    return any(
        "contentEncoding" in one
        or one.get("format") in ("byte", "base64")
        or _SAYS_BASE64.search(str(one.get("description")))
        for one in schemas
    )


def _member(schemas: list[JSONSchema], key: str) -> list[Any]:
    return [one.get("properties", {}).get(key, one.get("additionalProperties")) for one in schemas]
