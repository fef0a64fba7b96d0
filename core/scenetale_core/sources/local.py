import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from typing import IO

from scenetale_core.sources.store import File, OnUnreadable, Skips, cause
from scenetale_core.uris import local_path, local_uri, relative


def walk(root: str, skips: Skips, on_unreadable: OnUnreadable) -> Iterator[list[File]]:
    top = local_path(root)
    # A link back up is a loop, not an invitation to read the root's neighbours.
    seen = {_identity(above) for above in top.parents}
    folders = deque([str(top)])
    while folders:
        folder = folders.popleft()
        try:
            if (identity := _identity(folder)) in seen:
                continue
            seen.add(identity)
            with os.scandir(folder) as scan:
                entries = sorted(scan, key=lambda entry: entry.name)
        except OSError as error:
            if folder == str(top):
                raise
            on_unreadable(local_uri(folder), cause(error))
            continue
        files: list[File] = []
        inner: list[str] = []
        for entry in entries:
            uri = local_uri(entry.path)
            try:
                status = entry.stat()
            except OSError as error:
                # A dangling link may lead to a disk that is not mounted.
                if os.path.lexists(entry.path) and not skips(relative(uri, root) or ""):
                    on_unreadable(uri, cause(error))
                continue
            if S_ISREG(status.st_mode):
                files.append(_file(uri, status))
            elif S_ISDIR(status.st_mode) and not skips(relative(uri, root) or ""):
                # Links go last, so that a folder is known by its own name if it has one here.
                (folders if entry.is_symlink() else inner).append(entry.path)
        folders.extendleft(reversed(inner))
        yield files


def stat(uri: str) -> File | None:
    try:
        status = local_path(uri).stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return _file(uri, status) if S_ISREG(status.st_mode) else None


def open_stream(uri: str) -> IO[bytes]:
    return local_path(uri).open("rb")


def _file(uri: str, status: os.stat_result) -> File:
    return File(uri, status.st_size, str(status.st_mtime_ns))


def _identity(folder: str | Path) -> str:
    # Not the inode: some network and FUSE file systems give every folder the same one.
    return os.path.realpath(folder)
