"""The schemes that a set of tools uses, each with the addresses that it is sent to."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from ..errors import ConfigurationError
from ..http.auth.issuer import Client
from ..http.auth.schemes import OAuth2, Scheme
from ..http.declare import HttpTool
from ..http.endpoint import TlsFiles, parse_address
from ..http.template import RequestTemplate
from ..tools.tool import Tool
from ..tools.variables import Variables


@dataclass(slots=True)
class SchemeUse:
    """A scheme, without any one tool's scopes, and the tools that can use it."""

    scheme: Scheme
    tools: list[HttpTool] = field(default_factory=list)

    @property
    def env(self) -> str:
        return self.scheme.env

    @property
    def is_for_people(self) -> bool:
        return isinstance(self.scheme, OAuth2) and self.scheme.is_for_people

    def base_url(self, variables: Variables) -> str:
        return base_url_of(self.tools[0].declaration, variables)

    def origins(self, variables: Variables) -> list[str]:
        """Return the known origins that the scheme is sent to, that of `base_url` first."""
        found = [parse_address(self.base_url(variables)).origin]
        for tool in self.tools:
            with suppress(ConfigurationError):
                found.append(parse_address(base_url_of(tool.declaration, variables)).origin)
        return list(dict.fromkeys(found))

    def tls(self, variables: Variables) -> TlsFiles:
        return self.tools[0].declaration.tls_files(variables)

    def client(self, variables: Variables, grant: str = "authorization_code") -> Client:
        return Client.of(self.scheme, self.base_url(variables), variables, grant)


def scheme_uses(tools: Iterable[Tool]) -> dict[str, SchemeUse]:
    """Group tools by their schemes' variables, in the order in which they prefer them."""
    uses: dict[str, SchemeUse] = {}
    for tool in tools:
        if isinstance(tool, HttpTool):
            for scheme in tool.declaration.every_scheme:
                if (use := uses.get(scheme.env)) is None:
                    plain = replace(scheme, needs=None) if isinstance(scheme, OAuth2) else scheme
                    use = uses[scheme.env] = SchemeUse(plain)
                if not use.tools or use.tools[-1] is not tool:
                    use.tools.append(tool)
    return uses


def base_url_of(declared: RequestTemplate, variables: Variables) -> str:
    address = parse_address(
        declared.base.resolve(variables) if declared.base else declared.target[0]
    )
    return address.origin + address.path.rstrip("/")


def able_to_log_in(uses: Iterable[SchemeUse], variables: Variables) -> list[SchemeUse]:
    """Return the schemes that are most likely meant for a person's token."""
    able = [use for use in uses if use.scheme.takes_tokens]
    for likely in (
        [use for use in able if use.scheme.has(variables, "CLIENT_ID")],
        [use for use in able if use.is_for_people],
        [use for use in able if isinstance(use.scheme, OAuth2)],
        [use for use in able if use.scheme.place()[1].lower() == "authorization"],
    ):
        if likely:
            return likely
    return able
