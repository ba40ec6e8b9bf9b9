"""Outcomes and refusals as MCP tool results."""

from typing import Any

from ...capacity.slices import to_base64
from ...errors import Refusal
from ...gateway.answer import Answer
from ...gateway.outcome import Outcome
from ...results.pictures import picture_type
from ...text import encodable
from ...tools.meta_keys import META, OWN_META, RESULT_META
from ...tools.result import Attachment, kept_files

Result = dict[str, Any]

FILE_URI = "toolnexus://files/"
# Some hosts give a model an embedded file's base64 as text.
_LARGEST_INLINE = 32 * 1024


def of_refusal(refusal: Refusal) -> Result:
    meta = {META + "error_kind": refusal.kind}
    if "approval_id" in refusal.facts:
        meta[META + "approval_id"] = refusal.facts["approval_id"]
    for fact in refusal.facts.keys() & {"rule", "retry_after", "login_url"}:
        meta[OWN_META + fact] = refusal.facts[fact]
    return _result([_text(str(refusal))], True, meta)


def of_outcome(outcome: Outcome, answer: Answer) -> Result:
    meta: dict[str, Any] = {}
    if outcome.approval_id is not None:
        meta[META + "approval_id"] = outcome.approval_id
        meta[META + "run_id"] = outcome.run_id
        meta[META + "call_id"] = outcome.call_id
    content = [_text(answer.body)]
    if answer.notes:
        # Some hosts join text blocks with nothing in between.
        content.append(_text("\n" + "\n".join(answer.notes)))
    if answer.result_id:
        meta[OWN_META + "result_id"] = answer.result_id
    if result := answer.result:
        files = kept_files(result)
        for number, part in enumerate(result.parts):
            file = files[number] if number < len(files) else None
            content.append(_binary(part, file, f"toolnexus://results/{outcome.call_id}/{number}"))
        if files:
            meta[OWN_META + "file_id"] = files[0]["file_id"]
        if result.change_id:
            meta[OWN_META + "change_id"] = result.change_id
        if result.metadata:
            meta[RESULT_META] = result.metadata
    if answer.error_kind:
        meta[META + "error_kind"] = answer.error_kind
    return _result(content, answer.is_error, meta)


def _result(content: list[dict[str, Any]], is_error: bool, meta: dict[str, Any]) -> Result:
    result = {"content": content, "isError": is_error, "resultType": "complete"}
    if meta:
        result["_meta"] = meta
    return result


def _text(text: str) -> dict[str, Any]:
    # Half of a surrogate pair, which JSON can spell, would stop the SDK from writing the reply.
    return {"type": "text", "text": encodable(text)}


def _binary(part: Attachment, file: dict[str, Any] | None, uri: str) -> dict[str, Any]:
    """A picture or a small file inline, and any other as a link. One that was not kept has none."""
    if picture := picture_type(part):
        return {"type": "image", "data": to_base64(part.data), "mimeType": picture}
    if file is not None:
        uri = FILE_URI + file["file_id"]
        if len(part.data) > _LARGEST_INLINE:
            facts = {"mimeType": part.media_type, "size": file["size"]}
            name = file["filename"] or file["file_id"]
            return {"type": "resource_link", "uri": uri, "name": name, **facts}
    data = to_base64(part.data)
    if part.media_type.startswith("audio/"):
        return {"type": "audio", "data": data, "mimeType": part.media_type}
    return {"type": "resource", "resource": {"uri": uri, "mimeType": part.media_type, "blob": data}}
