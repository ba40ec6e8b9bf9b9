"""A declaration as data for a digest, in a form that later releases keep.

Stored approvals hold such a digest, so renaming a class or a field must not change it, and a new
field counts only when it is used.
"""

from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from typing import Any

from ..tools.variables import Env
from .auth.schemes import SIGN_IN_ONLY, ApiKey, Basic, Bearer, OAuth2
from .endpoint import BaseUrl, Tls
from .parameters import Body, Encoding, Param
from .template import RequestTemplate

_ENCODING = "style explode allow_reserved media_type"
# The name and the fields that each class had in 0.1.0.
RELEASED_FORMS: dict[type, tuple[str, str]] = {
    RequestTemplate: ("Declaration", "method base template headers accept params body auth pinned"),
    BaseUrl: ("BaseUrl", "default env tls"),
    Tls: ("Tls", "ca_env cert_env key_env"),
    Encoding: ("Encoding", _ENCODING),
    Param: ("Param", f"{_ENCODING} location name"),
    Body: ("Body", "media_type whole required files encoding"),
    Env: ("Env", "name json"),
    ApiKey: ("ApiKey", "env header query cookie field"),
    Bearer: ("Bearer", "env scheme"),
    Basic: ("Basic", "env"),
    OAuth2: ("OAuth2", "env token_url refresh_url scopes"),
}


def form_of(value: Any) -> tuple[str, list[str], list[str]]:
    """A dataclass's lasting name, its released fields, and the later ones that are in use."""
    name, listed = RELEASED_FORMS.get(type(value), (type(value).__name__, ""))
    released = listed.split() or [field.name for field in fields(value)]
    added = [
        field.name
        for field in fields(value)
        if field.name not in released
        and SIGN_IN_ONLY not in field.metadata
        and getattr(value, field.name)
        != (field.default if field.default_factory is MISSING else field.default_factory())
    ]
    return name, released, added


def as_data(value: Any) -> object:
    """JSON data that is the same in every process, which a set's order is not."""
    if is_dataclass(value):
        name, released, added = form_of(value)
        later = [{field: as_data(getattr(value, field))} for field in added]
        return [name, *(as_data(getattr(value, field)) for field in released), *later]
    if isinstance(value, Mapping):
        return {str(key): as_data(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    return [*map(as_data, value)] if isinstance(value, list | tuple) else repr(value)
