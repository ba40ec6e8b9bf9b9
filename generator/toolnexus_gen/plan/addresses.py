"""Declare the base URL, and one more for each further server that operations name."""

import posixpath
from collections.abc import Iterable
from urllib.parse import urlsplit

from toolnexus_runtime import BaseUrl, Tls

from ..model import Api, Operation, Server
from .declarations import Constant, Variable
from .words import distinct_names, snake_case


class Addresses:
    def __init__(
        self, api: Api, operations: Iterable[Operation], prefix: str, override: str | None
    ) -> None:
        self.tls = Constant(
            "TLS",
            Tls(
                ca_env=f"{prefix}_CA_BUNDLE",
                cert_env=f"{prefix}_CLIENT_CERT",
                key_env=f"{prefix}_CLIENT_KEY",
            ),
        )
        self._override = override
        self._main_variable = f"{prefix}_BASE_URL"
        everywhere = {operation.server for operation in api.operations}
        main = api.server
        if main not in everywhere and len(everywhere) == 1:
            (main,) = everywhere
        self.main = main
        suffixes = distinct_names({s.written: _suffix(s) for s in everywhere - {main}})
        used = sorted({operation.server for operation in operations} - {main}, key=repr)
        self.variables: list[Variable] = []
        self.notes = [
            f"{server.url} is used, and not {server.passed_over}, which the document lists first "
            "but is not encrypted. To use that one, pass it as --base-url."
            for server in ([] if override else [main, *used])
            if server.passed_over
        ]
        self._constants = {main: self._declare(main, "")}
        self._constants |= {s: self._declare(s, f"_{suffixes[s.written]}") for s in used}

    def of(self, operation: Operation) -> Constant:
        return self._constants[operation.server]

    def constants(self) -> list[Constant]:
        return [self.tls, *self._constants.values()]

    def _declare(self, server: Server, suffix: str) -> Constant:
        default = self._override or server.url
        variable = self._main_variable + suffix
        if suffix and server.relative_path is not None and _same_host(server, self.main):
            return self._declare_beside(server, f"BASE_URL{suffix}", variable)
        if default:
            purpose = f"replaces {default}"
        else:
            example = server.written if "://" in server.written else f"https://HOST{server.written}"
            purpose = f"the API's address, which the document lacks: {example.rstrip('/')}"
        self.variables.append(Variable(variable, purpose, required=not default and not suffix))
        env = [variable, self._main_variable] if suffix else variable
        return Constant(f"BASE_URL{suffix}", BaseUrl(default, env=env, tls=self.tls.value))

    def _declare_beside(self, server: Server, name: str, variable: str) -> Constant:
        """A server that is only a path is on the main one's host, wherever that is moved to."""
        own, main = (
            urlsplit(one.url).path if one.url else one.relative_path or _path_in(one.written)
            for one in (server, self.main)
        )
        way = posixpath.relpath(own or "/", main or "/")
        purpose = f"replaces {own or '/'} on the host of {self._main_variable}"
        self.variables.append(Variable(variable, purpose))
        beside = self._constants[self.main].value
        return Constant(name, BaseUrl(way, env=variable, tls=self.tls.value, beside=beside))


def _same_host(one: Server, other: Server) -> bool:
    return not one.url or urlsplit(one.url)[:2] == urlsplit(other.url or "")[:2]


def _path_in(url: str) -> str:
    return "/" + url.rpartition("://")[2].partition("/")[2]


def _suffix(server: Server) -> str:
    parts = urlsplit(server.url or "")
    text = f"{parts.hostname} {parts.path}" if server.url else server.written
    return snake_case(text).upper()[:40].rstrip("_") or "OTHER"
