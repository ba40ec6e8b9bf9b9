"""The reviewer's page: a static shell that holds no data and calls the REST API."""

from functools import cache
from importlib.resources import files

from starlette.responses import RedirectResponse, Response

_FILES = {
    "/review": ("index.html", "text/html"),
    "/review/page.js": ("page.js", "text/javascript"),
    "/review/page.css": ("page.css", "text/css"),
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "X-Content-Type-ServerOptions": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def page(path: str) -> Response | None:
    if path == "/review/":
        return RedirectResponse("../review")
    if path not in _FILES:
        return None
    name, media_type = _FILES[path]
    return Response(_content(name), headers=_HEADERS, media_type=media_type)


@cache
def _content(name: str) -> bytes:
    return files(__name__).joinpath(name).read_bytes()
