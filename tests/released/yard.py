"""The API behind a released package, and the calls that fill a released store."""

import json
from pathlib import Path

from tests.support.serving import TOKENS, Server
from tests.support.upstream import Reply

RELEASE = Path(__file__).with_name("v0_1_0")
PACKAGE = RELEASE / "yard_tools"
# So long that the stored records neither expire nor are deleted.
FOREVER = ("--approval-seconds", 3e9, "--retention-seconds", 3e9)


def serve_yard(upstream, store):
    """An approval is bound to its URL, so the API keeps its name and is reached as a proxy."""
    upstream.reply = lambda request: Reply(body=json.dumps({"did": request.target}))
    variables = {
        "HTTP_PROXY": upstream.url,
        "YARD_NAME": "north",
        "YARD_TENANT": "tenant-one",
        "YARD_TOOLS_AUTH_TOKEN": "the-yards-token",
        "YARD_TOOLS_AUTH_KEY": "the-yards-key",
        "YARD_TOOLS_AUTH_LOGIN": "keeper:the-yards-password",
    }
    return Server(PACKAGE, "--store", store, *FOREVER, env=TOKENS | variables)
