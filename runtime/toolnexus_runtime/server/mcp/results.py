"""Outcomes and refusals as MCP tool results."""

import base64
import re
from typing import Any

from ...errors import Refusal
from ...gateway.call import Outcome
from ...http.parameters import essence
from ...results.present import View
from ...text import encodable
from ...tools.meta_keys import META, OWN_META, RESULT_META
from ...tools.result import Attachment

Result = dict[str, Any]

# A provider that cannot read an image block refuses every later turn of the conversation.
_PICTURE_TYPES = {
    **{f"image/{name}": name for name in ("png", "jpeg", "gif", "webp")},
    "image/x-png": "png",
    "image/jpg": "jpeg",
    "image/pjpeg": "jpeg",
}
# Servers label pictures by their file's name. The others are TIFF, BMP, HEIC or AVIF, and markup.
_SIGNATURE = re.compile(
    rb"(?P<png>\x89PNG)|(?P<jpeg>\xff\xd8)|(?P<gif>GIF8)|(?P<webp>RIFF.{4}WEBP)"
    rb"|II\*\0|MM\0\*|BM|.{4}ftyp|<",
    re.DOTALL,
)
_LONGEST_PICTURE_IN_BASE64 = 5 * 1024 * 1024


def of_refusal(refusal: Refusal) -> Result:
    meta = {META + "error_kind": refusal.kind}
    if "approval_id" in refusal.facts:
        meta[META + "approval_id"] = refusal.facts["approval_id"]
    for fact in refusal.facts.keys() & {"rule", "retry_after"}:
        meta[OWN_META + fact] = refusal.facts[fact]
    return _result([_text(str(refusal))], True, meta)


def of_outcome(outcome: Outcome, shown: View | None, *, resumed: bool) -> Result:
    meta: dict[str, Any] = {}
    if outcome.approval_id is not None:
        meta[META + "approval_id"] = outcome.approval_id
        meta[META + "run_id"] = outcome.run_id
        meta[META + "call_id"] = outcome.call_id
    result = outcome.result
    if result is None or shown is None:
        return _waiting(outcome, meta, resumed)
    content = [_text(shown.text)]
    if shown.notes:
        content.append(_aside("\n".join(shown.notes)))
    if shown.result_id:
        meta[OWN_META + "result_id"] = shown.result_id
    content += [_binary(part, outcome.call_id, n) for n, part in enumerate(result.parts)]
    if result.metadata:
        meta[RESULT_META] = result.metadata
    if result.is_error:
        meta[META + "error_kind"] = result.error_kind or "tool-error"
    return _result(content, result.is_error, meta)


def _waiting(outcome: Outcome, meta: dict[str, Any], resumed: bool) -> Result:
    approval_id = outcome.approval_id
    come_back = f'call resume_approval with approval_id "{approval_id}"'
    if outcome.approval_status != "pending":
        text = f"still running: {approval_id}\nIt was approved. For the result, {come_back}."
        return _result([_text(text)], False, meta)
    if resumed:
        # Not an error: some hosts block a server that gives a few of those in a row.
        text = (
            f"still pending: {approval_id}\nNobody has decided yet, and the call has not run. "
            f"Tell the user, or {come_back} again to keep waiting."
        )
        return _result([_text(text)], False, meta)
    advice = (
        f"This call has not run: a person must approve it first. Tell the user, then {come_back} "
        "to wait for the decision and get the result. Do not repeat the call itself, which would "
        f"only ask for another approval. {outcome.reason or ''}"
    ).strip()
    meta[META + "error_kind"] = "approval-required"
    return _result([_text(f"approval required: {approval_id}"), _aside(advice)], True, meta)


def _result(content: list[dict[str, Any]], is_error: bool, meta: dict[str, Any]) -> Result:
    result = {"content": content, "isError": is_error, "resultType": "complete"}
    return {**result, "_meta": meta} if meta else result


def _text(text: str) -> dict[str, Any]:
    # Half of a surrogate pair, which JSON can spell, would stop the SDK from writing the reply.
    return {"type": "text", "text": encodable(text)}


def _aside(text: str) -> dict[str, Any]:
    # Some hosts join text blocks with nothing in between.
    return _text(f"\n{text}")


def _binary(part: Attachment, call_id: str, number: int) -> dict[str, Any]:
    data = base64.b64encode(part.data).decode()
    if part.media_type.startswith("audio/"):
        return {"type": "audio", "data": data, "mimeType": part.media_type}
    if len(data) <= _LONGEST_PICTURE_IN_BASE64 and (picture := _picture_format(part)):
        return {"type": "image", "data": data, "mimeType": f"image/{picture}"}
    uri = f"toolnexus://results/{call_id}/{number}"
    return {"type": "resource", "resource": {"uri": uri, "mimeType": part.media_type, "blob": data}}


def _picture_format(part: Attachment) -> str | None:
    """The format of a picture that providers take, or None."""
    labelled = _PICTURE_TYPES.get(essence(part.media_type))
    signature = _SIGNATURE.match(part.data)
    return signature.lastgroup if labelled and signature else labelled
