"""Declare the base URL, and one more for each further server that operations name."""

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
        self._constants = {main: self._declare(main, "")}
        self._constants |= {s: self._declare(s, f"_{suffixes[s.written]}") for s in used}

    def of(self, operation: Operation) -> Constant:
        return self._constants[operation.server]

    def constants(self) -> list[Constant]:
        return [self.tls, *self._constants.values()]

    def _declare(self, server: Server, suffix: str) -> Constant:
        default = self._override or server.url
        variable = self._main_variable + suffix
        if default:
            purpose = f"replaces {default}"
        else:
            example = server.written if "://" in server.written else f"https://HOST{server.written}"
            purpose = f"the API's address, which the document lacks: {example.rstrip('/')}"
        self.variables.append(Variable(variable, purpose, required=not default and not suffix))
        env = [variable, self._main_variable] if suffix else variable
        return Constant(f"BASE_URL{suffix}", BaseUrl(default, env=env, tls=self.tls.value))


def _suffix(server: Server) -> str:
    parts = urlsplit(server.url or "")
    text = f"{parts.hostname} {parts.path}" if server.url else server.written
    return snake_case(text).upper()[:40].rstrip("_") or "OTHER"
