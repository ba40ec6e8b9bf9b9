"""Declare tools, collect them in a registry and call them.

Importing this package loads no HTTP client, server library or database driver.
"""

from .function import define_tool
from .http.auth import AllOf, ApiKey, Basic, Bearer, OAuth2
from .http.declare import HTTP_DEFAULT_TIMEOUT, http_tool
from .http.endpoint import BaseUrl, Endpoint, Tls
from .http.layout import Body, Encoding, Param
from .mcp_import import import_mcp
from .registry import Registry
from .tool import Attachment, Effects, Tool, ToolContext, ToolResult
from .variables import Env

__all__ = [
    "HTTP_DEFAULT_TIMEOUT",
    "AllOf",
    "ApiKey",
    "Attachment",
    "BaseUrl",
    "Basic",
    "Bearer",
    "Body",
    "Effects",
    "Encoding",
    "Endpoint",
    "Env",
    "OAuth2",
    "Param",
    "Registry",
    "Tls",
    "Tool",
    "ToolContext",
    "ToolResult",
    "define_tool",
    "http_tool",
    "import_mcp",
]
