"""Tools for the API of `tests.support.issuer`, which answers with whose token it was sent."""

from toolnexus_runtime import BaseUrl, OAuth2, Paging, Registry, ToolContext, define_tool, http_tool

ENV = "BANK_TOOLS_AUTH_OAUTH"

BASE_URL = BaseUrl(env="BANK_TOOLS_BASE_URL")
AUTH = OAuth2(ENV, discovery_url="/.well-known/openid-configuration", login_scopes=["accounts"])


def _tool(name, method, **options):
    url = BASE_URL + f"/api/{name}"
    return http_tool(name=name, description="A call.", method=method, url=url, auth=AUTH, **options)


@define_tool
async def me_by_hand(ctx: ToolContext):
    """Calls another tool."""
    return await ctx.call("me")


registry = Registry(
    [
        _tool("me", "GET"),
        _tool("statements", "GET", paging=Paging("link", items="@")),
        _tool("close_account", "DELETE", confirm=True),
        me_by_hand,
    ]
)
