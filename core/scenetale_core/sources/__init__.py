"""Lists and opens a library's files: in a local folder, on S3, or at any fsspec URL."""

import fnmatch
import importlib
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, cast

from scenetale_core import uris
from scenetale_core.names import choose_media, is_hidden
from scenetale_core.sources.store import File, OnUnreadable, SourceError, Store, cause

__all__ = [
    "Exclusions",
    "File",
    "SourceError",
    "check_source",
    "list_files",
    "open_file",
    "stat_file",
]


class Exclusions:
    """Globs, in any case. One matches a name, or a path from the root, and all that is under it."""

    def __init__(self, globs: Sequence[str], root: str) -> None:
        plain = [(uris.relative(g, root) or g).removeprefix("./").rstrip("/") for g in globs]
        # A folder may really be called "[2019] Rome".
        patterns = [form(glob) for glob in plain if glob for form in (fnmatch.translate, re.escape)]
        self._pattern = re.compile("|".join(patterns), re.IGNORECASE) if patterns else None

    def __contains__(self, path: str) -> bool:
        if not self._pattern:
            return False
        parts = path.split("/")
        paths = ["/".join(parts[: end + 1]) for end in range(len(parts))]
        return any(map(self._pattern.fullmatch, [*parts, *paths, *(f"/{p}" for p in paths)]))


def list_files(
    location: str | os.PathLike[str],
    exclude: Sequence[str] = (),
    on_unreadable: OnUnreadable | None = None,
) -> Iterator[File]:
    """The photos and videos under a folder, or the one file that `location` names.

    An inner folder that cannot be listed goes to `on_unreadable`; without that, it is an error.
    """
    root = uris.canonical(location)
    if file := stat_file(root):
        yield file
        return
    excluded = Exclusions(exclude, root)

    def skips(folder: str) -> bool:
        return is_hidden(folder.rpartition("/")[2]) or folder in excluded

    with _reading(root):
        for files in _store(root).walk(root, skips, on_unreadable or _refuse):
            found = {uris.relative(file.uri, root) or "": file for file in files}
            sizes = {path: file.size for path, file in found.items() if path not in excluded}
            yield from (found[path] for path in choose_media(sizes))


def check_source(root: str) -> None:
    """Fails at once for a missing folder or bucket, or for wrong credentials."""
    if not stat_file(root) and uris.is_local(root):
        with _reading(root):
            os.scandir(uris.local_path(root)).close()


def stat_file(uri: str) -> File | None:
    """None if the store says that there is no such file."""
    with _reading(uri):
        return _store(uri).stat(uri)


def open_file(uri: str) -> IO[bytes]:
    """A seekable stream, which raises OSError if the store fails later."""
    with _reading(uri):
        return _store(uri).open_stream(uri)


def _store(uri: str) -> Store:
    # Imported on demand: boto3 alone takes longer to load than a photo takes to caption.
    name = "local" if uris.is_local(uri) else "s3" if uris.is_s3(uri) else "other"
    return cast(Store, importlib.import_module(f"{__name__}.{name}"))


@contextmanager
def _reading(uri: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SourceError(f"cannot read {uri}: {cause(error)}") from error


def _refuse(uri: str, why: str) -> None:
    raise SourceError(f"cannot read {uri}: {why}")
