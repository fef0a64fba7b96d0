"""One version of a table's listing, in memory: small enough for any library, and quick to page."""

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from scenetale_core.table import Table

COLUMNS = ["uri", "album", "caption", "error", "kind", "taken_at", "size", "stamp"]


class Listed(BaseModel):
    uri: str
    caption: str | None
    kind: str | None
    error: str | None


class Album(BaseModel):
    album: str
    files: int
    cover: str
    title: str | None = None


class Totals(BaseModel):
    albums: int
    files: int
    failed: int


class Catalogue:
    def __init__(self, table: Table) -> None:
        rows = table.read(COLUMNS).combine_chunks()
        self.failed = rows.filter(pc.field("error").is_valid()).sort_by("uri")
        # Newest first, and undated files last.
        self.files = rows.filter(pc.field("error").is_null()).sort_by(
            [("taken_at", "descending"), ("uri", "ascending")]
        )
        grouped = self.files.group_by("album", use_threads=False)
        albums = grouped.aggregate([("uri", "count"), ("uri", "first"), ("taken_at", "max")])
        self.albums = albums.sort_by([("taken_at_max", "descending"), ("album", "ascending")])
        self.totals = Totals(
            albums=len(self.albums), files=len(self.files), failed=len(self.failed)
        )

    def list_albums(self, offset: int, limit: int) -> list[Album]:
        return [
            Album(album=row["album"], files=row["uri_count"], cover=row["uri_first"])
            for row in self.albums.slice(offset, limit).to_pylist()
        ]

    def list_files(self, album: str | None, failed: bool, offset: int, limit: int) -> list[Listed]:
        rows: pa.Table = self.failed if failed else self.files
        if album is not None:
            rows = rows.filter(pc.field("album") == album)
            rows = rows.sort_by([("taken_at", "ascending"), ("uri", "ascending")])
        return [Listed(**row) for row in rows.slice(offset, limit).to_pylist()]

    def stamp_of(self, uri: str) -> str | None:
        """What changes when the file does; None unless the file is listed with a caption."""
        place = pc.index(self.files["uri"], uri).as_py()
        return None if place < 0 else f"{self.files['size'][place]} {self.files['stamp'][place]}"
