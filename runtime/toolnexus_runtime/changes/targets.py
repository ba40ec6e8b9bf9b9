"""Read the record that a write would change, through the chain and with the caller's credentials."""

import re
from dataclasses import dataclass, replace
from typing import Any

from ..capacity.offload import offload
from ..errors import Refusal
from ..gateway.call import Call
from ..gateway.core import CorePart
from ..http.declare import HttpTool
from ..text import clipped
from ..tools.tool import Arguments, Tool
from .diff import letters
from .records import parsed, unwrapped

LARGEST_RECORD = 1024 * 1024
# A write's argument of such a name would narrow or reshape the read's reply.
_SHAPING = re.compile(r"(opt)?fields|select|expand|include|exclude|format|alt|view|callback|if.*")


@dataclass(slots=True)
class Snapshot:
    """A record at one moment.

    target: the arguments of the read.
    fault: why it could not be read. With neither that nor a record, the API says there is none.
    is_visible: whether the caller could have read it itself.
    """

    target: dict[str, Any]
    record: Any = None
    fault: str | None = None
    etag: str | None = None
    is_visible: bool = False


class Targets(CorePart):
    def of(self, tool: Tool, arguments: Arguments) -> dict[str, Any]:
        """The arguments that read the target of a call. A creation's lack the new id."""
        assert tool.pairing is not None and isinstance(tool, HttpTool)
        reader = self._core.tools.get(tool.pairing.read)
        schema = reader.input_schema if reader else {}
        target = {}
        for name in schema.get("properties", ()):
            own = tool.pairing.arguments.get(name, name)
            is_needed = name in schema.get("required", ()) or name in tool.pairing.arguments
            is_scope = tool.declaration.param(own).location != "body"
            is_needed |= is_scope and not _SHAPING.fullmatch(letters(name))
            if is_needed and own in arguments:
                target[name] = arguments[own]
        return target

    async def read(self, call: Call, tool: Tool, target: dict[str, Any]) -> Snapshot:
        """Read the target of `tool` as a part of `call`. A failure is in the snapshot."""
        assert tool.pairing is not None
        name = tool.pairing.read
        reader = self._core.tools.get(name)
        if reader is None or not reader.effects.read_only:
            return Snapshot(target, fault=f"'{name}' is not among the reads that are served")
        if getattr(reader, "select", None):
            return Snapshot(target, fault=f"'{name}' has a `select`, so it gives only a part")
        context = replace(call.context, is_snapshot=True) if call.context else None
        read = call.inner(name, target, context, kind="snapshot")
        snapshot = Snapshot(target, is_visible=await self._is_open(read))
        # A reviewer needs the record even where the caller may only write.
        read.principal = replace(call.principal, tools=None, hosted=False, rules=())
        if call.origin.is_preview:
            read.origin = replace(read.origin, parent=None)
        try:
            result = await call.result_of(read)
        except Refusal as refusal:
            return replace(snapshot, fault=clipped(str(refusal), 200).removesuffix("."))
        metadata = result.metadata or {}
        if result.is_error:
            status = metadata.get("status")
            cause = f"answered HTTP {status}" if status else f"failed ({result.error_kind})"
            snapshot.fault = None if status in (404, 410) else f"'{name}' {cause}"
        elif result.size > LARGEST_RECORD:
            snapshot.fault = f"it is over {LARGEST_RECORD:,} bytes"
        else:
            record = unwrapped(await offload(result.size, parsed, result), tool.pairing.record)
            if isinstance(record, dict | list):
                snapshot.record, snapshot.etag = record, metadata.get("headers", {}).get("etag")
            else:
                snapshot.fault = f"the reply of '{name}' holds no JSON record"
        return snapshot

    def if_match(self, tool: Tool, snapshot: Snapshot) -> str | None:
        """The record's ETag, if it is a strong one and the write goes to the record's own URL."""
        assert tool.pairing is not None
        paths = {
            re.sub(r"\{[^}]*\}", "{}", getattr(one, "path", ""))
            for one in (tool, self._core.tools.get(tool.pairing.read))
        }
        etag = snapshot.etag or ""
        # Apache marks the tag of a compressed reply, and then does not know it as its own.
        is_strong = re.fullmatch(r'"[!#-~]+"', etag) and not etag.endswith(('-gzip"', '-br"'))
        return etag if is_strong and len(paths) == 1 else None

    async def _is_open(self, read: Call) -> bool:
        """Whether the caller could make this read, with no approval and at no cost."""
        checks, own = self._core.checks, replace(read, origin=replace(read.origin, kind="tool"))
        try:
            verdict = (await offload(checks.work_for(own), checks.checked, own)).verdict
        except Refusal:
            return False
        return verdict.action == "allow" and not verdict.charges


def arguments_for(tool: Tool, target: Arguments) -> dict[str, Any]:
    """The arguments, but for the body, with which a write addresses a target."""
    assert isinstance(tool, HttpTool)
    renamed = tool.pairing.arguments if tool.pairing else {}
    known = tool.input_schema.get("properties", ())
    return {
        own: value
        for name, value in target.items()
        if (own := renamed.get(name, name)) in known
        and (name in renamed or tool.declaration.param(own).location != "body")
    }
