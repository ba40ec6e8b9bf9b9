"""`open_file` and `save_file`: the one folder that calls may read from and save to."""

import asyncio
import os
import stat
from pathlib import Path

from ..capacity.memory import RESERVATION
from ..errors import Refusal
from ..http.downloads import safe_name
from ..results.handles import Handles
from ..text import clipped, compact
from ..tools.result import ToolResult
from ..tools.tool import Tool, closed_object
from .builtins import BuiltinTool
from .call import Call
from .files import add_file, read_file
from .outcome import Done

_PATH = {"type": "string", "maxLength": 1000, "description": "Relative to the shared folder."}
_MOST_LISTED = 200
# A link that is put in place after the path was resolved is not followed, and a pipe cannot block.
_CAREFULLY = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


def open_file_tool(name: str) -> Tool:
    text = "Get the file_id of a file in the user's shared folder. A folder is listed."
    return BuiltinTool(name, text, closed_object(path=_PATH), read_only=True, idempotent=True)


def save_file_tool(name: str) -> Tool:
    text = "Save a file in the user's shared folder, by default under its own name."
    return BuiltinTool(name, text, closed_object("file_id", file_id={"type": "string"}, path=_PATH))


class Folder:
    def __init__(self, root: str | os.PathLike[str], handles: Handles) -> None:
        self._root = Path(root).expanduser().resolve()
        self._handles = handles
        if not self._root.is_dir():
            raise ValueError(f"The folder for files, {root}, does not exist.")

    async def open(self, call: Call) -> Done:
        given = call.arguments.get("path", "")
        try:
            path = self._inside(given)
            if path.is_dir():
                return call.done(await asyncio.to_thread(_listing, path))
            self._handles.check_size(size := path.stat().st_size)
            RESERVATION.get().take_payload(size)
            data = await asyncio.to_thread(_read, path, self._handles.max_file_bytes + 1)
        except OSError as error:
            raise _cannot("read", given, error.strerror) from None
        file = await add_file(self._handles, call.principal.name, data, path.name, None)
        return call.done(ToolResult(compact(file._asdict()), metadata={"files": [file._asdict()]}))

    async def save(self, call: Call) -> Done:
        file_id = call.arguments["file_id"]
        content = await read_file(self._handles, call.principal.name, file_id)
        # An API chose the name, so it must not make a hidden file such as .envrc.
        own_name = (safe_name(content.name or "") or file_id).lstrip(".")
        given = call.arguments.get("path") or own_name
        try:
            if (path := self._inside(given)).is_dir():
                path = self._inside(given := f"{given}/{own_name}")
            await asyncio.to_thread(_write, path, content.data)
        except FileExistsError:
            raise _cannot("saved", given, "it exists, and nothing is overwritten") from None
        except OSError as error:
            raise _cannot("saved", given, error.strerror) from None
        saved = {"path": path.relative_to(self._root).as_posix(), "size": len(content.data)}
        return call.done(ToolResult(compact(saved)))

    def _inside(self, given: str) -> Path:
        """The path with its links resolved. Raises `Refusal` unless that is in the folder."""
        try:
            path = (self._root / given).resolve()
        except (ValueError, RuntimeError):
            raise _cannot("used", given, "it is not a path") from None
        if not path.is_relative_to(self._root):
            raise _cannot("used", given, "it is outside the shared folder")
        if any(part.startswith(".") for part in path.relative_to(self._root).parts):
            raise _cannot("used", given, "hidden files and folders are not shared")
        return path


def _listing(folder: Path) -> ToolResult:
    shown = (one for one in folder.iterdir() if not one.name.startswith("."))
    names = sorted(one.name + "/" * one.is_dir() for one in shown)
    notes = [f"These are the first of {len(names):,}."] if len(names) > _MOST_LISTED else []
    return ToolResult(compact(names[:_MOST_LISTED]), notes=notes)


def _read(path: Path, most: int) -> bytes:
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | _CAREFULLY)) as file:
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            raise OSError(0, "it is not a plain file")
        return file.read(most)


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("xb")
    try:
        with file:
            file.write(data)
    except OSError:
        path.unlink()
        raise


def _cannot(verb: str, path: str, reason: str | None) -> Refusal:
    return Refusal("tool-args-invalid", f"{clipped(path, 200)!r} cannot be {verb}: {reason}.")
