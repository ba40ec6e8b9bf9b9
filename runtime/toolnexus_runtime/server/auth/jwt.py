"""Accept the JWT access tokens of an OAuth authorization server."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

from ...errors import Refusal
from ...gateway.principal import Principal
from ...text import clipped
from ..guard import is_loopback

if TYPE_CHECKING:
    from jwt import PyJWK

METADATA_PATH = "/.well-known/oauth-protected-resource"

Claims = Mapping[str, Any]

_CLOCK_SKEW_SECONDS = 30
_SECONDS_BETWEEN_WARNINGS = 60

logger = logging.getLogger("toolnexus.auth")


class JwtVerifier:
    """A verifier for `bearer_auth`. With it, the app also publishes RFC 9728 metadata.

    resource: this server's public MCP URL, if that is not the `audience`.
    scopes: those that every token must have, as a host asks for them. A role counts as one.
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
        from .signing_keys import SigningKeys

        keys, self._resource = urlsplit(jwks_url), urlsplit(resource or audience)
        if keys.scheme != "https" and not (keys.scheme == "http" and is_loopback(keys.hostname)):
            raise ValueError("The JWKS URL must start with https://.")
        if not issuer or not audience:
            raise ValueError("Checking a JWT needs both an issuer and an audience.")
        if self._resource.scheme not in ("http", "https") or not self._resource.netloc:
            raise ValueError("The audience is not a URL, so give this server's as the resource.")
        self._keys = SigningKeys(jwks_url)
        self._quiet_until: dict[str, float] = {}
        self.issuer = issuer
        self._audience = audience
        self._principal = principal or _subject
        self.scopes = sorted(scopes)

    async def __call__(self, token: str) -> Principal | None:
        claims = await asyncio.to_thread(self._verified, token)
        if claims is None:
            return None
        if missing := [scope for scope in self.scopes if not _has_scope(claims, scope)]:
            message = f"The token lacks the scope {' '.join(missing)}."
            raise Refusal("forbidden", message, scope=" ".join(self.scopes))
        caller = self._principal(claims)
        return replace(caller, token=token) if isinstance(caller, Principal) else None

    def metadata_url_under(self, mount: str) -> str:
        """Return the metadata's URL for an app that is mounted at this path."""
        origin = f"{self._resource.scheme}://{self._resource.netloc}"
        path = self._resource.path.rstrip("/")
        if not mount.strip("/"):
            return f"{origin}{METADATA_PATH}{path}"
        # A proxy may have taken a further prefix off, which only the resource still has.
        prefix, is_mcp, rest = path.rpartition("/mcp")
        prefix = prefix if is_mcp and prefix and not rest else quote(mount)
        return f"{origin}{prefix}{METADATA_PATH}"

    def metadata(self) -> dict[str, Any]:
        return {
            "resource": self._resource.geturl(),
            "authorization_servers": [self.issuer],
            "bearer_methods_supported": ["header"],
            **({"scopes_supported": self.scopes} if self.scopes else {}),
        }

    def _verified(self, token: str) -> Claims | None:
        import jwt

        try:
            header = jwt.get_unverified_header(token)
        except jwt.PyJWTError:
            return None
        for refresh in (False, True):
            for key in self._keys.candidates(header, refresh=refresh):
                try:
                    return self._claims(token, key)
                except (jwt.InvalidSignatureError, jwt.InvalidKeyError):
                    continue
                except jwt.PyJWTError:
                    return None
        signature = clipped(f"alg {header.get('alg')!r}, kid {header.get('kid')!r}", 200)
        self._warn("key", f"No key at {self._keys.url} (--jwks-url) verifies it ({signature}).")
        return None

    def _claims(self, token: str, key: "PyJWK") -> Claims:
        import jwt

        try:
            return jwt.decode(
                token,
                key,
                algorithms=[key.algorithm_name],
                issuer=self.issuer,
                audience=self._audience,
                leeway=_CLOCK_SKEW_SECONDS,
                options={"require": ["exp", "iss", "aud", "sub"]},
            )
        # The signature has been verified, so these claims come from the issuer.
        except (jwt.InvalidIssuerError, jwt.InvalidAudienceError) as error:
            claim, flag, wanted = (
                ("iss", "--jwt-issuer", self.issuer)
                if isinstance(error, jwt.InvalidIssuerError)
                else ("aud", "--jwt-audience", self._audience)
            )
            named = jwt.decode(token, options={"verify_signature": False})[claim]
            self._warn(claim, f"Its {claim} is {named!r}, and {flag} is {wanted!r}.")
            raise
        except (jwt.MissingRequiredClaimError, jwt.ImmatureSignatureError) as error:
            self._warn("claims", f"{error}.")
            raise

    def _warn(self, kind: str, cause: str) -> None:
        """Log why tokens are refused, with a rate limit for each kind of cause."""
        now = time.monotonic()
        if now >= self._quiet_until.get(kind, 0):
            self._quiet_until[kind] = now + _SECONDS_BETWEEN_WARNINGS
            logger.warning("A JWT was refused. %s", cause)


def _subject(claims: Claims) -> Principal | None:
    try:
        return Principal(claims["sub"], _granted(claims, "scope", "scp", "roles"))
    except ValueError:
        return None


def _has_scope(claims: Claims, scope: str) -> bool:
    if scope in _granted(claims, "scope", "scp", "roles"):
        return True
    # Entra is asked for api://app/use, and writes `use`. `.default` asks for all that was granted.
    short, in_entra = scope.rpartition("/")[2], _granted(claims, "scp", "roles")
    return "://" in scope and (short in in_entra or (short == ".default" and bool(in_entra)))


def _granted(claims: Claims, *names: str) -> frozenset[str]:
    values = (claims.get(name) for name in names)
    lists = (value.split() if isinstance(value, str) else value for value in values)
    return frozenset(
        one for each in lists if isinstance(each, list) for one in each if isinstance(one, str)
    )
