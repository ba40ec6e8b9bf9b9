"""Sign a request with AWS Signature Version 4. botocore does the signing, and finds the keys."""

import asyncio
import hashlib
import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import quote, unquote_to_bytes, urlsplit

from ...errors import ConfigurationError
from ...extras import MissingExtra
from ...tools.variables import Variables
from ..client import CallLimits, TransportTimeout
from ..request import Request
from .aws_names import signing_name
from .schemes import AwsSigV4, region_in
from .tokens import cached

# Finding nothing takes seconds, which not every call should wait for.
_EMPTY_CHAIN_SECONDS = 60
# The chain may wait on a network or a program. In a thread of its own it holds up nothing else.
_chain_thread = ThreadPoolExecutor(1, thread_name_prefix="toolnexus-aws")


class Keys(NamedTuple):
    access_key: str
    secret_key: str
    token: str | None

    def __repr__(self) -> str:
        return "<Keys>"


class _Chain:
    """The botocore session of one profile. It is kept because it renews credentials by itself."""

    session: Any = None
    empty_until = 0.0


async def signed(
    request: Request, scheme: AwsSigV4, variables: Variables, limits: CallLimits
) -> Request:
    """Return the request signed, or unsigned if there are no keys, as with any unset credential."""
    keys, usual_region = await find_keys(scheme, variables, limits)
    if keys is None:
        del request.headers["Authorization"]
        return request
    in_host = region_in(urlsplit(request.url).netloc)
    region = variables.setting(f"{scheme.env}_REGION") or in_host or scheme.region
    if not (region := region or usual_region or variables.setting("AWS_REGION")):
        raise ConfigurationError(f"Set {scheme.env}_REGION to the API's AWS region.")
    service = variables.setting(f"{scheme.env}_SERVICE") or await asyncio.to_thread(
        signing_name, scheme.service, urlsplit(request.url).netloc
    )
    # The body may be large, and botocore takes long to import.
    request = await asyncio.to_thread(sign, request, keys, service, region, time.time())
    variables.conceal(request.headers["Authorization"].rpartition("=")[2])
    return request


async def find_keys(
    scheme: AwsSigV4, variables: Variables, limits: CallLimits
) -> tuple[Keys | None, str | None]:
    """Return the keys, and the region of the profile that they come from."""
    try:
        scheme.require_extra()
    except MissingExtra as error:
        raise ConfigurationError(str(error)) from None
    if scheme.can_fetch(variables):
        names = ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN")
        return Keys(*(variables.secret(f"{scheme.env}_{name}") for name in names)), None
    assert variables.is_operator
    profile = variables.setting(f"{scheme.env}_PROFILE")
    found = _chain_thread.submit(_from_chain, scheme, profile, cached(("aws", profile), _Chain))
    try:
        async with asyncio.timeout(limits.seconds_left()):
            keys, region = await asyncio.wrap_future(found)
    except TimeoutError:
        message = f"No AWS credentials were found within {limits.seconds:g} s."
        raise TransportTimeout(message, sent=False) from None
    for secret in keys or ():
        variables.conceal(secret or "")
    return keys, variables.setting("AWS_REGION") or region


def sign(request: Request, keys: Keys, service: str, region: str, now: float) -> Request:
    """Return a signed copy of the request, with its URL in the form that was signed."""
    from botocore.auth import S3SigV4Auth, SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.handlers import S3_SIGNING_NAMES

    is_s3 = service in S3_SIGNING_NAMES
    request = replace(request, url=_canonical(request.url, is_s3), headers=dict(request.headers))
    request.headers.pop("Authorization", None)
    stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(now))
    request.set_header("X-Amz-Date", stamp)
    if keys.token:
        request.set_header("X-Amz-Security-Token", keys.token)
    # These two demand the header too, which the service models do not say.
    if is_s3 or service in ("aoss", "glacier"):
        request.set_header("X-Amz-Content-SHA256", hashlib.sha256(request.body or b"").hexdigest())
    theirs = AWSRequest(request.method, request.url, request.headers, request.body)
    theirs.context["timestamp"] = stamp
    signer = (S3SigV4Auth if is_s3 else SigV4Auth)(keys, service, region)
    # Not `add_auth`, which writes the session token and the signature to the debug log.
    text = signer.string_to_sign(theirs, signer.canonical_request(theirs))
    request.set_header(
        "Authorization",
        f"AWS4-HMAC-SHA256 Credential={signer.scope(theirs)}, "
        f"SignedHeaders={signer.signed_headers(signer.headers_to_sign(theirs))}, "
        f"Signature={signer.signature(text, theirs)}",
    )
    return request


def _canonical(url: str, is_s3: bool) -> str:
    """AWS checks the query, and S3 the path too, with all but the unreserved characters escaped."""

    def escaped(piece: re.Match[str]) -> str:
        return quote(unquote_to_bytes(piece[0]), safe="")

    parts = urlsplit(url)
    path = re.sub(r"[^/]+", escaped, parts.path) if is_s3 else parts.path
    query = re.sub(r"(?<==)[^&]+|[^&=]+", escaped, parts.query)
    return parts._replace(path=path, query=query).geturl()


def _from_chain(scheme: AwsSigV4, profile: str, chain: _Chain) -> tuple[Keys | None, str | None]:
    from botocore.exceptions import BotoCoreError, ClientError, CredentialRetrievalError
    from botocore.session import Session

    if time.time() < chain.empty_until:
        return None, None
    try:
        session = chain.session or Session(profile=profile or None)
        if credentials := session.get_credentials():
            frozen = credentials.get_frozen_credentials()
            chain.session = session
            keys = Keys(frozen.access_key, frozen.secret_key, frozen.token)
            return keys, session.get_config_variable("region")
        chain.empty_until = time.time() + _EMPTY_CHAIN_SECONDS
        return None, None
    except (BotoCoreError, ClientError, OSError, ValueError, RuntimeError) as error:
        # These may quote what a credential program printed.
        is_safe = isinstance(error, BotoCoreError | ClientError)
        is_safe = is_safe and not isinstance(error, CredentialRetrievalError)
        reason = str(error) if is_safe else f"{type(error).__name__}."
    raise ConfigurationError(
        f"The AWS credentials cannot be had. Check {scheme.env}_PROFILE or AWS_PROFILE, or set "
        f"{scheme.advice()}. {reason}"
    )
