"""How long an API asks us to wait."""

import time
from email.utils import parsedate_to_datetime


def retry_after(header: str) -> float:
    """Seconds, or zero for a header that says nothing usable."""
    value = header.strip()
    try:
        if value.replace(".", "").isdigit():
            return float(value)
        return parsedate_to_datetime(value).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0
