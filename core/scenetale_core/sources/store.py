from collections.abc import Callable, Iterator
from typing import IO, NamedTuple, Protocol

from scenetale_core import uris
from scenetale_core.errors import ScenetaleError


class SourceError(ScenetaleError):
    """A store did not answer or refused, which says nothing about a file's content."""


class File(NamedTuple):
    uri: str
    size: int
    stamp: str
    """The modification time or ETag. With the size, it tells whether the file has changed."""

    @property
    def album(self) -> str:
        return uris.parent(self.uri)


Skips = Callable[[str], bool]
"""Given a folder's path from the root: whether to stay out of it."""
OnUnreadable = Callable[[str, str], None]
"""Given the uri of something under the root that could not be listed, and the cause."""


class Store(Protocol):
    """Each function raises OSError if the store fails."""

    def walk(self, root: str, skips: Skips, on_unreadable: OnUnreadable) -> Iterator[list[File]]:
        """All the files of one folder at a time."""

    def stat(self, uri: str) -> File | None:
        """None if there is no such file."""

    def open_stream(self, uri: str) -> IO[bytes]: ...


def cause(error: OSError) -> str:
    return " ".join((error.strerror or str(error) or type(error).__name__).split())
