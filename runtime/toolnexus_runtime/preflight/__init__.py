"""What stands between some tools and working, found out without sending a write."""

from .api import check_api
from .findings import Finding
from .server import check_server

__all__ = ["Finding", "check_api", "check_server"]
