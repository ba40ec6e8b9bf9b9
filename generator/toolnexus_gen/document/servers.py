"""Work out the address that a list of servers stands for."""

import re
from typing import Any
from urllib.parse import quote, urljoin, urlsplit

from toolnexus_runtime.http.endpoint import is_absolute

from ..model import Server
from .values import as_dict, as_list, as_text

_VARIABLE = re.compile(r"\{([^{}]*)\}")
_BARE_HOST = re.compile(
    r"([a-z0-9-]+(\.[a-z0-9-]+)*\.[a-z]{2,}|localhost)(:\d+)?(/|$)", re.IGNORECASE
)


def pick_server(servers: Any, base: str | None) -> Server | None:
    """The first usable server, else the first. `base` is what a relative URL is relative to."""
    options = [_server(entry, base) for entry in as_list(servers)]
    return next((server for server in options if server.url), options[0] if options else None)


def clean_url(url: str) -> str | None:
    """An absolute URL that holds no credential and can name no variable, or None."""
    if re.search(r"[{}<>\s]", url) or not is_absolute(url):
        return None
    parts = urlsplit(url)
    path = quote(parts.path.rstrip("/"), safe="/:@!$&'()*+,;=%")
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], path=path, fragment="").geturl()


def _server(entry: Any, base: str | None) -> Server:
    fields = entry if isinstance(entry, dict) else {"url": entry}
    variables = as_dict(fields.get("variables"))

    def value_of(match: re.Match[str]) -> str:
        variable = as_dict(variables.get(match[1]))
        choices = [variable.get("default"), *as_list(variable.get("enum"))]
        return next((as_text(choice) for choice in choices if choice is not None), match[0])

    written = url = _VARIABLE.sub(value_of, as_text(fields.get("url")).strip())
    if _BARE_HOST.match(url):
        url = f"//{url}"
    try:
        url = urljoin(base or "https:", url or "/") if base or url.startswith("//") else url
    except ValueError:
        return Server(None, written)
    usable = clean_url(url)
    return Server(usable, usable or written)
