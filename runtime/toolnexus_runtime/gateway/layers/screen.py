"""Send the values that handles stand for, and give handles for the reply's secrets and files."""

import json
import re
from dataclasses import replace
from typing import Any

from ...capacity import slices
from ...capacity.memory import COPIES, RESERVATION, SMALL_BYTES
from ...capacity.offload import MAX_INLINE_WORK, offload, work_on
from ...errors import Refusal
from ...handle_ids import CONTENT_OF
from ...http.declare import HttpTool
from ...http.downloads import safe_name
from ...screening.restoring import restored, with_texts
from ...tools.result import ToolResult
from ..call import Call, Handler, Held
from ..core import CorePart
from ..outcome import Done, Outcome
from ..screened_reply import ScreenedReply, is_plain

# The quick test for secrets is this much quicker than parsing, and the search this much slower.
_BYTES_PER_WORK, _WORK_FOR_A_BYTE = 16, 8
_NOT_STORED = (
    "The store is unavailable, so the secrets behind these handles were not kept. They can be "
    "neither sent back nor revealed."
)


class Screen(CorePart):
    async def __call__(self, call: Call, next: Handler) -> Outcome:
        tool, given, context, reply = call.target, call.arguments, call.context, None
        if isinstance(tool, HttpTool) and tool.select:
            # The tool's `select` may rename or take apart the fields that tell what is secret.
            assert context is not None
            reply = ScreenedReply(call)
            call.context = replace(context, before_select=reply.before_select)
        if call.held is not None:
            call.arguments = await self._real_arguments(call, call.held)
        try:
            outcome = await next(call)
        finally:
            call.arguments, call.context = given, context
        if isinstance(outcome, Done):
            result = outcome.result
            if (work := len(result.output) // _BYTES_PER_WORK) <= MAX_INLINE_WORK:
                plain = is_plain(call, result)
            else:
                plain = await offload(work, is_plain, call, result)
            if reply or not plain:
                result = await self._screened(reply or ScreenedReply(call), result, call)
            if result.parts or result.download:
                result = await self._with_files(result, call)
            outcome.result = result
        return outcome

    async def _real_arguments(self, call: Call, held: Held) -> Any:
        reservation = RESERVATION.get()
        if held.file_bytes > SMALL_BYTES:
            reservation.waits_for_memory = call.origin.waits_for_memory
            await reservation.make_room(held.file_bytes * COPIES)
        values = {handle: secret.value for handle, secret in held.secrets.items()}
        for file in held.files.values():
            data = await self._core.handles.content(call.principal.name, file)
            values[CONTENT_OF + file.file_id] = await offload(file.size, slices.to_base64, data)
        return await offload(
            work_on(call.arguments), with_texts, call.arguments, lambda text: restored(text, values)
        )

    async def _screened(self, reply: ScreenedReply, result: ToolResult, call: Call) -> ToolResult:
        result = await offload(len(result.output) * _WORK_FOR_A_BYTE, reply.of, result)
        caller = call.principal.name
        if reply.secrets and not await self._core.handles.keep_secrets(caller, reply.secrets):
            result.notes.append(_NOT_STORED)
        return result

    async def _with_files(self, result: ToolResult, call: Call) -> ToolResult:
        """Keep the reply's files, and tell their ids. One that cannot be kept stays inline."""
        contents = [result.download] if result.download else result.parts
        result = replace(result, download=None, notes=list(result.notes))
        if result.is_error:
            return result
        contents = [one if one.name else replace(one, name=_asked_name(call)) for one in contents]
        try:
            kept = [
                await self._core.handles.keep_file(call.principal.name, one) for one in contents
            ]
        except Refusal as refusal:
            result.notes.append(f"The file was not kept, so it has no id. {refusal}")
            return result
        files = [file._asdict() for file in kept]
        result.metadata = {**(result.metadata or {}), "files": files}
        for file in files:
            note = (
                f"Kept as a file: {json.dumps(file, ensure_ascii=False)}. To send it, pass "
                '{"file_id": ...} where a tool takes a file or base64.'
            )
            result.notes += [note] if note not in result.notes else []
        return result


def _asked_name(call: Call) -> str | None:
    """Return the file name that ends the call's path, for a reply that does not name its file.

    It is taken from the caller's arguments, since the URL may hold pinned values and credentials.
    """
    placeholder = re.search(r"\{([^{}]+)\}$", call.target.path or "")
    value = call.arguments.get(placeholder[1]) if placeholder else None
    name = safe_name(value) if isinstance(value, str) else None
    return name if name and "." in name else None


async def mark_sensitive(call: Call, next: Handler) -> Outcome:
    """Have the result sealed wherever it is stored.

    A gateway has this layer if any tool reveals a secret, which pages, scripts and custom tools
    may then pass on.
    """
    outcome = await next(call)
    if isinstance(outcome, Done):
        outcome.result.is_sensitive = True
    return outcome
