"""The first stage: from a listed file to its hash and its pixels."""

import hashlib
import io
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from scenetale_core import media, signatures
from scenetale_core.errors import ScenetaleError
from scenetale_core.isolation import isolated
from scenetale_core.photo import read_plain_jpeg
from scenetale_core.pixels import Decoded, Pixels
from scenetale_core.records import Record
from scenetale_core.sources import File, open_file
from scenetale_core.sources.store import cause
from scenetale_core.still import Finish


@dataclass(slots=True)
class Item:
    """A file on its way through the stages. With no record and no video, its content is known."""

    file: File
    sha256: str | None = None
    record: Record | None = None
    pixels: Pixels | None = None
    is_video: bool = False
    retry: bool = False
    jpeg: tuple[bytes, Finish] | None = None
    """In place of the pixels, if the encoder's GPU is to decode them."""

    def __reduce__(self) -> tuple[type, tuple]:
        """Without the fields' names, of which the driver would hold a million copies."""
        flags = self.is_video, self.retry
        return Item, (self.file, self.sha256, self.record, self.pixels, *flags, self.jpeg)

    def decode(self, content: bytes, gpu_jpeg: bool = False) -> None:
        # A crash in this process would make Ray retry the whole block for ever.
        try:
            [header] = isolated(_read_header, self.file.uri, content) if gpu_jpeg else [None]
            if header:
                self.record, self.jpeg = header[0], (content, header[1])
            else:
                [decoded] = isolated(_decode, self.file.uri, content)
                self.record, self.pixels = decoded.record, decoded.pixels
        except ScenetaleError as error:
            self.fail_for_now(error)

    def fail_for_now(self, error: Exception) -> None:
        why = cause(error) if isinstance(error, OSError) else str(error)
        why = why.removeprefix(f"cannot read {self.file.uri}: ")
        if not isinstance(error, OSError | ScenetaleError):
            why = f"the model failed: {type(error).__name__}: {' '.join(why.split())[:200]}"
        self.record, self.retry = Record(uri=self.file.uri, error=why), True


def read(item: Item, known: np.ndarray, gpu_jpeg: bool = False) -> Item:
    """`known` holds the sorted hashes of content that needs no second look."""
    if item.record:
        return item
    try:
        with open_file(item.file.uri) as stream:
            head, size = stream.read(signatures.HEAD), stream.seek(0, io.SEEK_END)
            stream.seek(0)
            if signatures.is_video(head):
                item.sha256 = hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]
                item.is_video = not _holds(known, item.sha256)
            elif signatures.is_photo(head) and size <= media.LARGEST_PHOTO:
                content = stream.read()
                item.sha256 = hashlib.sha256(content).hexdigest()
                if not _holds(known, item.sha256):
                    item.decode(content, gpu_jpeg)
            else:
                item.record = media.decode(item.file.uri, stream).record
    except (OSError, ScenetaleError) as error:
        item.fail_for_now(error)
    return item


def _decode(uri: str, content: bytes) -> Iterator[Decoded]:
    yield media.decode(uri, content)


def _read_header(uri: str, content: bytes) -> Iterator[tuple[Record, Finish] | None]:
    yield read_plain_jpeg(uri, content)


def _holds(known: np.ndarray, sha256: str) -> bool:
    place = int(np.searchsorted(known, sha256.encode()))
    return place < len(known) and known[place] == sha256.encode()
