"""Finds the stored row that a renamed, moved or copied file came from."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scenetale_core import uris
from scenetale_core.sources import File, SourceError, stat_file
from scenetale_core.table import Table

MOST_COMPARED = 64


class Origins:
    """With `encoder`, only that encoder's scenes are worth keeping."""

    def __init__(
        self, table: Table, due: Collection[File], listed: Mapping[str, File], encoder: str | None
    ) -> None:
        self._listed = listed
        self._rows: defaultdict[str, dict[str, bool]] = defaultdict(dict)
        sizes = pa.array({file.size for file in due}, pa.int64())
        rows = table.read(["uri", "sha256", "encoder", "size"], "error IS NULL")
        rows = rows.filter(pc.and_(pc.is_in(rows["size"], sizes), pc.is_valid(rows["sha256"])))
        stored_sizes = set(rows["size"].unique().to_pylist())
        self._arriving = {(uris.name(f.uri), f.size) for f in due if f.size in stored_sizes}
        for batch in rows.to_batches(4096):
            for uri, sha256, seen_by, _ in zip(*batch.to_pydict().values()):
                self._rows[sha256][uri] = encoder in (None, seen_by)
        usable = (sha256 for sha256, found in self._rows.items() if all(found.values()))
        self.known = np.sort(np.fromiter(usable, "S64"))

    def _candidates(self, sha256: str, uri: str) -> list[str]:
        """Rows with this content: its own, else those that have left and have like paths."""
        rows = self._rows.get(sha256, {})
        if uri in rows:
            return [uri]
        return sorted(
            itertools.islice(rows, MOST_COMPARED),
            key=lambda old: (old in self._listed, -_shared_ending(old, uri)),
        )

    def trace(self, sha256: str | None, uri: str) -> tuple[str | None, bool]:
        """The row to copy, and whether its file is gone, so that `uri` takes its place."""
        if not (sha256 and (found := self._candidates(sha256, uri))):
            return None, False
        old = found[0]
        # Twins that have moved keep their own rows, whichever copy comes first.
        name = uris.name(old)
        is_awaited = name != uris.name(uri) and (name, self._listed[uri].size) in self._arriving
        if old in self._listed or is_awaited or not _is_gone(old, uri):
            return old, False
        self._rows[sha256][uri] = self._rows[sha256].pop(old)
        return old, True


def _is_gone(old: str, new: str) -> bool:
    # Another bucket or server may need other credentials, and is no business of this run.
    if not uris.is_local(old) and old.split("/")[:3] != new.split("/")[:3]:
        return False
    try:
        return stat_file(old) is None
    except SourceError:
        return False


def _shared_ending(one: str, other: str) -> int:
    return len(list(itertools.takewhile(bool, map(str.__eq__, one[::-1], other[::-1]))))
