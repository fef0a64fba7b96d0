"""The part of a library that is exported, and where its files go."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from scenetale_core import uris
from scenetale_core.errors import ScenetaleError
from scenetale_core.exports.options import Exporting
from scenetale_core.records import Record
from scenetale_core.search.selection import common_folder, select
from scenetale_core.stories.outlines import AlbumStory
from scenetale_core.stories.store import StoryTable
from scenetale_core.table import Table, one_of


class Part:
    def __init__(self, table: Table, options: Exporting) -> None:
        self.table, self.table_id, self.options = table, table.id, options
        self.to = uris.canonical(options.to) if options.to not in (None, "-") else None
        listed = table.read(["uri", "album", "taken_at"])
        self._chosen = listed.filter(pa.array(select(listed, options)))
        self.uris: set[str] = set(self._chosen["uri"].to_pylist())
        self.albums: list[str] = pc.unique(self._chosen["album"]).to_pylist()
        self._where = one_of("album", self.albums) if len(self.uris) < len(listed) else "true"
        every_album = pc.unique(listed["album"]).to_pylist()
        self.root = uris.canonical(options.root) if options.root else common_folder(every_album)

    def records(self, where: str = "true") -> Iterator[Record]:
        found = self.table.records(f"{self._where} AND {where}", scenes=False)
        return (record for record in found if record.uri in self.uris)

    def columns(self, names: Sequence[str], where: str = "true") -> pa.Table:
        """Far faster than `records`. `names` must include uri."""
        rows = self.table.read(names, f"{self._where} AND {where}")
        return rows.filter(pc.is_in(rows["uri"], self._chosen["uri"].combine_chunks()))

    @cached_property
    def stories(self) -> list[AlbumStory]:
        """Those that tell of any chosen file, each of them whole."""
        stored = StoryTable(self.table).read()
        return [s for s in stored if any(sentence.uri in self.uris for sentence in s.sentences)]

    def path(self, uri: str) -> str:
        """From the root."""
        path = uris.relative(uri, self.root) if self.root else None
        if path is None:
            raise ScenetaleError(f"{uri} is not under the root {self.root!r}: see --root")
        if ".." in path.split("/"):  # An S3 key may hold this, and must not climb out of `to`.
            raise ScenetaleError(f"{uri} has .. in its path")
        return path

    def folder_for(self, uri: str) -> str:
        """Where a file's sidecars go."""
        return uris.parent(uris.join(self.to, self.path(uri)) if self.to else uri)
