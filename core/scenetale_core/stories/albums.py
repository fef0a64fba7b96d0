"""A table's albums, read as lightly as each step of a story allows."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

import pyarrow as pa

from scenetale_core.records import Record
from scenetale_core.scene import Scene
from scenetale_core.stories.options import StoryOptions
from scenetale_core.stories.outlines import Order, Outline, outline_album
from scenetale_core.table import Table, one_of

HAS_SCENE = "encoder IS NOT NULL AND error IS NULL"
PAGE_ROWS = 2000
_PLACE = ("uri", "taken_at", "latitude", "longitude")
_LOOKS = ("encoder", "kind", "embedding")


def outline_table(table: Table, options: StoryOptions, order: Order = "time") -> Iterator[Outline]:
    """Every album's outlines, ready to tell."""
    for albums in pages(album_sizes(table), PAGE_ROWS):
        yield from with_scenes(table, outline_glances(read_glances(table, albums), options, order))


def album_sizes(table: Table, where: str = HAS_SCENE) -> Counter[str]:
    return Counter(table.read(["album"], where)["album"].to_pylist())


def pages(sizes: Mapping[str, int], most_rows: int) -> Iterator[list[str]]:
    """Whole albums, in order, about `most_rows` photos at a time."""
    page, rows = [], 0
    for album in sorted(sizes):
        page.append(album)
        rows += sizes[album]
        if rows >= most_rows:
            yield page
            page, rows = [], 0
    if page:
        yield page


def read_glances(table: Table, albums: Sequence[str], where: str = HAS_SCENE) -> pa.Table:
    """Enough to order photos and pick among them: a quarter of their rows."""
    return table.read(["album", *_PLACE, *_LOOKS], f"{where} AND {one_of('album', albums)}")


def outline_glances(
    glances: pa.Table, options: StoryOptions, order: Order = "time"
) -> list[Outline]:
    """Their scenes hold only embeddings until `with_scenes`."""
    outlines = []
    for album, rows in groupby(glances.sort_by("album").to_pylist(), lambda row: row["album"]):
        records = [
            Record(**{n: row[n] for n in _PLACE}, scene=Scene(**{n: row[n] for n in _LOOKS}))
            for row in rows
        ]
        outlines += outline_album(album, records, options, order)
    return outlines


def with_scenes(table: Table, outlines: Sequence[Outline]) -> list[Outline]:
    """With whole records. Photos that have left the table go, and any outline that that empties."""
    wanted = one_of("uri", (record.uri for outline in outlines for record in outline.records))
    whole = {record.uri: record for record in table.records(f"{HAS_SCENE} AND {wanted}")}
    filled = [
        replace(outline, records=[whole[r.uri] for r in outline.records if r.uri in whole])
        for outline in outlines
    ]
    return [outline for outline in filled if outline.records]


def album_fingerprints(table: Table, options: StoryOptions, where: str) -> dict[str, str]:
    """Each changes when a photo of the album comes, goes, changes or is seen by another encoder."""
    columns = ["album", "uri", "sha256", "encoder"]
    sums: Counter[str] = Counter()
    for batch in table.batches(columns, where):
        for row in zip(*(batch[name].to_pylist() for name in columns)):
            # A sum, since rows come in no order.
            sums[row[0]] += int.from_bytes(hashlib.sha256(ascii(row).encode()).digest())
    chosen = options.model_dump_json(exclude_defaults=True)
    return {
        album: hashlib.sha256(f"{total} {chosen}".encode()).hexdigest()
        for album, total in sums.items()
    }
