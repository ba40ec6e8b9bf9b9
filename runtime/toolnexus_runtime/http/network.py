"""How to reach a host: through which proxy, and with which certificates."""

import os
import re
import ssl
import urllib.request
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit

from ..errors import ConfigurationError
from .endpoint import TlsFiles, is_absolute

# `10.*` is about addresses, and not about a host that is named `10.example.com`.
_ADDRESS_PATTERN = re.compile(r"\d[\d.*]*")
_NO_PROXY_ENTRY = re.compile(
    r"(?:(?P<scheme>\w+)://)?(?:\[(?P<v6>[^\]]*)\]|(?P<host>[^:/]*))(?::(?P<port>\d{1,5}))?(?P<bits>/\d*)?"
)


def proxy_for(scheme: str, host: str) -> str | None:
    # aiohttp's trust_env would look this up on every call, and send .netrc credentials too.
    proxies = urllib.request.getproxies()
    kind = scheme if scheme in proxies else "all"
    if kind not in proxies or urllib.request.proxy_bypass(host):
        return None
    entries = re.findall(r"[^\s,;]+", proxies.get("no", "").lower())
    if any(_exempts(entry, scheme, host) for entry in entries):
        return None
    proxy = proxies[kind] if "://" in proxies[kind] else f"http://{proxies[kind]}"
    if not is_absolute(proxy):
        raise ConfigurationError(f"{kind.upper()}_PROXY must be an http:// or https:// URL.")
    return proxy


def _exempts(entry: str, scheme: str, host: str) -> bool:
    """Whether an entry of NO_PROXY names this host. No name is looked up to find out."""
    own = urlsplit(f"//{host}")
    name = (own.hostname or "").removesuffix(".")
    pattern = entry
    # Only a bare IPv6 address or range does not match.
    if parts := _NO_PROXY_ENTRY.fullmatch(entry):
        port = own.port or (443 if scheme == "https" else 80)
        if parts["scheme"] not in (None, scheme) or int(parts["port"] or port) != port:
            return False
        pattern = (parts["v6"] or parts["host"] or "") + (parts["bits"] or "").rstrip("/")
    with suppress(ValueError):
        network = ip_network(pattern, strict=False)
        return ip_address(name) in network
    pattern = pattern.strip(".")
    with suppress(UnicodeError):
        pattern = pattern.encode("idna").decode()
    if _ADDRESS_PATTERN.fullmatch(pattern) and not _ADDRESS_PATTERN.fullmatch(name):
        return False
    return bool(pattern) and (fnmatchcase(name, pattern) or name.endswith(f".{pattern}"))


def tls_context(files: TlsFiles) -> ssl.SSLContext:
    """A context for a CA bundle, a certificate and its key. Replaced files are read again."""
    try:
        return _loaded(files, tuple(os.stat(file).st_mtime_ns for file in files if file))
    except OSError as error:
        names = ", ".join(filter(None, files))
        raise ConfigurationError(f"The TLS files cannot be loaded ({names}): {error}") from None


@lru_cache(maxsize=64)
def _loaded(files: TlsFiles, versions: tuple[int, ...]) -> ssl.SSLContext:
    ca_bundle, certificate, key = files
    context = ssl.create_default_context()
    if ca_bundle:
        context.load_verify_locations(ca_bundle)
    if certificate:
        # Without a password, OpenSSL would ask for one on the terminal.
        context.load_cert_chain(certificate, key or None, password="")
    return context
