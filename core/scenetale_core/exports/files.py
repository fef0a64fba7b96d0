"""Reading and replacing whole files, local or on S3. A reader never sees half of one."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Literal

from scenetale_core import uris
from scenetale_core.errors import ScenetaleError
from scenetale_core.sources import local, open_file, stat_file
from scenetale_core.sources.store import cause

LARGEST_SIDECAR = 64 << 20


@dataclass(frozen=True)
class Change:
    """What an export did with one file, or with `dry_run` would do."""

    uri: str
    action: Literal["created", "updated", "unchanged", "kept", "failed"]
    note: str = ""


@dataclass(frozen=True)
class Snapshot:
    """A small file as it was read, or its absence."""

    uri: str
    content: bytes | None = None
    stamp: str | None = None

    @classmethod
    def take(cls, uri: str) -> "Snapshot":
        if not (file := stat_file(uri)):
            return cls(uri)
        if file.size > LARGEST_SIDECAR:
            raise ScenetaleError(f"{uri} is over the limit of {LARGEST_SIDECAR >> 20} MiB")
        with _errors("read", uri), open_file(uri) as stream:
            return cls(uri, stream.read(), file.stamp)

    def replace(self, content: bytes, dry_run: bool, note: str = "") -> Change:
        """Fails if another program has saved the file since it was read."""
        if content == self.content:
            return Change(self.uri, "unchanged", note)
        if not dry_run:
            with writing(self.uri, self) as stream:
                stream.write(content)
        return Change(self.uri, "created" if self.content is None else "updated", note)


def list_folder(folder: str) -> dict[str, int]:
    """The size of each file directly in it, by name. A missing folder is empty."""
    with _errors("read", folder), suppress(FileNotFoundError):
        if uris.is_s3(folder):
            return _list_s3(folder)
        from scenetale_core.sources import other

        walk = local.walk if uris.is_local(folder) else other.walk
        files = next(walk(folder, lambda _: True, lambda *_: None), [])
        return {uris.name(file.uri): file.size for file in files}
    return {}


def check_writable(uri: str) -> None:
    if not (uris.is_local(uri) or uris.is_s3(uri)):
        raise ScenetaleError(f"cannot write at {uri}: give --to a local folder, or one on S3")


@contextmanager
def writing(uri: str, expected: Snapshot | None = None) -> Iterator[IO[bytes]]:
    """The file appears, whole, when the block ends without an error."""
    check_writable(uri)
    write = _writing_to_s3 if uris.is_s3(uri) else _writing_locally
    with _errors("write", uri), write(uri, expected) as stream:
        yield stream


@contextmanager
def _writing_locally(uri: str, expected: Snapshot | None) -> Iterator[IO[bytes]]:
    path = uris.local_path(uri)
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        with path.open("wb") as stream:
            yield stream
        return
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".scenetale-{uuid.uuid4().hex}")
    try:
        with draft.open("xb") as stream:
            if path.exists():
                _copy_access(path, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if expected and Snapshot.take(uri) != expected:
            raise OSError("another program saved it meanwhile; export again")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _copy_access(path: Path, draft: Path) -> None:
    status = path.stat()
    # Only root may give a file away, Windows has no chown, and some shares take no modes.
    with suppress(OSError, AttributeError):
        draft.chmod(status.st_mode)
        os.chown(draft, status.st_uid, status.st_gid)


@contextmanager
def _writing_to_s3(uri: str, expected: Snapshot | None) -> Iterator[IO[bytes]]:
    from scenetale_core.sources import s3  # boto3 is slow to load

    bucket, key = s3.split(uri)
    condition = {}
    if expected:
        condition = {"IfMatch": f'"{expected.stamp}"'} if expected.stamp else {"IfNoneMatch": "*"}
    with TemporaryFile() as stream:
        yield stream
        stream.seek(0)
        with s3.os_errors():
            s3.client().put_object(Bucket=bucket, Key=key, Body=stream, **condition)


def _list_s3(folder: str) -> dict[str, int]:
    from scenetale_core.sources import s3

    bucket, prefix = s3.split(f"{folder}/")
    with s3.os_errors():
        pages = s3.client().get_paginator("list_objects_v2")
        found = pages.paginate(Bucket=bucket, Prefix=prefix, Delimiter="/").search("Contents")
        return {file["Key"].removeprefix(prefix): file["Size"] for file in found if file}


@contextmanager
def _errors(verb: str, uri: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ScenetaleError(f"cannot {verb} {uri}: {cause(error)}") from error
