"""Apply an OpenAPI Overlay (1.0 or 1.1) to a document's data."""

from copy import deepcopy
from typing import Any

from ..problems import GenerationError, Problems
from .values import as_dict, as_flag, as_text


def apply_overlay(root: Any, overlay: Any, name: str, problems: Problems) -> None:
    """Change `root` in place."""
    actions = as_dict(overlay).get("actions")
    if not as_text(as_dict(overlay).get("overlay")).startswith("1") or not isinstance(
        actions, list
    ):
        raise GenerationError(f"{name} is not an overlay: it needs `overlay: 1.x` and `actions`.")
    for number, action in enumerate(map(as_dict, actions), start=1):
        place = f"{name}, action {number}"
        if not action.keys() & {"update", "remove", "copy"}:
            raise GenerationError(f"{place} needs one of update, remove and copy.")
        nodes = _find(action.get("target"), root, place)
        if not nodes:
            problems.warn("Overlay target matches nothing", place, action["target"])
        elif as_flag(action.get("remove")):
            _remove(nodes, place)
        elif "update" in action or "copy" in action:
            change = action["update"] if "update" in action else _copied(action, root, place)
            for node in nodes:
                _update(node, change, place)


def _find(path: Any, root: Any, place: str) -> list[Any]:
    import jsonpath_rfc9535

    if not isinstance(path, str):
        raise GenerationError(f"{place} needs a JSONPath as its target.")
    try:
        nodes = jsonpath_rfc9535.find(path.strip(), root)
    except jsonpath_rfc9535.JSONPathError as error:
        raise GenerationError(f"{place}: '{path}' is not RFC 9535 JSONPath: {error}") from None
    return list({node.location: node for node in nodes}.values())


def _copied(action: dict[str, Any], root: Any, place: str) -> Any:
    nodes = _find(action["copy"], root, place)
    if len(nodes) != 1:
        raise GenerationError(f"{place}: copy must match one node, but matches {len(nodes)}.")
    return deepcopy(nodes[0].value)


def _remove(nodes: list[Any], place: str) -> None:
    # Later items first, so that the indexes of the earlier ones still hold.
    for node in sorted(nodes, key=lambda node: node.location, reverse=True):
        if node.parent is None:
            raise GenerationError(f"{place} removes the whole document.")
        del node.parent.value[node.location[-1]]


def _update(node: Any, change: Any, place: str) -> None:
    if isinstance(node.value, list):
        node.value.extend(deepcopy(change if isinstance(change, list) else [change]))
    elif isinstance(node.value, dict) and isinstance(change, dict):
        _merge(node.value, change)
    elif isinstance(node.value, dict):
        raise GenerationError(f"{place}: {node.path()} is an object, so its update must be one.")
    else:
        node.parent.value[node.location[-1]] = deepcopy(change)


def _merge(target: dict[str, Any], change: dict[str, Any]) -> None:
    for key, value in change.items():
        if isinstance(target.get(key), dict) and isinstance(value, dict):
            _merge(target[key], value)
        elif isinstance(target.get(key), list) and isinstance(value, list):
            target[key].extend(deepcopy(value))
        else:
            target[key] = deepcopy(value)
