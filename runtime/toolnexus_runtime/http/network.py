"""How to reach a host: through which proxy, and with which certificates."""

import os
import ssl
import urllib.request
from functools import lru_cache

from ..errors import ConfigurationError
from .endpoint import is_absolute

TlsFiles = tuple[str, str, str]
NO_TLS_FILES: TlsFiles = ("", "", "")


def proxy_for(scheme: str, host: str) -> str | None:
    # aiohttp's trust_env would look this up on every call, and send .netrc credentials too.
    proxies = urllib.request.getproxies()
    kind = scheme if scheme in proxies else "all"
    if kind not in proxies or urllib.request.proxy_bypass(host):
        return None
    proxy = proxies[kind] if "://" in proxies[kind] else f"http://{proxies[kind]}"
    if not is_absolute(proxy):
        raise ConfigurationError(f"{kind.upper()}_PROXY must be an http:// or https:// URL.")
    return proxy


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
