"""Fetch a document and the files that it refers to, without leaving its bounds."""

import http.client
import os
import sys
import urllib.error
import urllib.request
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlsplit

from ..problems import GenerationError, Problems
from .read import parse

MAX_DOCUMENT_BYTES = 128 * 1024 * 1024
MAX_DEPTH = 256
_FETCH_SECONDS = 30


class Unavailable(GenerationError):
    """A file is within bounds but cannot be had."""


@dataclass(frozen=True, kw_only=True)
class Bounds:
    ref_root: Path | None = None
    allow_remote_refs: bool = False
    max_bytes: int = MAX_DOCUMENT_BYTES
    max_depth: int = MAX_DEPTH
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)


def is_url(spec: str) -> bool:
    return spec.lower().startswith(("http://", "https://"))


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.scheme.lower(), parts.netloc.lower()


def _path_of(uri: str) -> Path:
    return Path(urllib.request.url2pathname(urlsplit(uri).path))


class Sources:
    """`uri` is the main document's own address, and `name` is how messages refer to it."""

    def __init__(self, spec: str, bounds: Bounds, problems: Problems) -> None:
        self._spec = spec
        self.bounds = bounds
        self.problems = problems
        self._bytes_read = 0
        self.is_remote = is_url(spec)
        if self.is_remote:
            self.uri = spec.partition("#")[0]
            self.name = self.uri.partition("?")[0]
            if "@" in self.name.split("/")[2]:
                raise GenerationError(
                    "The document's URL holds a credential. Pass it as "
                    "--spec-header 'Authorization: Basic ${VAR}' instead."
                )
        else:
            self.name = "standard input" if spec == "-" else spec
            self.uri = (Path(spec).parent.resolve() / Path(spec).name).as_uri()

    @cached_property
    def _root(self) -> Path:
        return (self.bounds.ref_root or _default_root(_path_of(self.uri).parent)).resolve()

    def read_main(self) -> Any:
        if self.is_remote:
            data, self.uri = self._fetch(self.uri, self.name, lambda url: None)
        elif self._spec == "-":
            data = self._take(sys.stdin.buffer, self.name)
        else:
            data = self._read_file(Path(self._spec), self.name)
        return parse(data, self.name, self.bounds.max_depth, self.problems)

    def read(self, uri: str) -> Any:
        """The data of a file that a `$ref` names."""
        name = self.name_of(uri)
        if is_url(uri):
            self._check_remote(uri)
            data, _ = self._fetch(uri, name, self._check_remote)
        else:
            data = self._read_file(self._checked_path(uri), name)
        return parse(data, name, self.bounds.max_depth, self.problems)

    def name_of(self, uri: str) -> str:
        """A file's address relative to the main document, which is the same on every machine."""
        if uri == self.uri:
            return ""
        if _origin(uri) != _origin(self.uri):
            return uri
        return Path(os.path.relpath(_path_of(uri), _path_of(self.uri).parent)).as_posix()

    def _check_remote(self, url: str) -> None:
        if _origin(url) != _origin(self.uri) and not self.bounds.allow_remote_refs:
            raise GenerationError(
                f"{self.name}: a $ref leads to {url}, which is not the document's own origin. "
                "Pass --allow-remote-refs to fetch it."
            )

    def _checked_path(self, uri: str) -> Path:
        if _origin(uri) != ("file", "") or "%00" in uri or "\0" in uri:
            raise Unavailable(f"{uri} is neither a local file nor an HTTP URL.")
        if self.is_remote:
            raise GenerationError(f"{self.name}: a document from a URL cannot refer to {uri}.")
        path = Path(os.path.realpath(_path_of(uri)))
        if not path.is_relative_to(self._root):
            wider = os.path.commonpath([path, self._root])
            raise GenerationError(
                f"{self.name}: a $ref leads to {path}, which is outside {self._root}. "
                f"If you trust the document, pass --ref-root {wider}"
            )
        if not os.path.isfile(path):
            raise Unavailable(f"There is no file {self.name_of(uri)}.")
        return path

    def _read_file(self, path: Path, name: str) -> bytes:
        try:
            with path.open("rb") as file:
                return self._take(file, name)
        except OSError as error:
            raise Unavailable(f"{name} cannot be read: {error.strerror}.") from None

    def _fetch(self, url: str, name: str, check: Callable[[str], None]) -> tuple[bytes, str]:
        try:
            request = urllib.request.Request(url, headers={"User-Agent": "toolnexus-gen"})
            if _origin(url) == _origin(self._spec):
                for header, value in self.bounds.headers.items():
                    request.add_unredirected_header(header, value)
            opener = urllib.request.build_opener(_CheckedRedirects(check))
            with opener.open(request, timeout=_FETCH_SECONDS) as response:
                return self._take(response, name), response.url
        except urllib.error.HTTPError as error:
            error.close()
            hint = " Pass its credential with --spec-header." if error.code in (401, 403) else ""
            raise Unavailable(f"{name} answered HTTP {error.code}.{hint}") from None
        except (OSError, ValueError, http.client.HTTPException) as error:
            reason = getattr(error, "reason", error)
            raise Unavailable(f"{name} cannot be fetched: {reason}.") from None

    def _take(self, file: IO[bytes], name: str) -> bytes:
        data = bytearray()
        while chunk := file.read(1024 * 1024):
            data += chunk
            self._bytes_read += len(chunk)
            if self._bytes_read > self.bounds.max_bytes:
                raise GenerationError(
                    f"{name}: the document's files are larger than the limit of "
                    f"{self.bounds.max_bytes:,} bytes (--max-document-bytes)."
                )
        return bytes(data)


class _CheckedRedirects(urllib.request.HTTPRedirectHandler):
    def __init__(self, check: Callable[[str], None]) -> None:
        self._check = check

    def redirect_request(self, *args: Any, **kwargs: Any) -> urllib.request.Request | None:
        request = super().redirect_request(*args, **kwargs)
        if request is not None:
            self._check(request.full_url)
        return request


def _default_root(folder: Path) -> Path:
    """The git work tree around `folder`, unless that would open up the whole home folder."""
    for candidate in (folder, *folder.parents):
        if (candidate / ".git").exists():
            return folder if Path.home().resolve().is_relative_to(candidate) else candidate
    return folder
