"""Fit input schemas to a budget: prose gives way first, then the deepest levels."""

from typing import Any, NamedTuple

from .loosening import loosened, top_level_size
from .prose import plain, shortened
from .walk import NESTING, JSONSchema, map_children, size_of

_UNLIMITED = 1 << 30
# The longest description of an argument, and of anything deeper, at each attempt.
_PROSE_LIMITS = [(500, 250), (250, 100), (160, 50), (160, 0), (60, 0)]
_ASIDES = frozenset({"title", "examples", "$comment"})


class Fitted(NamedTuple):
    schema: JSONSchema
    is_cut: bool


class Fitter:
    """Remembers its work, because the tools of one API share many parts of their schemas.

    Give `inlined=True` for schemas whose parts are shared so often that writing one out to measure
    it could take exponential time.
    """

    def __init__(self, *, inlined: bool = False) -> None:
        self._size = self._shared_size if inlined else size_of
        # Each entry holds its key's object, so that no other object can be given the same id.
        self._reworded: dict[tuple[int, int], tuple[JSONSchema, JSONSchema]] = {}
        self._sizes: dict[int, tuple[JSONSchema, int]] = {}

    def fit(self, schema: JSONSchema, budget: int) -> Fitted:
        whole = self._with_prose(schema, _UNLIMITED, _UNLIMITED)
        if self._size(whole) <= budget:
            return Fitted(whole, False)
        bare = self._with_prose(schema, 0, 0)
        if self._size(bare) <= budget:
            attempts = (self._with_prose(schema, *limits) for limits in _PROSE_LIMITS)
            return Fitted(next((s for s in attempts if self._size(s) <= budget), bare), True)
        # Structure has to go anyway, and a line on each argument is worth more than its depths.
        attempts = (self._with_prose(schema, limit, 0) for limit in (160, 60))
        brief = next((s for s in attempts if top_level_size(s) <= budget // 2), bare)
        return Fitted(loosened(brief, budget), True)

    def _with_prose(self, schema: JSONSchema, for_arguments: int, for_deeper: int) -> JSONSchema:
        reworded = self._reword(schema, for_deeper)
        if for_arguments == for_deeper or "properties" not in schema:
            return reworded
        arguments = dict(reworded["properties"])
        for name, declared in schema["properties"].items():
            if isinstance(declared, dict) and "description" in declared:
                arguments[name] = _described(arguments[name], declared, for_arguments)
        return {**reworded, "properties": arguments}

    def _reword(self, node: JSONSchema, limit: int) -> JSONSchema:
        if known := self._reworded.get((id(node), limit)):
            return known[1]
        reworded = node
        if not NESTING.isdisjoint(node):
            reworded = map_children(node, lambda child: self._reword(child, limit))
        if "description" in node:
            reworded = _described(reworded, node, limit)
        if limit != _UNLIMITED and not _ASIDES.isdisjoint(node):
            reworded = {key: value for key, value in reworded.items() if key not in _ASIDES}
        self._reworded[id(node), limit] = node, reworded
        return reworded

    def _shared_size(self, node: Any) -> int:
        if known := self._sizes.get(id(node)):
            return known[1]
        inner = 0

        def measured(child: JSONSchema) -> JSONSchema:
            nonlocal inner
            if NESTING.isdisjoint(child):
                return child
            inner += self._shared_size(child) - len("{}")
            return {}

        size = size_of(map_children(node, measured)) + inner
        self._sizes[id(node)] = node, size
        return size


def _described(node: JSONSchema, declared: JSONSchema, limit: int) -> JSONSchema:
    text = shortened(plain(str(declared["description"])), limit) if limit else ""
    if not text:
        return {key: value for key, value in node.items() if key != "description"}
    return node if text == node.get("description") else {**node, "description": text}
