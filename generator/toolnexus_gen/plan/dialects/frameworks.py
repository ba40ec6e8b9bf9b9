"""Tell which framework wrote a document, from marks that it leaves and people do not."""

import re
from typing import Literal

from ...document.refs import Document
from ...document.values import as_dict, as_list, as_text
from ...model import Api

Framework = Literal["aspnet", "grpc-gateway", "nestjs", "spring"] | None

_NEST_ID = re.compile(r"[A-Z]\w*Controller(V\d+)?_[a-z]\w*(\[\d+\])?")
_SPRINGFOX_ID = re.compile(r"\w+Using(GET|POST|PUT|PATCH|DELETE)(_\d+)?")
_SPRING_TAG = re.compile(r"[a-z0-9-]+-controller")


def framework_of(api: Api, document: Document) -> Framework:
    root, operations = document.root, api.operations
    servers = [as_dict(server).get("description") for server in as_list(root.get("servers"))]
    schemas = as_dict(root.get("definitions") or as_dict(root.get("components")).get("schemas"))
    bodies = (media.name for op in operations if op.body for media in op.body.content)
    if "NSwag" in as_text(root.get("x-generator")) or "application/*+json" in bodies:
        return "aspnet"
    if "protobufAny" in schemas:
        return "grpc-gateway"
    if sum(bool(_NEST_ID.fullmatch(op.operation_id)) for op in operations) * 2 > len(operations):
        return "nestjs"
    is_spring = "Generated server url" in servers or any(
        _SPRINGFOX_ID.fullmatch(op.operation_id) or any(map(_SPRING_TAG.fullmatch, op.tags))
        for op in operations
    )
    return "spring" if is_spring else None
