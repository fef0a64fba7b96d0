"""From what a user names to decoded files, a batch ahead of the models."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from scenetale_core import uris
from scenetale_core.media import decode
from scenetale_core.pixels import Decoded
from scenetale_core.records import Record
from scenetale_core.sources import File, SourceError, list_files, open_file
from scenetale_core.sources.store import cause

Location = str | os.PathLike[str]
Locations = Location | Iterable[Location]
Found = File | Record
"""A file to read, or the error for something that could not be listed."""

# Remote videos wait on disk, so a batch is limited in bytes too.
BATCH_FILES, BATCH_BYTES = 32, 256 << 20
READERS = 4
_UNREACHABLE = "cannot read "


def each(locations: Locations) -> Iterable[Location]:
    return [locations] if isinstance(locations, str | os.PathLike) else locations


def find(location: Location) -> Iterator[Found]:
    errors: list[Record] = []
    try:
        yield from list_files(location, (), lambda uri, why: errors.append(_unreachable(uri, why)))
    except SourceError as error:
        errors.append(Record(uri=uris.canonical(location), error=str(error)))
    yield from errors


def is_unreachable(record: Record) -> bool:
    """Whether its error is a wrong path or a failing store, and not a bad file."""
    return (record.error or "").startswith(_UNREACHABLE)


def describe_error(record: Record) -> str:
    return f"{record.error}" if is_unreachable(record) else f"{record.uri}: {record.error}"


def read_bytes(uri: str) -> bytes:
    with open_file(uri) as stream:
        return stream.read()


def decode_ahead(found: Iterable[Found]) -> Iterator[list[Decoded]]:
    """In order. Threads decode the next batch while the caller works on this one."""
    pool = ThreadPoolExecutor(READERS, "scenetale-read")
    waiting: list[Future[Decoded]] = []
    try:
        for batch in _batches(found):
            ready, waiting = waiting, [pool.submit(_decode, file) for file in batch]
            if ready:
                yield [future.result() for future in ready]
        if waiting:
            yield [future.result() for future in waiting]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _batches(found: Iterable[Found]) -> Iterator[list[Found]]:
    batch, size = [], 0
    for file in found:
        batch.append(file)
        size += file.size if isinstance(file, File) else 0
        if len(batch) == BATCH_FILES or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _decode(file: Found) -> Decoded:
    if isinstance(file, Record):
        return Decoded(file)
    try:
        with open_file(file.uri) as stream:
            return decode(file.uri, stream)
    except SourceError as error:
        return Decoded(Record(uri=file.uri, error=str(error)))
    except OSError as error:
        return Decoded(_unreachable(file.uri, cause(error)))


def _unreachable(uri: str, why: str) -> Record:
    return Record(uri=uri, error=f"{_UNREACHABLE}{uri}: {why}")
