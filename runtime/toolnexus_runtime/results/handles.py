"""Secrets and files that the gateway keeps for a caller. They are stored results, encrypted."""

import hashlib
import json
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from ..capacity import slices
from ..capacity.offload import offload
from ..errors import NOT_RUN, Refusal
from ..handle_ids import DIGITS, FILE_ID, FILE_PREFIX, SECRET_HANDLE, SECRET_PREFIX
from ..screening.places import Place
from ..storage.sealing import Keyring, own_keys
from ..storage.store import Store, StoreUnavailable
from ..tools.result import Attachment
from .stored import StoredResults

# Hashing and encrypting are this much quicker than parsing.
_BYTES_PER_WORK = 8
_WORK_FOR_A_SECRET = 2048


class Secret(NamedTuple):
    """A value and where it was found. A `credential` is one of the gateway's own."""

    value: Any
    place: Place
    tool: str
    is_credential: bool = False

    def handle_for(self, caller: str, keys: Keyring) -> str:
        """The same value in the same place has the same handle, so that replies can be compared."""
        digest = keys.digest(caller, slices.dumps(self.value), self.place)
        return SECRET_PREFIX + digest[:DIGITS]

    @property
    def label(self) -> str:
        return f"'{'.'.join(self.place.field) or 'the reply'}' of {self.tool}"


class File(NamedTuple):
    """What a caller is told of a file. As a dict it is a valid file argument."""

    file_id: str
    filename: str | None
    content_type: str
    size: int


class Handles:
    """Secrets and files each have a quota of their own, so that no cut result pushes one out."""

    def __init__(self, store: Store, seconds: float, quota_bytes: int, max_file_bytes: int) -> None:
        self._seconds = seconds
        self.max_file_bytes = min(max_file_bytes, quota_bytes)
        self._secrets = StoredResults(store, seconds, quota_bytes, kind="secret")
        self._files = StoredResults(store, seconds, quota_bytes, kind="file")

    async def keep_secrets(self, caller: str, secrets: Mapping[str, Secret]) -> bool:
        """Store secrets under their handles, and say whether that worked."""

        def sealed() -> dict[str, bytes]:
            keys = own_keys()
            return {handle: keys.seal_json(handle, list(one)) for handle, one in secrets.items()}

        bodies = await offload(len(secrets) * _WORK_FOR_A_SECRET, sealed)
        return await self._secrets.keep_all(caller, bodies)

    async def secrets(self, caller: str, handles: Collection[str]) -> dict[str, Secret]:
        """The caller's secrets, by their handles. Raises `Refusal` unless it has them all."""
        rows = await self._secrets.read_all(handles, caller)
        found = {}
        for handle in handles:
            if handle not in rows or not (secret := _opened(handle, rows[handle][1])):
                raise Refusal(
                    "secret-not-found",
                    f"You have no secret with the handle {handle}. {self._how_long()} Read the "
                    f"value again for a new handle. {NOT_RUN}.",
                )
            found[handle] = secret
        return found

    async def any_secret(self, handle: str) -> tuple[str, Secret]:
        """A secret and its caller, for a reviewer. Raises `Refusal`."""
        rows = await self._secrets.read_all(list(filter(SECRET_HANDLE.fullmatch, [handle])), None)
        if not rows or not (secret := _opened(handle, rows[handle][1])):
            raise Refusal("secret-not-found", f"No secret has that handle. {self._how_long()}")
        return rows[handle][0], secret

    async def keep_file(self, caller: str, content: Attachment) -> File:
        """Store a file. Its id stands for its content. Raises `Refusal`."""
        self.check_size(size := len(content.data))

        def sealed() -> tuple[File, dict[str, bytes]]:
            keys, facts = own_keys(), (content.name, content.media_type, size)
            digest = keys.digest(caller, hashlib.sha256(content.data).hexdigest(), *facts)
            file = File(FILE_PREFIX + digest[:DIGITS], *facts)
            rows = {file.file_id: content.data, _about(file.file_id): json.dumps(file).encode()}
            return file, {row: keys.seal_bytes(row, data) for row, data in rows.items()}

        file, bodies = await offload(size // _BYTES_PER_WORK, sealed)
        if not await self._files.keep_all(caller, bodies):
            raise StoreUnavailable("A file could not be stored.")
        return file

    async def file(self, caller: str | None, file_id: str) -> File:
        """What is known of a file. With no caller it may be anyone's. Raises `Refusal`."""
        return File(*json.loads(await self._file_row(caller, file_id, _about(file_id))))

    async def content(self, caller: str | None, file: File) -> bytes:
        """A file's bytes, for which the call must have reserved memory. Raises `Refusal`."""
        return await self._file_row(caller, file.file_id, file.file_id)

    def check_size(self, size: int) -> None:
        if size > self.max_file_bytes:
            message = f"A file may have {self.max_file_bytes:,} bytes (max_file_bytes)."
            raise Refusal("payload-too-large", message)

    async def _file_row(self, caller: str | None, file_id: str, row: str) -> bytes:
        rows = await self._files.read_all([row] if FILE_ID.fullmatch(file_id) else [], caller)
        sealed = rows[row][1] if rows else b""
        data = await offload(len(sealed) // _BYTES_PER_WORK, own_keys().open_bytes, row, sealed)
        if data is None:
            raise Refusal("file-not-found", f"You have no file with that id. {self._how_long()}")
        return data

    def _how_long(self) -> str:
        return f"One is kept for {self._seconds:g} s, or until newer ones fill your quota."


def _about(file_id: str) -> str:
    return f"{file_id}/about"


def _opened(handle: str, sealed: bytes) -> Secret | None:
    if (data := own_keys().open_json(handle, sealed)) is None:
        return None
    value, place, *more = data
    return Secret(value, Place(*place), *more)
