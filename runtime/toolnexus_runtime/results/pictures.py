"""Which attachments a model can be shown as pictures."""

import re

from ..http.parameters import essence
from ..tools.result import Attachment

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
# 5 MiB in base64.
_LARGEST_PICTURE = 5 * 1024 * 1024 // 4 * 3


def picture_type(part: Attachment) -> str | None:
    """The true media type of a picture that providers take, or None."""
    labelled = _PICTURE_TYPES.get(essence(part.media_type))
    if labelled is None or len(part.data) > _LARGEST_PICTURE:
        return None
    signature = _SIGNATURE.match(part.data)
    name = signature.lastgroup if signature else labelled
    return name and f"image/{name}"
