"""JSON pointers (RFC 6901)."""

from typing import Any
from urllib.parse import unquote

MISSING: Any = object()


def at_pointer(node: Any, pointer: str) -> Any:
    """The value at a pointer such as `/paths/~1pets/get`, or `MISSING`."""
    for token in pointer.removeprefix("/").split("/") if pointer.strip("/") else ():
        key = token.replace("~1", "/").replace("~0", "~")
        if isinstance(node, dict):
            node = node.get(key, MISSING)
        elif isinstance(node, list) and key.isdecimal() and int(key[:9]) < len(node):
            node = node[int(key[:9])]
        else:
            return MISSING
    return node


def resolve(root: dict[str, Any], reference: str) -> dict[str, Any] | None:
    """The schema that a reference such as `#/$defs/Order` names, if there is one."""
    pointer = unquote(reference.removeprefix("#"))
    node = at_pointer(root, pointer) if pointer[:1] in ("", "/") else None
    return node if isinstance(node, dict) else None
