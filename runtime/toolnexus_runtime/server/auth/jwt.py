"""Accept the JWT access tokens of an OAuth authorization server."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Mapping
from typing import Any
from urllib.parse import urlsplit

from ...errors import Refusal
from ...gateway.principal import Principal
from ..guard import is_loopback

METADATA_PATH = "/.well-known/oauth-protected-resource"

Claims = Mapping[str, Any]

# Public-key algorithms only: with HMAC, anyone could sign with a published key.
_ALGORITHMS = [f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)]
_ALGORITHMS.append("EdDSA")
_CLOCK_SKEW_SECONDS = 30
_JWKS_TIMEOUT_SECONDS = 5

logger = logging.getLogger("toolnexus.auth")


class JwtVerifier:
    """A verifier for `bearer_auth`. With it, the app also publishes RFC 9728 metadata.

    resource: this server's public MCP URL, if that is not the `audience`.
    scopes: those that every token must have.
    principal: makes the caller from the verified claims, or refuses with None.
    """

    def __init__(
        self,
        *,
        jwks_url: str,
        issuer: str,
        audience: str,
        resource: str | None = None,
        scopes: Iterable[str] = (),
        principal: Callable[[Claims], Principal | None] | None = None,
    ) -> None:
        import jwt

        keys, self._resource = urlsplit(jwks_url), urlsplit(resource or audience)
        if keys.scheme != "https" and not (keys.scheme == "http" and is_loopback(keys.hostname)):
            raise ValueError("The JWKS URL must start with https://.")
        if not issuer or not audience:
            raise ValueError("Checking a JWT needs both an issuer and an audience.")
        if self._resource.scheme not in ("http", "https") or not self._resource.netloc:
            raise ValueError("The audience is not a URL, so give this server's as the resource.")
        self._keys = jwt.PyJWKClient(jwks_url, timeout=_JWKS_TIMEOUT_SECONDS)
        self._issuer = issuer
        self._audience = audience
        self._principal = principal or _subject
        self.scopes = sorted(scopes)

    async def __call__(self, token: str) -> Principal | None:
        claims = await asyncio.to_thread(self._verified, token)
        if claims is None:
            return None
        if missing := set(self.scopes) - _scopes(claims):
            message = f"The token lacks the scope {' '.join(sorted(missing))}."
            raise Refusal("forbidden", message, scope=" ".join(self.scopes))
        return self._principal(claims)

    @property
    def metadata_url(self) -> str:
        resource = self._resource
        return f"{resource.scheme}://{resource.netloc}{METADATA_PATH}{resource.path.rstrip('/')}"

    def metadata(self) -> dict[str, Any]:
        return {
            "resource": self._resource.geturl(),
            "authorization_servers": [self._issuer],
            "bearer_methods_supported": ["header"],
            **({"scopes_supported": self.scopes} if self.scopes else {}),
        }

    def _verified(self, token: str) -> Claims | None:
        import jwt

        try:
            return jwt.decode(
                token,
                self._keys.get_signing_key_from_jwt(token),
                algorithms=_ALGORITHMS,
                issuer=self._issuer,
                audience=self._audience,
                leeway=_CLOCK_SKEW_SECONDS,
                options={"require": ["exp", "iss", "aud", "sub"]},
            )
        except jwt.PyJWKClientConnectionError as error:
            logger.warning("The JWKS cannot be fetched: %s", error)
            raise Refusal("verifier-unavailable", "Tokens cannot be verified just now.") from None
        except jwt.PyJWTError:
            return None


def _subject(claims: Claims) -> Principal | None:
    try:
        return Principal(claims["sub"], _scopes(claims))
    except ValueError:
        return None


def _scopes(claims: Claims) -> frozenset[str]:
    granted = claims.get("scope") or claims.get("scp") or ()
    return frozenset(granted.split() if isinstance(granted, str) else granted)
