"""A library's table: one current row a file. docs/table.md describes the format."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from scenetale_core import uris
from scenetale_core.options import Telling
from scenetale_core.records import Record
from scenetale_core.table import folders
from scenetale_core.table.delta import KeyedTable, TableError, one_of, quote
from scenetale_core.table.rows import PERSON, SCHEMA, Entry, from_row, to_row

__all__ = [
    "PERSON",
    "SCHEMA",
    "Entry",
    "KeyedTable",
    "Table",
    "TableError",
    "is_table",
    "one_of",
    "quote",
]

LONGEST_CORRECTION = 2000
PAGE_ROWS = 2000

_SET_ASIDE = pa.schema({"sha256": pa.string(), "correction": pa.string()})
_TOLD = ("model_caption", "confidence", "nouns", "written_by", "segments", "decoder", "telling")


def is_table(location: str | os.PathLike[str]) -> bool:
    uri = uris.canonical(location)
    try:
        return (uris.is_local(uri) or uris.is_s3(uri)) and folders.holds_table(uri)
    except OSError:
        return False  # reading it as a source names the cause


class Table:
    """Every read sees the latest commit. Threads may share one, and it can be pickled."""

    def __init__(self, location: str | os.PathLike[str], *, create: bool = False) -> None:
        self.uri = uris.canonical(location)
        self._rows = KeyedTable(self.uri, SCHEMA, "uri", ["correction", "album"])
        # Corrections of content that has left the table, in case it comes back under any name.
        self._set_aside = self.beside("_corrections", _SET_ASIDE, "sha256")
        if create:
            self._rows.create()
        elif self.version < 0:
            raise TableError(f"there is no table at {self.uri}: `scenetale backfill` writes one")

    def beside(self, name: str, schema: pa.Schema, key: str) -> KeyedTable:
        """Another table in this one's folder. Delta leaves it alone if `name` starts with `_`."""
        return KeyedTable(uris.join(self.uri, name), schema, key)

    @property
    def version(self) -> int:
        return self._rows.version

    @property
    def id(self) -> str:
        """Stays with the table wherever it is moved."""
        return self._rows.id

    def read(self, columns: Sequence[str] | None = None, where: str | None = None) -> pa.Table:
        """Only these columns are fetched. `where` is SQL: build it with `quote` and `one_of`."""
        return self._rows.read(columns, where)

    def batches(
        self, columns: Sequence[str] | None = None, where: str | None = None
    ) -> Iterator[pa.RecordBatch]:
        """`read`, streamed, in no order."""
        return self._rows.batches(columns, where)

    def records(self, where: str | None = None, *, scenes: bool = True) -> Iterator[Record]:
        """By uri, with corrections applied, a page at a time: the table may change meanwhile."""
        return (entry.as_shown() for entry in self.entries(where, scenes=scenes))

    def get(self, uri: str) -> Record | None:
        rows = self.read(where=f"uri = {quote(uri)}").to_pylist()
        return from_row(rows[0]).as_shown() if rows else None

    def entries(self, where: str | None = None, *, scenes: bool = True) -> Iterator[Entry]:
        columns = [name for name in SCHEMA.names if scenes or name not in ("scene", "embedding")]
        listed = self.read(["uri"], where).sort_by("uri")["uri"]
        for start in range(0, len(listed), PAGE_ROWS):
            page = self.read(columns, one_of("uri", listed.slice(start, PAGE_ROWS).to_pylist()))
            for batch in page.sort_by("uri").to_batches(64):
                yield from map(from_row, batch.to_pylist())

    def write(self, entries: Iterable[Entry]) -> None:
        """One commit. A passing error never replaces a caption, and an edit keeps a correction."""
        unique = {entry.record.uri: entry for entry in entries}
        self._set_corrections_aside(unique)
        rows = _to_arrow(unique.values()).append_column(
            "is_another_file", pa.array([e.is_another_file for e in unique.values()], pa.bool_())
        )
        correction = """CASE WHEN old.sha256 = new.sha256 THEN old.correction
            WHEN new.is_another_file THEN new.correction
            ELSE coalesce(new.correction, old.correction) END"""
        fresh = {name: f"new.`{name}`" for name in SCHEMA.names}
        caption = f"CASE WHEN new.error IS NULL THEN coalesce({correction}, new.model_caption) END"
        self._rows.merge(
            rows,
            lambda merger: merger.when_matched_update(
                fresh | {"correction": correction, "caption": caption},
                predicate="NOT new.retry OR old.error IS NOT NULL",
            ).when_not_matched_insert(fresh),
        )

    def rewrite(self, records: Iterable[Record], decoder: str, telling: Telling) -> None:
        """Stores new words for stored scenes. A row whose scene has changed meanwhile is left."""
        entries = {r.uri: Entry(r, decoder=decoder, telling=telling) for r in records if r.scene}
        told = {name: f"new.`{name}`" for name in _TOLD}
        self._rows.merge(
            _to_arrow(entries.values()).select(["uri", "embedding", *_TOLD]),
            lambda merger: merger.when_matched_update(
                told | {"caption": "coalesce(old.correction, new.model_caption)"},
                predicate="old.embedding = new.embedding",
            ),
        )

    def delete(self, doomed: Iterable[str]) -> int:
        doomed = set(doomed)
        self._set_corrections_aside(doomed)
        return self._rows.delete(doomed)

    def correct(self, uri: str, text: str | None) -> Record:
        """Puts a person's words in place of the caption. None or blank brings the model's back."""
        text = (text or "").strip() or None
        if text and len(text) > LONGEST_CORRECTION:
            raise TableError(f"a caption may have at most {LONGEST_CORRECTION} characters")
        rows = self.read(["error", "sha256"], f"uri = {quote(uri)}").to_pylist()
        if not rows:
            raise TableError(f"the table does not list {uri}")
        if rows[0]["error"]:
            raise TableError(f"{uri} has no caption to correct: {rows[0]['error']}")
        if self._set_aside.version >= 0 and rows[0]["sha256"]:
            self._set_aside.delete([rows[0]["sha256"]])
        caption = "CASE WHEN old.error IS NULL THEN coalesce(new.correction, old.model_caption) END"
        self._rows.merge(
            pa.table({"uri": [uri], "correction": pa.array([text], pa.string())}),
            lambda m: m.when_matched_update({"correction": "new.correction", "caption": caption}),
        )
        if not (record := self.get(uri)):
            raise TableError(f"the table does not list {uri}")
        return record

    def corrections(self) -> dict[str, str]:
        """By the hash of the content, including content that the table no longer lists."""
        rows = [*self._set_aside.read().to_pylist(), *self._corrected()]
        return {row["sha256"]: row["correction"] for row in rows}

    def tidy(self) -> None:
        """Compacts, and removes dead files. Call it after a run of writes."""
        for table in (self._rows, self._set_aside):
            table.compact()
            table.remove_dead_files()

    def _corrected(self, where: str = "true") -> list[dict[str, Any]]:
        where = f"correction IS NOT NULL AND {where}"
        return self.read(["uri", *_SET_ASIDE.names], where).to_pylist()

    def _set_corrections_aside(self, leaving: set[str] | dict[str, Entry]) -> None:
        if leaving:
            rows = self._corrected(f"uri >= {quote(min(leaving))} AND uri <= {quote(max(leaving))}")
            kept = {row["sha256"]: row for row in rows if row["uri"] in leaving and row["sha256"]}
            self._set_aside.upsert(pa.Table.from_pylist(list(kept.values()), _SET_ASIDE))


def _to_arrow(entries: Iterable[Entry]) -> pa.Table:
    return pa.Table.from_pylist([to_row(entry) for entry in entries], SCHEMA)
