"""Every other store, through fsspec."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from fsspec.core import url_to_fs

from scenetale_core import uris
from scenetale_core.sources.store import File, OnUnreadable, Skips, cause

# Each of fsspec's stores has its own name for what changes with a file.
_STAMPS = ("ETag", "etag", "CRC", "mtime", "last_modified", "Last-Modified", "modify", "created")


def walk(root: str, skips: Skips, on_unreadable: OnUnreadable) -> Iterator[list[File]]:
    with _os_errors():
        store, top = url_to_fs(root)
        store.invalidate_cache()
    top = top.rstrip("/")
    folders = [""]
    while folders:
        folder, files = folders.pop(), []
        here = f"{top}/{folder}" if top else folder
        try:
            with _os_errors():
                for entry in store.ls(here or store.root_marker, detail=True):
                    name = entry["name"].rstrip("/").rpartition("/")[2]
                    if entry["name"].strip("/") != (here + name).strip("/") or not name:
                        continue  # a web page's link to some other place
                    if entry["type"] == "directory":
                        folders += [] if skips(folder + name) else [f"{folder}{name}/"]
                    else:
                        sized = entry if entry["size"] is not None else store.info(entry["name"])
                        files.append(_file(uris.join(root, folder + name), sized))
        except OSError as error:
            if not folder:
                raise
            on_unreadable(uris.join(root, folder.rstrip("/")), cause(error))
        else:
            yield sorted(files)


def stat(uri: str) -> File | None:
    try:
        with _os_errors():
            store, path = url_to_fs(uri)
            entry = store.info(path)
    except FileNotFoundError:
        return None
    is_folder = entry["type"] == "directory" or entry.get("mimetype") == "text/html"
    return None if is_folder else _file(uri, entry)


def open_stream(uri: str) -> IO[bytes]:
    with _os_errors():
        store, path = url_to_fs(uri)
        # Not every store can seek, so the file comes whole, by way of the disk if it is large.
        copy = tempfile.SpooledTemporaryFile(32 << 20)  # noqa: SIM115
        with store.open(path, "rb") as stream:
            while piece := stream.read(32 << 20):
                copy.write(piece)
    copy.seek(0)
    return copy


def _file(uri: str, entry: dict[str, Any]) -> File:
    stamp = next((entry[name] for name in _STAMPS if entry.get(name)), "")
    return File(uri, entry["size"] or 0, str(stamp))


@contextmanager
def _os_errors() -> Iterator[None]:
    """Each store's client has errors of its own, and a missing client is an ImportError."""
    try:
        yield
    except FileNotFoundError as error:
        raise FileNotFoundError("not found") from error
    except Exception as error:
        raise OSError(str(error) or type(error).__name__) from error
