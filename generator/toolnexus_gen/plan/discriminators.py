"""Tell a model the values of a discriminator, since hosts reject the keyword itself."""

from pathlib import PurePosixPath

from toolnexus_runtime.schemas.unions import tag_sentence

from ..document.refs import Document, is_ref
from ..document.values import as_dict, as_list, as_text
from .keywords import Schema


def tag_hint(raw: Schema, document: Document, place: str) -> str:
    """A sentence that lists the values, or nothing where the schemas already do."""
    discriminator = as_dict(raw["discriminator"])
    name = as_text(discriminator.get("propertyName"))
    branches = [*as_list(raw.get("oneOf")), *as_list(raw.get("anyOf"))]

    def lists_values(schema: object, levels_left: int) -> bool:
        fields = as_dict(document.follow(schema, place))
        tag = as_dict(document.follow(as_dict(fields.get("properties")).get(name), place))
        parts = as_list(fields.get("allOf")) if levels_left else []
        return bool(tag.keys() & {"enum", "const"}) or any(
            lists_values(part, levels_left - 1) for part in parts
        )

    if not name or any(lists_values(schema, 2) for schema in [raw, *branches]):
        return ""
    references = (branch["$ref"] for branch in branches if is_ref(branch))
    values = list(as_dict(discriminator.get("mapping"))) or [
        reference.rpartition("/")[2] if "#" in reference else PurePosixPath(reference).stem
        for reference in references
    ]
    return tag_sentence(name, values) if values else ""
