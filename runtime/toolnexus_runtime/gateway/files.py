"""Files for those who are not tools: people, hosts and scripts."""

import mimetypes

from ..capacity.memory import RESERVATION
from ..errors import Refusal
from ..http.bodies import is_media_type
from ..http.downloads import safe_name
from ..http.parameters import BINARY
from ..results.handles import File, Handles
from ..tools.result import Attachment


async def add_file(
    handles: Handles, caller: str, data: bytes, filename: str | None, content_type: str | None
) -> File:
    """Keep a file for the caller. Without a type, it gets that of its name. Raises `Refusal`."""
    name = safe_name(filename or "")
    kind = content_type or mimetypes.guess_type(name or "")[0] or BINARY
    if not is_media_type(kind):
        raise Refusal("bad-request", "A file's content type must be a media type such as text/csv.")
    return await handles.keep_file(caller, Attachment(kind, data, name))


async def read_file(handles: Handles, caller: str | None, file_id: str) -> Attachment:
    """One of the caller's files, or with no caller anyone's. Raises `Refusal`."""
    file = await handles.file(caller, file_id)
    RESERVATION.get().take_payload(file.size)
    return Attachment(file.content_type, await handles.content(caller, file), file.filename)
