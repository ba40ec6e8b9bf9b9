"""Declare tools, collect them in a registry and call them.

Importing this package loads no HTTP client, server library or database driver.
"""

from .adapters.mcp_import import import_mcp
from .errors import PagingError
from .http.auth.schemes import AllOf, ApiKey, Basic, Bearer, OAuth2
from .http.declare import HTTP_DEFAULT_TIMEOUT, http_tool
from .http.endpoint import BaseUrl, Endpoint, Tls
from .http.paging import Paging
from .http.parameters import Body, Encoding, Param
from .registry import Registry
from .tools.context import ToolContext
from .tools.function import define_tool
from .tools.result import Attachment, ToolResult
from .tools.rules import Budget, Condition
from .tools.tool import Effects, Tool
from .tools.variables import Env

__all__ = [
    "HTTP_DEFAULT_TIMEOUT",
    "AllOf",
    "ApiKey",
    "Attachment",
    "BaseUrl",
    "Basic",
    "Bearer",
    "Body",
    "Budget",
    "Condition",
    "Effects",
    "Encoding",
    "Endpoint",
    "Env",
    "OAuth2",
    "Paging",
    "PagingError",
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
