"""Whether tools reach their API and are let in, with this process's variables."""

import asyncio
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ..errors import CallError
from ..http.client import CallLimits, send
from ..http.declare import HttpTool, http_tool
from ..http.endpoint import TlsFiles, parse_address
from ..http.request import Request
from ..logins.check import SignInCheck, check_sign_in
from ..logins.uses import base_url_of
from ..search.english import ACTIONS, PLAIN_VERBS, SELF
from ..search.words import words
from ..text import clipped
from ..tools.context import ToolContext
from ..tools.redaction import redact
from ..tools.tool import Tool
from ..tools.variables import Env, Variables
from .findings import Finding
from .slips import likely_slip

_SECONDS = 10
_MOST_READS = 5
_LONGEST_REASON = 400
# Some APIs say this with 400, or inside a 2xx reply.
_BAD_CREDENTIAL = re.compile(
    r"(invalid|bad|wrong|incorrect|expired|missing)[ _-]?(api|access)?[ _-]?(key|token|auth|credential)"
    r"|(key|token|credentials?)[ _-](is |has |are )?(invalid|not valid|expired|revoked)"
    r"|not[ _]authed|(un|not[ _])authenticated|authentication[ _](failed|required)",
    re.IGNORECASE,
)
_RATE_LIMIT = re.compile(r"rate.?limit|quota|retry.after", re.IGNORECASE)
_READING = PLAIN_VERBS["read"] | SELF
_ACTING = {verb for verb, action in ACTIONS.items() if action != "read"} | {
    *("logout", "logoff", "signout", "out", "login", "refresh", "rotate", "token", "next"),
    *("shutdown", "restart", "reboot", "reload", "stop", "flush", "run", "trigger", "sync"),
}


@dataclass
class _Api:
    url: str
    tls: TlsFiles
    tools: list[HttpTool] = field(default_factory=list)


async def check_api(tools: Iterable[Tool], *, reads: bool = True) -> list[Finding]:
    """Send a HEAD to each address and sign in. With `reads`, also try a few GETs."""
    variables, apis = Variables(None), dict[tuple[str, TlsFiles], _Api]()
    findings: list[Finding] = []
    for tool in tools:
        if not isinstance(tool, HttpTool):
            continue
        findings += _unset_pins(tool, variables)
        base = tool.declaration.base
        try:
            url = base_url_of(tool.declaration, variables)
        except CallError as error:
            findings.append(Finding("problem", "Address", str(error)))
            continue
        # A tool with a whole URL has no base, and its own address may act on a HEAD.
        url = url if base else parse_address(url).origin
        tls = tool.declaration.tls_files(variables)
        apis.setdefault((url, tls), _Api(url, tls)).tools.append(tool)
    addresses = await asyncio.gather(*map(_check_address, apis.values()))
    # In turn, so that a wrong password is known to be wrong before a second API would try it.
    for api, address in zip(apis.values(), addresses, strict=True):
        findings += [address, *await _check_credentials(api, reads and address.status == "ok")]
    masked = (one._replace(text=redact(one.text, variables.secrets)) for one in findings)
    return list(dict.fromkeys(masked))


def _unset_pins(tool: HttpTool, variables: Variables) -> Iterable[Finding]:
    for argument, value in tool.declaration.pinned.items():
        try:
            if isinstance(value, Env):
                value.read(variables, argument)
        except CallError as error:
            yield Finding("problem", "Variable", str(error))


async def _check_address(api: _Api) -> Finding:
    try:
        await send(Request("HEAD", api.url), CallLimits(_SECONDS, 0, api.tls))
    except CallError as error:
        base, text = api.tools[0].declaration.base, str(error)
        if base and base.tls and base.tls.ca_env and "CERTIFICATE_VERIFY_FAILED" in text:
            text += f" If a private authority signed it, set {base.tls.ca_env} to its bundle."
        return Finding("problem", "Address", f"{api.url} fails. {text}")
    return Finding("ok", "Address", f"{api.url} answers.")


async def _check_credentials(api: _Api, reads: bool) -> list[Finding]:
    left, findings = {tool.name: tool for tool in api.tools}, []
    for check in await check_sign_in(api.tools):
        tools = [left.pop(name) for name in check.tools]
        findings.append(await _check_group(check, tools, reads))
    # A document may declare no sign-in although its API has one.
    if reads and not findings and (read := await _try_reads(list(left.values()), None)):
        findings.append(read)
    return findings


async def _check_group(check: SignInCheck, tools: Sequence[HttpTool], reads: bool) -> Finding:
    which = tools[0].name if len(tools) == 1 else f"{len(tools):,} tools"
    if check.missing:
        return Finding("problem", "Sign-in", f"Set {check.missing}, for {which}.")
    if check.failure:
        return Finding("problem", "Sign-in", check.failure)
    using = " and ".join(check.using) or "The credential"
    if reads and (read := await _try_reads(tools, using)):
        return read
    if check.has_signed_in:
        return Finding("ok", "Sign-in", f"{using} signed in, for {which}.")
    return Finding("warning", "Sign-in", f"{using} is set for {which}, but no read has tried it.")


async def _try_reads(tools: Sequence[HttpTool], using: str | None) -> Finding | None:
    """Try a few reads that need no arguments, until one shows whether the credential is good.

    using: the credential's name, or None if the tools have none.
    """
    refused = public = failed = None
    for tool in sorted(filter(_is_plain_read, tools), key=_read_order)[:_MOST_READS]:
        result = (await tool.execute({}, ToolContext(timeout=_SECONDS))).redacted()
        subject = f"{using or 'No credential'}: GET {tool.path}"
        if not result.is_error:
            if not using or not await _is_public(tool):
                return Finding("ok", "Sign-in", f"{subject} works.")
            text = f"{subject} works, but it does so without a credential too."
            public = public or Finding("warning", "Sign-in", text)
            continue
        reason = clipped(" ".join(result.output.split()), _LONGEST_REASON)
        text, status = f"{subject} fails. {reason}", (result.metadata or {}).get("status") or 0
        if not result.sent:
            return Finding("problem", "Sign-in", text)
        is_bad = status == 401 or (status < 500 and _BAD_CREDENTIAL.search(reason))
        is_denied = status == 403 or "sign-in page" in reason
        if is_bad or (is_denied and not _RATE_LIMIT.search(reason)):
            refused = refused or Finding("problem", "Sign-in", f"{text} {_advice(tool)}")
        # Not another one: a wrong password that is tried again may lock its account.
        if is_bad:
            break
        failed = failed or Finding("warning", "Sign-in", text)
    return refused or public or failed


def _read_order(tool: HttpTool) -> tuple[bool, int]:
    """A read of the caller's own account comes first, since any good credential may make it."""
    return SELF.isdisjoint(words(f"{tool.name} {tool.path}")), len(tool.path or "")


async def _is_public(tool: HttpTool) -> bool:
    """Whether the read succeeds with no credential, so that its success proves nothing."""
    declared = tool.declaration
    if "{" in declared.template:
        return False
    probe = http_tool(
        name=tool.name,
        description="",
        method="GET",
        url=declared.base + declared.template if declared.base else declared.template,
        headers={name: value for name, value in declared.headers.items() if "${" not in value},
        accept=declared.accept,
        fails_when=tool.fails_when,
    )
    return not (await probe.execute({}, ToolContext(timeout=_SECONDS))).is_error


def _advice(tool: HttpTool) -> str:
    variables, declared = Variables(None), tool.declaration
    schemes = declared.schemes(variables, parse_address(base_url_of(declared, variables)).origin)
    if not schemes and not declared.headers:
        return "The API wants a credential that its document does not declare."
    slips = " ".join(filter(None, (likely_slip(scheme, variables) for scheme in schemes)))
    return slips or "The credential may have expired, lack rights, or be for another address."


def _is_plain_read(tool: HttpTool) -> bool:
    is_free = tool.effects.read_only and not tool.confirm and not tool.rules
    if tool.method != "GET" or not is_free or tool.input_schema.get("required"):
        return False
    # Some APIs sign out or revoke by GET, so a tool must also sound like nothing but a read.
    said = set(words(f"{tool.name} {tool.path}"))
    return said.isdisjoint(_ACTING) and not said.isdisjoint(_READING)
