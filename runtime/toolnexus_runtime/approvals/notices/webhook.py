"""A JSON POST, signed as Standard Webhooks describes."""

import base64
import hmac
import json
import time
from collections.abc import Sequence

from ...errors import CallError
from ...http.client import CallLimits, Transport, TransportTimeout, send
from ...http.endpoint import is_absolute, parse_address
from ...http.request import Request
from ...http.retry_after import retry_after
from .channel import SEND_SECONDS, Retired, Undelivered
from .message import Message

_LARGEST_ANSWER = 1024 * 1024


class Webhook:
    def __init__(self, url: str, keys: Sequence[bytes], transport: Transport | None) -> None:
        if not is_absolute(url):
            raise ValueError("is not a valid URL")
        self._address = parse_address(url)
        self._keys = keys
        self._transport = transport
        self._is_retired = False

    async def send(self, message: Message) -> None:
        if self._is_retired:
            raise Retired("HTTP 410")
        body = json.dumps(message.payload()).encode()
        request = Request("POST", self._address.url(), self._headers(message.id, body), body)
        limits = CallLimits(SEND_SECONDS, _LARGEST_ANSWER, transport=self._transport)
        try:
            response = await send(request, limits)
        except TransportTimeout:
            raise Undelivered(f"no answer in {SEND_SECONDS} s") from None
        except CallError as error:
            raise Undelivered("no usable answer" if error.sent else "no connection") from None
        if response.status == 410 and not response.redirected:
            self._is_retired = True
            raise Retired("HTTP 410")
        # A 303 may lead to a sign-in page, whose 200 says nothing of the message.
        if response.redirected or not 200 <= response.status < 300:
            wait = retry_after(response.headers.get("Retry-After", ""))
            raise Undelivered(f"HTTP {303 if response.redirected else response.status}", wait)

    def _headers(self, message_id: str, body: bytes) -> dict[str, str]:
        now = str(int(time.time()))
        headers = {"Content-Type": "application/json"}
        headers |= {"webhook-id": message_id, "webhook-timestamp": now}
        if self._keys:
            signed = f"{message_id}.{now}.".encode() + body
            digests = (hmac.digest(key, signed, "sha256") for key in self._keys)
            headers["webhook-signature"] = " ".join(f"v1,{_base64(one)}" for one in digests)
        if login := self._address.login:
            login = login if ":" in login else f"{login}:"
            headers["Authorization"] = f"Basic {_base64(login.encode())}"
        return headers


def signing_keys(secrets: str) -> list[bytes]:
    """Decode the signing secrets. Several, separated by spaces, let one be rotated with no gap."""
    try:
        encoded = (secret.removeprefix("whsec_") for secret in secrets.split())
        keys = [base64.b64decode(text + "=" * (-len(text) % 4), validate=True) for text in encoded]
    except ValueError:
        keys = []
    if not keys or not all(keys):
        raise ValueError(
            "The secret for notifications must be whsec_ and then base64. Make one with: "
            "echo whsec_$(openssl rand -base64 32)"
        )
    return keys


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
