"""Encrypt what is stored, with keys that can be rotated."""

import base64
import hashlib
import hmac
import json
import logging
import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from ..capacity import slices
from ..tools.variables import read_variable
from . import state_folder

KEY_VARIABLE = "TOOLNEXUS_LOGIN_KEY"
MIN_KEY_LENGTH = 32

KEY_ADVICE = (
    f"{KEY_VARIABLE} to a random key of {MIN_KEY_LENGTH} characters or more, such as "
    "`openssl rand -base64 32` prints."
)
_NONCE_BYTES = 12
_MARK_BYTES = 6

logger = logging.getLogger("toolnexus.store")


class Keyring:
    """The first of `secrets` seals, and any opens. A text opens only in the row it was made for."""

    def __init__(self, secrets: Sequence[str]) -> None:
        self._ciphers = {
            _derived(secret, b"name")[:_MARK_BYTES].hex(): AESGCM(_derived(secret, b"key"))
            for secret in secrets
        }
        # What each text starts with, so that those under an older key can be found.
        self.mark = next(iter(self._ciphers))
        self._id_key = _derived(secrets[0], b"id")

    def seal(self, row: str, data: Any) -> str:
        """Encrypt JSON data for a text column."""
        sealed = self.seal_bytes(row, json.dumps(data).encode())
        return f"{self.mark}.{base64.b64encode(sealed[_MARK_BYTES:]).decode()}"

    def open(self, row: str, text: str) -> Any:
        """Decrypt what `seal` gave, or return None if no key fits."""
        mark, _, encoded = text.partition(".")
        try:
            plain = self.open_bytes(row, bytes.fromhex(mark) + base64.b64decode(encoded))
        except ValueError:
            return None
        return None if plain is None else json.loads(plain)

    def seal_bytes(self, row: str, data: bytes) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        sealed = self._ciphers[self.mark].encrypt(nonce, data, row.encode())
        return bytes.fromhex(self.mark) + nonce + sealed

    def open_bytes(self, row: str, sealed: bytes) -> bytes | None:
        """Decrypt what `seal_bytes` gave, or return None if no key fits."""
        view, start = memoryview(sealed), _MARK_BYTES + _NONCE_BYTES
        try:
            cipher = self._ciphers[view[:_MARK_BYTES].hex()]
            return cipher.decrypt(view[_MARK_BYTES:start], view[start:], row.encode())
        except (KeyError, ValueError, InvalidTag):
            return None

    def seal_json(self, row: str, data: Any) -> bytes:
        """Encrypt JSON data for a binary column, with exact numbers."""
        return self.seal_bytes(row, slices.dumps(data).encode())

    def open_json(self, row: str, sealed: bytes) -> Any:
        """Decrypt what `seal_json` gave, or return None if no key fits."""
        plain = self.open_bytes(row, sealed)
        return None if plain is None else slices.loads(plain.decode())

    def digest(self, *facts: object) -> str:
        """An id for the facts. Without the key, nobody can use it to test a guess at them."""
        return hmac.digest(self._id_key, json.dumps(facts).encode(), "sha256").hex()


def own_keys() -> Keyring:
    """The keys in `KEY_VARIABLE`, or else this machine's, which is made on first use."""
    return _keyring(given_keys(), state_folder() / "store.key")


def given_keys() -> tuple[str, ...]:
    """The keys in `KEY_VARIABLE`. Raises `ValueError` for one that is too short."""
    keys = tuple(read_variable(os.environ, KEY_VARIABLE).replace(",", " ").split())
    if any(len(key) < MIN_KEY_LENGTH for key in keys):
        raise ValueError(f"Set {KEY_ADVICE}")
    return keys


@lru_cache(maxsize=8)
def _keyring(given: tuple[str, ...], file: Path) -> Keyring:
    if given:
        # What was sealed before a key was given still opens.
        with suppress(OSError):
            given += (file.read_text(),)
        return Keyring(given)
    key = os.urandom(32).hex()
    try:
        if not file.exists():
            _create(file, key)
        key = file.read_text()
    except OSError as error:
        logger.warning(
            "No key can be kept in %s (%s), so only this process can read what it encrypts. "
            "Set %s.",
            *(file, error.strerror, KEY_VARIABLE),
        )
    return Keyring([key])


def _create(file: Path, key: str) -> None:
    """Write the file whole, for its owner alone. Of workers that start together, the first wins."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=file.parent) as draft, suppress(FileExistsError):
        draft.write(key)
        draft.flush()
        os.fsync(draft.fileno())
        os.link(draft.name, file)


def row_id(*facts: object) -> str:
    """An id that gives away none of the facts."""
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()


def _derived(secret: str, purpose: bytes) -> bytes:
    derivation = HKDF(SHA256(), 32, None, b"toolnexus login " + purpose)
    return derivation.derive(secret.encode(errors="surrogatepass"))
