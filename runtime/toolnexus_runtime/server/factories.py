"""The ways to serve a registry."""

from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from ..approvals import StoreFormatError, StoreUnavailable
from ..principal import APPROVER_SCOPE, Principal
from ..registry import Registry
from ..selectors import SelectorError
from .app import App
from .auth import BearerAuth, bearer_auth, check_token
from .guard import ANY_HOST, LOCAL_NAMES, AllowedHosts, is_loopback
from .service import Options, Service

AGENT = Principal("hosted-agent")
REVIEWER = Principal("reviewer", {APPROVER_SCOPE})


def create_app(
    tools: Registry,
    *,
    authenticate: BearerAuth | None = None,
    host: str = "127.0.0.1",
    allowed_hosts: Iterable[str] | None = None,
    mcp_options: Mapping[str, Any] | None = None,
    rest: bool = True,
    **options: Unpack[Options],
) -> App:
    """REST at `/` and MCP at `/mcp`, behind one check.

    authenticate: from `bearer_auth`. Without it, only programs on this machine are answered.
    host: the address that you will bind. A public one needs `authenticate` and `allowed_hosts`.
    allowed_hosts: the server's names, or `["*"]`. Any other Host header gets 421.
    mcp_options: keywords for the SDK's session manager, and its `transport_security`.
    """
    from .mcp_http import McpEndpoint
    from .rest import RestApp

    if not is_loopback(host) and (authenticate is None or allowed_hosts is None):
        raise ValueError(f"An app for the address {host} needs authenticate and allowed_hosts.")
    if allowed_hosts is None:
        # A page that rebinds its name to this address still has no token.
        allowed_hosts = [ANY_HOST] if authenticate else LOCAL_NAMES
    hosts = AllowedHosts(allowed_hosts)
    recall = authenticate.recall if authenticate else None
    service = Service(tools, options, rest=rest, recall=recall)
    for caller in authenticate.callers.values() if authenticate else ():
        try:
            tools.subset(caller.tools or ())
        except SelectorError as error:
            raise ValueError(f"The tools of '{caller.name}': {error}") from None
    mcp = McpEndpoint(service, mcp_options or {})
    _refuse_foreign_stores(service)
    return App(service, mcp, RestApp(service) if rest else None, authenticate, hosts)


def local_app(tools: Registry, **options: Unpack[Options]) -> App:
    """MCP at `/mcp` with no token, for programs on this machine only."""
    return create_app(tools, rest=False, **options)


def public_app(
    tools: Registry, host: str, agent_token: str, reviewer_token: str, **options: Unpack[Options]
) -> App:
    """REST and MCP for one agent and one reviewer, under the public name `host`."""
    check_token(agent_token, "The agent token")
    check_token(reviewer_token, "The reviewer token")
    if agent_token == reviewer_token:
        raise ValueError("The agent and reviewer tokens are equal: the agent could approve itself.")
    authenticate = bearer_auth({agent_token: AGENT, reviewer_token: REVIEWER})
    return create_app(
        tools, authenticate=authenticate, host="0.0.0.0", allowed_hosts=[host], **options
    )


def hosted(tools: Registry) -> Registry:
    """The tools that need no approval, for a host that cannot come back for a result."""
    return tools.hosted()


def serve_stdio(tools: Registry, **options: Unpack[Options]) -> None:
    """Speak MCP on standard input and output, until the input ends or SIGTERM arrives."""
    from .stdio import run_stdio

    service = Service(tools, options, rest=False)
    _refuse_foreign_stores(service)
    run_stdio(service)


def _refuse_foreign_stores(service: Service) -> None:
    for store in service.stores:
        try:
            store.check()
        except StoreFormatError as error:
            raise ValueError(error.cause) from None
        except StoreUnavailable:
            # It may come back, and the tools that do not need it can be served meanwhile.
            continue
        store.close()
