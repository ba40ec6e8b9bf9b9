"""Recognise a reply which says that the token or session that was sent has ended."""

import re
from contextlib import suppress
from typing import NamedTuple, Self

from ...errors import ArgumentError, ConfigurationError
from ...tools.select import check_select
from ...tools.variables import Variables
from ..failures import matches
from ..response import Response
from .schemes import Scheme, Session

# Such a reply is short, and this is checked on the event loop.
_MAX_BODY_BYTES = 16 * 1024
_SIGN_IN_PAGE = re.compile(r"(log|sign)[-_]?[io]n\b", re.IGNORECASE)
_CREDENTIAL = r"(?:token|jwt|session|credential|signature)"
_SAYS_ENDED = re.compile(
    rf"{_CREDENTIAL}.{{0,40}}?expired|expired.{{0,30}}?{_CREDENTIAL}"
    r"|(?:invalid|revoked)[\W_]?(?:\w{1,6}[\W_]?){0,2}(?:token|jwt|session)"
    r"|(?:token|jwt|session)[\w ]{0,30}?(?:invalid|revoked|not valid|no longer valid)",
    re.IGNORECASE,
)
# A new token would change nothing about these.
_SAYS_OTHER = re.compile(r"[cx]srf|insufficient|(page|cursor|sync|next)[\W_]?token", re.IGNORECASE)


class Expiry(NamedTuple):
    """How an API says that a token has ended, beside the ways that need no setting.

    statuses: from the declaration and `<env>_EXPIRED`.
    condition: a JMESPath expression over the reply's JSON, from `<env>_EXPIRED_WHEN`.
    """

    is_session: bool
    statuses: tuple[int, ...]
    condition: str

    @classmethod
    def of(cls, scheme: Scheme, variables: Variables) -> Self:
        listed = variables.setting(f"{scheme.env}_EXPIRED").replace(",", " ").split()
        if not all(re.fullmatch("[3-5][0-9][0-9]", status) for status in listed):
            raise ConfigurationError(f"{scheme.env}_EXPIRED must list statuses, such as 403,419.")
        if condition := variables.setting(f"{scheme.env}_EXPIRED_WHEN").strip():
            try:
                check_select(condition, trusted=True)
            except ArgumentError as error:
                message = f"{scheme.env}_EXPIRED_WHEN must be JMESPath. {error}"
                raise ConfigurationError(message) from None
        declared = scheme.expired if isinstance(scheme, Session) else (401,)
        return cls(isinstance(scheme, Session), (*declared, *map(int, listed)), condition)

    def is_shown_by(self, response: Response) -> bool:
        if self.is_session and _leads_to_sign_in(response):
            return True
        if response.elsewhere:
            return False
        if response.status in self.statuses:
            return True
        if response.status == 403:
            challenge = response.headers.get("WWW-Authenticate", "")
            text = f"{challenge}\n{response.body[:2048].decode(errors='replace')}"
            if _SAYS_ENDED.search(text) and not _SAYS_OTHER.search(text):
                return True
        if self.condition and len(response.body) <= _MAX_BODY_BYTES:
            with suppress(ValueError):
                return matches(self.condition, response.body.decode("utf-8-sig", "replace"))
        return False


def _leads_to_sign_in(response: Response) -> bool:
    is_page = response.media_type == "text/html"
    # A write's redirect is not followed, so only its address can tell.
    target = response.headers.get("Location", "") if response.status in (301, 302, 307) else ""
    return (response.redirected and is_page) or bool(_SIGN_IN_PAGE.search(target))
