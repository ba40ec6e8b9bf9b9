"""Chats, mail and the rest, through Apprise."""

import asyncio
import html
import logging
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar

from apprise import Apprise, NotifyFormat

from .channel import SEND_SECONDS, Undelivered
from .message import Message

_is_quiet = ContextVar("toolnexus.quiet", default=False)

# These quote the address. A program's own use of them is still logged.
for _name in ("apprise", "urllib3.connection", "urllib3.connectionpool"):
    logging.getLogger(_name).addFilter(lambda record: not _is_quiet.get())


class AppriseChannel:
    def __init__(self, url: str) -> None:
        with _quietly():
            service = Apprise.instantiate(url)
        if service is None:
            raise ValueError("is not one that Apprise can use")
        self._service = service
        self._attempt: Future[bool] | None = None

    async def send(self, message: Message) -> None:
        if self._attempt is not None and not self._attempt.done():
            raise Undelivered("an earlier attempt has not ended")
        self._attempt = attempt = Future[bool]()
        attempt.set_running_or_notify_cancel()
        # Apprise blocks and cannot be interrupted. An exit would wait for the thread of a pool.
        threading.Thread(target=self._notify, args=(message, attempt), daemon=True).start()
        try:
            async with asyncio.timeout(SEND_SECONDS):
                is_sent = await asyncio.wrap_future(attempt)
        except TimeoutError:
            raise Undelivered(f"no answer in {SEND_SECONDS} s") from None
        if not is_sent:
            raise Undelivered("the service did not take it")

    def _notify(self, message: Message, attempt: Future[bool]) -> None:
        try:
            with _quietly():
                body = message.text
                if message.url and self._service.resolve_format() == NotifyFormat.HTML:
                    link = html.escape(message.url)
                    body = f'{message.sentences} <a href="{link}">{link}</a>'
                attempt.set_result(bool(self._service.notify(body=body, title=message.title)))
        except Exception:  # noqa: BLE001
            attempt.set_result(False)


@contextmanager
def _quietly() -> Iterator[None]:
    token = _is_quiet.set(True)
    try:
        yield
    finally:
        _is_quiet.reset(token)
