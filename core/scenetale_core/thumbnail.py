"""A JPEG of any photo or video that can be captioned, without its metadata."""

import io
from typing import IO

from PIL import Image

from scenetale_core.errors import ScenetaleError
from scenetale_core.media import decode, is_video
from scenetale_core.photo import open_photo
from scenetale_core.signatures import HEAD

POSTER_SIDE = 480


def thumbnail(stream: IO[bytes], side: int) -> bytes:
    head = stream.read(HEAD)
    stream.seek(0)
    image = _poster(stream) if is_video(head) else open_photo(stream, side)
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=84)
    return jpeg.getvalue()


def _poster(stream: IO[bytes]) -> Image.Image:
    """The first keyframe that the encoder saw, stretched back into shape."""
    video = decode("", stream)
    width, height = video.record.width, video.record.height
    if video.shots is None or not width or not height:
        raise ScenetaleError(video.record.error)
    scale = POSTER_SIDE / max(width, height)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return Image.fromarray(next(iter(video.shots)).keyframes[0]).resize(size)
