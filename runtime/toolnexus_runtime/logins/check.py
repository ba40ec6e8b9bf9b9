"""Whether a package's tools can sign in, and if not, what is missing."""

from collections.abc import Iterable
from typing import NamedTuple

from ..errors import CallError, ConfigurationError
from ..http.auth.aws import find_keys
from ..http.auth.schemes import AwsSigV4, Scheme, advice_for
from ..http.auth.sources import source_of
from ..http.auth.tokens import fetch_limits
from ..http.declare import HttpTool
from ..http.endpoint import parse_address
from ..tools.redaction import redact
from ..tools.tool import Tool
from ..tools.variables import REFERENCE, Variables
from .uses import SchemeUse, base_url_of


class SignInCheck(NamedTuple):
    """The result of checking the credentials that these `tools` share.

    using: the variables of the schemes that are sent.
    missing: what to set, in words, or empty.
    has_signed_in: a token or keys were obtained. A value that is only given cannot be tried.
    failure: why they were not.
    """

    tools: list[str]
    using: list[str]
    missing: str = ""
    has_signed_in: bool = False
    failure: str = ""


async def check_sign_in(tools: Iterable[Tool]) -> list[SignInCheck]:
    """Try to obtain each credential with this process's variables. No tool is called."""
    groups: dict[str, list[HttpTool]] = {}
    for tool in tools:
        if isinstance(tool, HttpTool):
            declared = tool.declaration
            names = [[scheme.env for scheme in schemes] for schemes in declared.auth]
            if (in_headers := _header_variables(tool)) or names:
                groups.setdefault(repr([names, in_headers, declared.base]), []).append(tool)
    return [await _check(group) for group in groups.values()]


async def _check(tools: list[HttpTool]) -> SignInCheck:
    # A client that may only read can still sign in for a read.
    tool = next((tool for tool in tools if tool.effects.read_only), tools[0])
    declared, variables = tool.declaration, Variables(None)
    check = SignInCheck([tool.name for tool in tools], [])
    try:
        base_url = base_url_of(declared, variables)
        schemes = declared.schemes(variables, parse_address(base_url).origin)
        check = check._replace(using=[scheme.env for scheme in schemes])
        in_headers = _header_variables(tool)
        unset = [n for n in in_headers if not variables.has_secret(n) and n not in check.using]
        if unset or not (schemes or in_headers):
            return check._replace(missing=" and ".join(unset) or advice_for(declared.auth))
        variables.expand_secrets(" ".join(declared.headers.values()))
        obtained = [await _obtain(scheme, tool, base_url, variables) for scheme in schemes]
    except CallError as error:
        return check._replace(failure=redact(str(error), variables.secrets))
    return check._replace(has_signed_in=any(obtained))


async def _obtain(scheme: Scheme, tool: HttpTool, base_url: str, variables: Variables) -> bool:
    scheme.value(variables)
    if scheme.env not in variables.awaited:
        return False
    limits = fetch_limits(SchemeUse(scheme, [tool]).tls(variables))
    if isinstance(scheme, AwsSigV4):
        if (await find_keys(scheme, variables, limits))[0] is None:
            raise ConfigurationError(
                f"No AWS keys were found. Set {scheme.advice()}, or give them as for the AWS CLI."
            )
    else:
        await source_of(scheme, base_url, variables).token(variables, limits)
    return True


def _header_variables(tool: HttpTool) -> list[str]:
    return REFERENCE.findall(" ".join(tool.declaration.headers.values()))
