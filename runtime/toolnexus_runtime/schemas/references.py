"""Find the schema that a `$ref` names: by pointer, by anchor or by `$id`."""

from typing import Any
from urllib.parse import unquote, urldefrag, urljoin

from .pointers import MISSING, at_pointer
from .walk import JSONSchema, children

REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")

_ROOT = "https://schema.invalid/"


class References:
    def __init__(self, root: JSONSchema) -> None:
        self._root = root
        draft = str(root.get("$schema"))
        self._id_keyword = "id" if "draft-04" in draft else "$id"
        # Before 2019, the keywords beside a `$ref` were ignored.
        self._ignores_siblings = "draft-0" in draft
        self._named: dict[str, JSONSchema] = {_ROOT: root}
        self._bases: dict[int, str] = {}
        self._found: dict[tuple[str, str], Any] = {}
        waiting, seen = [(root, _ROOT)], {id(root)}
        while waiting:
            node, base = waiting.pop()
            base = self._register(node, base)
            for child in children(node):
                if id(child) not in seen:
                    seen.add(id(child))
                    waiting.append((child, base))

    def target(self, node: JSONSchema, keyword: str) -> Any:
        """What `node[keyword]` refers to, or None if that is not in this document."""
        key = self._bases.get(id(node), _ROOT), str(node[keyword])
        if (found := self._found.get(key)) is None:
            found = self._found[key] = self._at(_joined(*key))
        if keyword == "$ref" or not isinstance(found, dict):
            return found
        # Of the schemas that may redefine a dynamic anchor, only the outermost is considered.
        anchor = str(node[keyword]).partition("#")[2]
        if found.get("$dynamicAnchor") == anchor:
            outer = self._named.get(f"{self._bases.get(id(self._root), _ROOT)}#{anchor}", {})
            return outer if "$dynamicAnchor" in outer else found
        is_redefined = found.get("$recursiveAnchor") and self._root.get("$recursiveAnchor")
        return self._root if is_redefined else found

    def _at(self, address: str) -> Any:
        document, _, fragment = address.partition("#")
        if fragment[:1] not in ("", "/"):
            return self._named.get(address)
        found = at_pointer(self._named.get(document, MISSING), unquote(fragment))
        return found if isinstance(found, dict | bool) else None

    def _register(self, node: JSONSchema, base: str) -> str:
        anchors = [node[key] for key in ("$anchor", "$dynamicAnchor") if key in node]
        own_id = None if self._ignores_siblings and "$ref" in node else node.get(self._id_keyword)
        if isinstance(own_id, str):
            base, fragment = urldefrag(_joined(base, own_id))
            self._named.setdefault(base, node)
            anchors += [fragment] if fragment else []
        for anchor in anchors:
            self._named.setdefault(f"{base}#{anchor}", node)
        if base != _ROOT:
            self._bases[id(node)] = base
        return base


def _joined(base: str, reference: str) -> str:
    # `urljoin` would drop a base such as `urn:x`.
    return base + reference if reference.startswith("#") else urljoin(base, reference)
