"""Read why an issuer or a login endpoint refused, and say which setting to check."""

import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import parse_qsl

from ...text import clipped
from ...tools.redaction import redact
from ..client import TransportError
from ..parameters import FORM
from ..response import Response
from .issuer import Client, json_answer
from .tokens import Refused

_LONGEST_REASON = 500
# Only these fields are quoted, since others might hold tokens.
_REASON_KEYS = (
    *("error_description", "errorDescription", "error_message", "errorMessage", "errorSummary"),
    *("detail", "message", "msg", "errmsg", "description", "errors", "title"),
)
_BLAMES_CLIENT = re.compile(
    r"(invalid|unknown|bad|incorrect|wrong)[\W_]?(client|app)"
    r"|client[\W_]?(id|secret|authentication|not found)|client[\W_]credentials? (is|are) ",
    re.IGNORECASE,
)
_BLAMES_TIME = re.compile(r"\b(exp|iat|nbf|clock|lifetime|timeframe)\b", re.IGNORECASE)
_NO_SCOPE_FIELD = re.compile(
    r"\bscope\W* (parameter |field )?(is )?(not (supported|allowed|permitted)|unsupported)"
    r"|(unsupported|unexpected|unknown|unrecogni[sz]ed) (parameter|field)s?\W+scope\b",
    re.IGNORECASE,
)


def code_of(response: Response) -> str:
    """The OAuth error code of a reply, or an empty string."""
    code = _fields_of(response).get("error")
    return code if isinstance(code, str) else ""


def reason_of(response: Response) -> str:
    """The reply's own words for a refusal. They may quote a secret."""
    fields = _fields_of(response)
    if not fields and response.status >= 400 and response.media_type == "text/plain":
        return " ".join(response.body[:4096].decode(errors="replace").split())
    description = next(filter(None, (_text_in(fields.get(key)) for key in _REASON_KEYS)), "")
    return " ".join(dict.fromkeys(filter(None, (_text_in(fields.get("error")), description))))


def refuses_scope_field(response: Response) -> bool:
    """Whether the issuer takes no `scope` at all, as opposed to refusing the scopes asked for."""
    reason = reason_of(response)
    is_about_values = code_of(response) == "invalid_scope" and "parameter" not in reason.lower()
    return not is_about_values and bool(_NO_SCOPE_FIELD.search(reason))


def error_for(summary: str, response: Response, secrets: Iterable[str]) -> TransportError:
    """Return the error for a reply: `summary`, and then the reply's reason with secrets masked."""
    reason = clipped(redact(reason_of(response), secrets), _LONGEST_REASON)
    message = f"{summary} {reason}".strip()
    if response.status >= 500 or response.status in (408, 429):
        return TransportError(message, sent=False, retryable=True)
    if response.status in (404, 405):
        return TransportError(message, sent=False)
    error = Refused(message, sent=False)
    error.code = code_of(response)
    return error


def advice_on(response: Response, client: Client, form: Mapping[str, str], check: str) -> str:
    """Name the settings that the issuer finds fault with, if it does. `check` are the grant's."""
    env, code, reason = client.env, code_of(response), reason_of(response)
    proof = "CLIENT_ASSERTION" if client.assertion else "PRIVATE_KEY" if client.key else ""
    own = f"{env}_CLIENT_ID and {env}_{proof or 'CLIENT_SECRET'}"
    if response.status >= 500 or response.status == 429:
        return ""
    if refuses_scope_field(response):
        return f"Set {env}_SCOPES to an empty value, so that none are sent. "
    if code == "invalid_scope":
        return f"Set {env}_SCOPES to scopes that the client may have. "
    if code == "unsupported_grant_type":
        if form.get("grant_type") != "client_credentials":
            return f"The issuer does not offer the grant {form.get('grant_type')} to this client. "
        return (
            "The issuer does not offer the client credentials grant. For a password, set "
            f"{env}_USERNAME and {env}_PASSWORD. For a browser, run `toolnexus-gen login`. "
        )
    if code == "invalid_target" or "audience" in reason.lower():
        return f"Check {env}_AUDIENCE and {env}_RESOURCE. "
    if (client.key or "assertion" in form) and _BLAMES_TIME.search(reason):
        return f"Check this machine's clock, and {env}_ASSERTION_LIFETIME. "
    if not code and response.status not in (400, 401, 403, 422):
        return f"Check {env}_TOKEN_URL. "
    is_about_grant = code in ("", "invalid_grant", "access_denied")
    if check and is_about_grant:
        return f"Check {check}. "
    is_unauthorized = response.status == 401 and is_about_grant
    return f"Check {own}. " if is_unauthorized or _BLAMES_CLIENT.search(reason) else ""


def _fields_of(response: Response) -> dict[str, Any]:
    if response.media_type == FORM:
        return dict(parse_qsl(response.body[:4096].decode(errors="replace")))
    return json_answer(response)


def _text_in(value: Any) -> str:
    if isinstance(value, list) and value:
        return _text_in(value[0])
    if isinstance(value, dict):
        return next(filter(None, (_text_in(value.get(key)) for key in _REASON_KEYS)), "")
    return value if isinstance(value, str) else ""
