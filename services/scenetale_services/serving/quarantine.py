"""Reads a photo in a process of its own, which imports this module and no model."""

from collections.abc import Iterator

from scenetale_core.errors import ScenetaleError
from scenetale_core.isolation import isolated
from scenetale_core.media import decode
from scenetale_core.pixels import Decoded
from scenetale_core.records import Record


def decode_apart(name: str, content: bytes) -> Decoded:
    try:
        [file] = isolated(_decode, name, content)
    except ScenetaleError as error:
        return Decoded(Record(uri=name, error=str(error)))
    return file


def _decode(name: str, content: bytes) -> Iterator[Decoded]:
    yield decode(name, content)
