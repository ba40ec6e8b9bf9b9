"""Which redirects are followed, and what goes along."""

from collections.abc import Mapping, Sequence
from urllib.parse import quote, unquote, urljoin, urlsplit

from ..tools.redaction import holds_secret
from .endpoint import URL_SAFE, Address, is_absolute, parse_address
from .request import Request
from .template import SAFE_METHODS

_HARMLESS_HEADERS = ("accept", "range")


def redirected(request: Request, status: int, headers: Mapping[str, str]) -> Request | None:
    """The request that a response asks for, unless it would repeat a write or leak a secret."""
    safe = request.method in SAFE_METHODS
    if status not in ((301, 302, 303, 307, 308) if safe else (303,)):
        return None
    target = _target(request.url, headers.get("Location", ""))
    if target is None:
        return None
    stays = same_origin(target.origin, request.url)
    if not stays:
        # An API that has moved repeats the query in Location, with any key that was in it.
        pairs = [p for p in target.query.split("&") if not _reveals(p, request.secrets)]
        target = target._replace(query="&".join(pairs))
        if _reveals(target.path, request.secrets):
            return None
    body = request.body if stays and status in (307, 308) else None
    kept = {
        name: value
        for name, value in request.headers.items()
        if (stays or name.lower() in _HARMLESS_HEADERS) and (body or name.lower() != "content-type")
    }
    method = request.method if safe else "GET"
    return Request(method, target.url(), kept, body, secrets=request.secrets)


def same_origin(one: str, other: str) -> bool:
    return _origin(one) == _origin(other)


def _origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def _target(current: str, location: str) -> Address | None:
    try:
        url = urljoin(current, quote(location, URL_SAFE + "#[]", errors="surrogateescape"))
    except ValueError:
        return None
    return parse_address(url) if location and is_absolute(url) else None


def _reveals(text: str, secrets: Sequence[str]) -> bool:
    return any(holds_secret(spelling, secrets) for spelling in (text, unquote(text)))
