"""The app behind the review page's tests, mounted in another. Each uvicorn worker builds it."""

import os

from starlette.applications import Starlette

from tests.support.apps import CALLERS
from tests.support.shop_tools import BASE_URL, declare
from tests.support.shop_tools import registry as shop_tools
from toolnexus_runtime import Body, Condition, Registry, define_tool, http_tool
from toolnexus_runtime.server import JwtVerifier, bearer_auth, create_app

PREFIX = "/agents"
ISSUER, AUDIENCE = "https://login.example.com", "https://tools.example.com/mcp"
RULES = {
    "confirm_when": Condition("args.amount > 100", message="Large payments are checked."),
    "deny_when": "args.amount > 5000",
    "budget": {"total": "args.amount", "limit": 500, "per": "24h"},
}


def _post(name, url, body="json"):
    anything = {"type": "object", "additionalProperties": True}
    options = {"method": "POST", "confirm": True, "input_schema": anything}
    return http_tool(name=name, description="", url=url, body=body, **options)


@define_tool(confirm=True)
def archive(customer: str) -> str:
    """Archive a customer."""
    return f"<b>{customer}</b>"


def build():
    tools = [
        *shop_tools,
        archive,
        declare("pay", "POST", "/payments/{order_id}", rules=RULES, amount={"type": "number"}),
        _post("upload", BASE_URL + "/photos", Body("multipart/form-data", files=["photo"])),
        _post("put_file", BASE_URL + "/file", Body("image/png", whole=True, files=["body"])),
        _post("submit", BASE_URL + "/form", Body("application/x-www-form-urlencoded")),
        _post("unreachable", f"http://{os.environ['CLOSED_PORT']}/"),
    ]
    verifier = JwtVerifier(jwks_url=os.environ["JWKS_URL"], issuer=ISSUER, audience=AUDIENCE)
    app = create_app(
        Registry(tools),
        authenticate=bearer_auth(CALLERS, verifier),
        approvals=os.environ["STORE"],
        scripts=True,
        audit=None,
    )
    outer = Starlette(lifespan=app.lifespan)
    outer.mount(PREFIX, app)
    return outer
