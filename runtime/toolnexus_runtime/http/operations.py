"""Read from a reply that an operation has started, or how it stands.

The id and the status are read from the reply as it came, since the tool's `select` may drop them.
"""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import urljoin, urlsplit

from ..capacity import slices
from ..text import clipped, compact
from ..tools.operation import Accepted, Polled, State, StatusFields
from ..tools.select import value_of
from ..tools.tool import Arguments
from .paging import HEADER
from .polling import ARGUMENT, Polling
from .request import Request
from .response import Response
from .retry_after import rate_limit_wait
from .status_words import STATUS_FIELD, state_of

_OPERATION_HEADERS = ("Azure-AsyncOperation", "Operation-Location")
_BY_HEADERS = Polling()
_ERROR_FIELD = re.compile(r"(last|failure)?_?(errors?|reason)_?(message|details?)?", re.IGNORECASE)
_LONGEST_STATUS = 100
_LONGEST_REASON = 2000
# With these a `Location` reports that the work failed, and not that the poll did.
_FAILURE_STATUSES = (409, 422, 424)


def accepted_in(
    response: Response, request: Request, args: Arguments, polling: Polling | None
) -> Accepted | None:
    """Where a successful reply says to follow its operation, or None if it does not."""
    headers = response.headers
    monitor = next((headers[name] for name in _OPERATION_HEADERS if name in headers), None)
    # Without a 202, `Location` is usually the thing that was made.
    is_declared = polling is not None and not (polling.tool or polling.url)
    location = headers.get("Location") if response.status == 202 or is_declared else None
    if polling is None and not monitor and not location:
        return None
    polling = polling or _BY_HEADERS
    fields = StatusFields(
        status=polling.status,
        succeeded=list(polling.succeeded),
        failed=list(polling.failed),
        error=polling.error,
    )
    found = Accepted(fields=fields, retry_after=_retry_after(response))
    data = _json_of(response) if polling.tool or polling.url else None

    def value_at(place: str) -> Any:
        if place.startswith(HEADER):
            return headers.get(place.removeprefix(HEADER))
        if place.startswith(ARGUMENT):
            return args.get(place.removeprefix(ARGUMENT))
        return value_of(place, data)

    if polling.tool:
        given = {name: value_at(place) for name, place in polling.arguments.items()}
        if all(value not in (None, "") for value in given.values()):
            return replace(found, tool=polling.tool, arguments=given)
    monitor, location = _absolute(monitor, request), _absolute(location, request)
    if url := polling.url and _absolute(value_at(polling.url), request) or monitor:
        return replace(found, url=url, result_url=location if location != url else None)
    if not location:
        return None
    if urlsplit(location).path == urlsplit(request.url).path and request.method == "DELETE":
        return replace(found, url=location, fields=replace(fields, source="deleted"))
    return replace(found, url=location, fields=replace(fields, source="location"))


def polled_in(response: Response, fields: StatusFields) -> Polled | None:
    """How the operation stands, or None if the poll itself failed."""
    wait = _retry_after(response)
    if fields.source == "deleted" and response.status in (404, 410):
        return Polled("succeeded")
    if fields.source == "location" and response.status in _FAILURE_STATUSES:
        return Polled("failed", f"HTTP {response.status}")
    if not 200 <= response.status < 300 or response.refuses_token:
        return Polled("running", retry_after=wait) if wait else None
    data = _json_of(response)
    status = value_of(fields.status, data) if fields.status else _status_in(_holder_of_status(data))
    word = None if status is None else clipped(_as_text(status), _LONGEST_STATUS)
    return Polled(_state(word, response, fields, data), word, wait)


def reason_in(text: str, fields: StatusFields) -> str | None:
    """Why the operation failed. `text` is the poll's reply as its caller may see it."""
    data = slices.loads_or(text)
    reason = value_of(fields.error, data) if fields.error else _error_in(_holder_of_status(data))
    if isinstance(reason, dict) and isinstance(reason.get("message"), str):
        reason = reason["message"]
    return clipped(_as_text(reason), _LONGEST_REASON) if reason else None


def _state(word: str | None, response: Response, fields: StatusFields, data: Any) -> State:
    usual = state_of(word)
    if word is not None:
        if word.lower() in map(str.lower, fields.failed):
            return "failed"
        if word.lower() in map(str.lower, fields.succeeded):
            return "succeeded"
    if usual == "failed" and not fields.failed:
        return "failed"
    if response.status == 202 or fields.source == "deleted" or fields.succeeded:
        return "running"
    if usual in ("succeeded", "running"):
        return usual
    if fields.source == "operation" and word is not None and not response.redirected:
        return "running"
    # The end of the work is a redirect to its result, or the result in place of a status.
    is_result = response.redirected or (fields.source == "location" and word is None)
    is_page = data is None and "html" in response.headers.get("Content-Type", "")
    return "succeeded" if is_result and not is_page and not _error_in(data) else "unclear"


def _holder_of_status(data: Any) -> Any:
    """The reply, or the one object in it that has a status, as in {"job": {"status": ...}}."""
    if not isinstance(data, dict):
        return data
    inner = [one for one in data.values() if state_of(_status_in(one)) != "unclear"]
    # The status of an envelope only says that the poll worked.
    is_envelope = _status_in(data) in (None, "ok", "success")
    return inner[0] if len(inner) == 1 and is_envelope else data


def _status_in(data: Any) -> str | None:
    if not isinstance(data, dict):
        return None
    for name, value in data.items():
        if isinstance(value, str) and STATUS_FIELD.fullmatch(name):
            return value
    if isinstance(done := data.get("done"), bool):
        return "failed" if done and data.get("error") else "done" if done else "running"
    return None


def _error_in(data: Any) -> Any:
    members = data.items() if isinstance(data, dict) else ()
    return next((one for name, one in members if one and _ERROR_FIELD.fullmatch(name)), None)


def _json_of(response: Response) -> Any:
    return slices.loads_or(response.body.decode("utf-8-sig", "replace"))


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else slices.dumps(value, compact)


def _absolute(address: object, request: Request) -> str | None:
    """The address in full, if it is on the host that the request went to."""
    if isinstance(address, str) and address.strip():
        with suppress(ValueError):
            url = urljoin(request.url, address.strip())
            return url if urlsplit(url).hostname == urlsplit(request.url).hostname else None
    return None


def _retry_after(response: Response) -> float:
    return rate_limit_wait(response.status, response.headers) or 0
