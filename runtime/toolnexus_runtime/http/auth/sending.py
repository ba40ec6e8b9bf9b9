"""Send a request with the credentials that have to be fetched, and explain a refusal of them."""

from ...tools.variables import REFERENCE, Variables
from ..client import CallLimits, Response, send
from ..request import Request
from ..template import SAFE_METHODS, RequestTemplate
from .schemes import OAuth2, advice_for
from .tokens import token_source


def _fetching_scheme(request: Request, variables: Variables) -> OAuth2 | None:
    for scheme in request.schemes:
        if isinstance(scheme, OAuth2) and scheme.can_fetch(variables):
            return scheme
    return None


async def send_authorised(request: Request, variables: Variables, limits: CallLimits) -> Response:
    scheme = _fetching_scheme(request, variables)
    if scheme is None:
        return await send(request, limits)
    source = token_source(scheme, request.base_url, variables)
    # A refused write is not repeated, but the next call gets a new token.
    for _ in range(2 if request.method in SAFE_METHODS else 1):
        token = await source.token(variables, limits)
        request.set_header("Authorization", f"Bearer {token}")
        response = await send(request, limits)
        if response.status != 401 or response.elsewhere:
            break
        source.reject(token)
    return response


def credential_advice(
    declared: RequestTemplate, request: Request, response: Response, variables: Variables
) -> str:
    if response.elsewhere:
        return "\n\nThis answer is from another origin, to which credentials do not follow."
    in_headers = [name for value in declared.headers.values() for name in REFERENCE.findall(value)]
    if unset := [name for name in in_headers if not variables.has_secret(name)]:
        return f"\n\nA header was sent without its credential. Set {' and '.join(unset)}."
    if declared.auth and not request.schemes and not in_headers:
        return f"\n\nNo credential was sent. Set {advice_for(declared.auth)}."
    if response.status != 401 or not request.schemes:
        return ""
    if request.method not in SAFE_METHODS and _fetching_scheme(request, variables):
        return "\n\nThe access token was refused. The next call will fetch a new one."
    return f"\n\nThe credential in {advice_for((request.schemes,))} was refused."
