"""Whether a field holds a secret, judged also by its route and by the objects around it."""

from collections.abc import Collection
from functools import lru_cache
from itertools import islice
from typing import Any

from ..tools.fields import Path
from .names import (
    Hint,
    hint_of,
    is_about_credentials,
    is_about_paging,
    is_secret,
    names_only_a_form,
)
from .places import VALUE_KEYS, nouns_of, pair_name

MOST_NEIGHBOURS = 64

_FLAGS = ("secret", "is_secret", "isSecret", "sensitive", "masked", "secure", "secured")
_KIND_KEYS = ("kind", "type", "Type", "object")
_SECRET_KINDS = frozenset(
    {"secret", "secretlist", "securestring", "password", "sensitive", "concealed", "secret_text"}
)
_CONTENT_KEYS = VALUE_KEYS | {"data", "stringData"}
_ASPECTS = nouns_of(
    "versions/access/data/values/raw/latest/current/reveal/rotate/roll/refresh/renew/reset"
    "/provision/generate/mint/exchange"
)
_WRAPPERS = {"data", "attributes", "properties", "payload", "result", "results", "items"}
_PRIVATE_PARTS_OF_A_JWK = ("d", "p", "q", "dp", "dq", "qi", "k")


@lru_cache(maxsize=4096)
def is_credential_route(route: str | None) -> bool:
    """Whether its reply may be a secret with no name, or with a plain one such as `value`."""
    return is_about_credentials(_subject_of(route or ""))


def _subject_of(route: str) -> str:
    """What a route is about: its last noun, other than those that only say which part or form."""
    return next((noun for noun in reversed(nouns_of(route)) if noun not in _ASPECTS), "")


class Context:
    """Where a scan is in a reply. `parents` are the objects and lists that it has entered."""

    def __init__(self, route: str, paging: Any) -> None:
        self.parents: list[Any] = []
        self._paging = paging
        self._subject = _subject_of(route)
        self._is_credential_route = is_about_credentials(self._subject)

    def marked_keys(self, node: dict[str, Any], path: Path) -> Collection[str]:
        """The keys that hold secrets because of what kind of object this is."""
        private = _PRIVATE_PARTS_OF_A_JWK if "kty" in node else ()
        if _CONTENT_KEYS.isdisjoint(node):
            return private
        # A store of secrets gives the fields that its user chose as `data`, within its own `data`.
        is_stored = path == ("data",) and self._subject == "secret" and "data" in node
        return _CONTENT_KEYS.union(private) if is_stored or self._is_marked(node) else private

    def _is_marked(self, node: dict[str, Any]) -> bool:
        """Whether the object, or the list that it is in, says that it is a secret."""
        kinds = [node.get(key) for key in _KIND_KEYS]
        if len(self.parents) > 2 and isinstance(listing := self.parents[-3], dict):
            kinds += [listing.get("kind")] if listing.get("items") is self.parents[-2] else []
        return any(node.get(flag) is True for flag in _FLAGS) or any(
            isinstance(kind, str) and kind.lower() in _SECRET_KINDS for kind in kinds
        )

    def is_named_secret(self, key: Any, text: str, path: Path, name: str) -> bool:
        hint, outer = hint_of(name), path[-2] if len(path) > 1 else ""
        if hint is Hint.NONE:
            if self._is_credential_route and self._has_its_ending_beside_it(text):
                return True
            hint = self._hint_from_around(key, path, name, outer)
        elif hint <= Hint.SOME_KEY:
            parent = self.parents[-1] if self.parents else None
            is_pair = isinstance(parent, dict) and pair_name(parent) == text
            if not is_pair and is_secret(Hint.MAYBE, text) and self._is_in_a_credential(path):
                return True
        elif hint is Hint.MAYBE and (is_about_paging(outer) or self._is_page_token(path)):
            return False
        return is_secret(hint, text)

    def _hint_from_around(self, key: Any, path: Path, name: str, outer: str) -> Hint:
        """For the `value` of a password, and for whatever is in a map of secrets."""
        if key in VALUE_KEYS or not name or name in _WRAPPERS or names_only_a_form(name):
            is_near = _is_near_top(path) or path[-3].lower() == f"{self._subject}s"
            hint = hint_of(outer) or (hint_of(self._subject) if is_near else Hint.NONE)
            if hint and (hint <= Hint.SOME_KEY or key not in VALUE_KEYS):
                return Hint.MAYBE
            return Hint.SURE if hint is Hint.UNLESS_NAME else hint
        if not name.endswith(("id", "Id", "ID", "name", "Name")):
            is_map = outer.lower().endswith(("secrets", "passwords", "tokens")) and hint_of(outer)
            return Hint.MAYBE if is_map and self._is_in_a_map() else Hint.NONE
        # The "id" of a secret is the secret itself where an accessor identifies it, where it signs
        # in with the id of a role, and on a route of its own name.
        is_secret_itself = hint_of(name[:-2]) is Hint.SURE and (
            name == self._subject
            or any(
                "accessor" in sibling.lower() or (name, sibling) == ("secret_id", "role_id")
                for sibling in islice(self._nearest_object(), MOST_NEIGHBOURS)
            )
        )
        return Hint.MAYBE if is_secret_itself else Hint.NONE

    def _is_in_a_credential(self, path: Path) -> bool:
        """Whether its route, the object that it is in or a field beside it is a credential."""
        if self._is_credential_route and _is_near_top(path):
            return True
        return any(map(is_about_credentials, path[-2:-1])) or any(
            hint_of(name) is Hint.SURE and isinstance(value, str) and is_secret(Hint.MAYBE, value)
            for name, value in islice(self._nearest_object().items(), MOST_NEIGHBOURS)
        )

    def _has_its_ending_beside_it(self, text: str) -> bool:
        """Whether a field such as `token_last_eight` shows that this text is the token."""
        return is_secret(Hint.MAYBE, text) and any(
            "last" in name.lower()
            and isinstance(end, str)
            and 3 < len(end) < 9
            and text.endswith(end)
            for name, end in islice(self._nearest_object().items(), MOST_NEIGHBOURS)
        )

    def _nearest_object(self) -> dict[str, Any]:
        return next((one for one in reversed(self.parents) if isinstance(one, dict)), {})

    def _is_in_a_map(self) -> bool:
        return len(self.parents) > 1 and isinstance(self.parents[-2], dict)

    def _is_page_token(self, path: Path) -> bool:
        return self._paging is not None and ".".join(path) in self._paging.expressions.values()


def _is_near_top(path: Path) -> bool:
    return len(path) < 3 or _WRAPPERS.issuperset(path[:-1])
