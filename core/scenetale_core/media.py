"""The one way from a file's content to what the encoder takes."""

import io
from typing import IO

from scenetale_core.errors import ScenetaleError
from scenetale_core.photo import LARGEST_PHOTO, read_photo
from scenetale_core.pixels import Decoded
from scenetale_core.records import Record
from scenetale_core.signatures import HEAD, is_video

__all__ = ["LARGEST_PHOTO", "decode", "is_video"]


def decode(uri: str, content: bytes | IO[bytes]) -> Decoded:
    """A photo, a video or, for a bad file, a record with an error. Content decides, not the name.

    An OSError from the stream itself is raised, since it says nothing about the file. A video's
    shots are read on demand, so its stream must stay open until they have been.
    """
    stream = io.BytesIO(content) if isinstance(content, bytes) else content
    stream.seek(0)
    head = stream.read(HEAD)
    stream.seek(0)
    try:
        if is_video(head):
            from scenetale_core.video import decode_video  # FFmpeg takes a while to load

            return decode_video(uri, stream)
        return read_photo(uri, stream)
    except ScenetaleError as error:
        return Decoded(Record(uri=uri, error=str(error)))
