"""Headers that carry the API's version, or say how a body is encoded."""

import re
from dataclasses import replace

from toolnexus_runtime.http.parameters import FORM, essence, is_json

from ...document.refs import Document
from ...document.values import as_dict, as_list, as_text
from ...model import MediaType, Operation, Parameter
from .outlines import Outlines
from .repairs import Repairs

_VERSIONED = re.compile(r"(?i)/vnd\.|version|[.+;_ -]v(er)?=?\d")
_MEDIA_TYPE = re.compile(r"[\w.+-]+/[ -~]+", re.ASCII)
_TEXTS = ("xml", "yaml", "ndjson", "jsonl", FORM)


def repair_headers(
    operation: Operation, document: Document, outlines: Outlines, repairs: Repairs
) -> Operation:
    for parameter in operation.parameters:
        name = parameter.name.lower() if parameter.location == "header" else ""
        if name in ("accept", "content-type"):
            operation = _with_media_type(operation, parameter, document, repairs)
        elif name == "content-encoding" and operation.body:
            names_a_coding = "gzip" in str(document.quiet.follow(parameter.schema, ""))
            content = operation.body.content
            is_ours = all(_is_written_by_us(m, outlines, names_a_coding) for m in content)
            if is_ours and repairs.make("content-encoding"):
                rest = [other for other in operation.parameters if other is not parameter]
                operation = replace(operation, parameters=rest)
    return operation


def _with_media_type(
    operation: Operation, parameter: Parameter, document: Document, repairs: Repairs
) -> Operation:
    """OpenAPI 3 says to ignore these two, but an API that has its version there refuses that."""
    schema = as_dict(document.quiet.follow(parameter.schema, ""))
    listed = as_list(schema.get("enum") or schema.get("const") or schema.get("default"))
    values = [text for text in map(as_text, listed) if _MEDIA_TYPE.fullmatch(text)]
    is_versioned = any(map(_VERSIONED.search, values))
    is_swagger, body = document.version == "2.0", operation.body

    if parameter.name.lower() == "content-type":
        declares = operation.node.get("consumes") or document.root.get("consumes")
        is_needed = len(values) == 1 and (is_versioned or (is_swagger and not declares))
        if not body or not is_needed or values[0] in [media.name for media in body.content]:
            return operation
        # A file cannot travel as JSON, whatever a parameter that all operations share may say.
        media = body.content[0]
        is_form = essence(media.name) == FORM or media.name.startswith("multipart/")
        if is_form or not repairs.make("media-type-header", values[0]):
            return operation
        return replace(operation, body=replace(body, content=[replace(media, name=values[0])]))

    offered = {name for names in operation.responses for name in names}
    is_needed = is_versioned or (is_swagger and parameter.required and not offered)
    if not is_needed or (values and offered == set(values)):
        return operation
    if not repairs.make("media-type-header", ", ".join(values)):
        return operation
    if len(values) == 1:
        return replace(operation, responses=[values])
    default = as_text(schema.get("default"))
    choice = replace(
        parameter, is_wanted=True, required=parameter.required and default not in values
    )
    return replace(
        operation,
        parameters=[choice if one is parameter else one for one in operation.parameters],
        responses=[[default]] if default in values else operation.responses,
    )


def _is_written_by_us(media: MediaType, outlines: Outlines, names_a_coding: bool) -> bool:
    """A file may be compressed already, and in S3's XML calls the header describes the object."""
    kind = essence(media.name)
    is_text = is_json(kind) or kind.startswith(("text/", "multipart/")) or kind.endswith(_TEXTS)
    is_text &= names_a_coding or not kind.endswith("xml")
    return is_text and not outlines.of(media.schema).is_binary
