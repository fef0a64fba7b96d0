"""The formats that list a library in one file."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic_core import to_json

from scenetale_core import uris
from scenetale_core.exports.neighbours import stem
from scenetale_core.exports.part import Part
from scenetale_core.records import Record
from scenetale_core.table import SCHEMA

CSV_COLUMNS = (
    *("uri", "caption", "keywords", "album", "taken_at", "width", "height", "latitude"),
    *("longitude", "relations", "story_title", "story_text", "confidence", "written_by", "error"),
)
# Spreadsheets run a cell that starts so, some after trimming it or folding full-width signs.
FORMULA = re.compile(r"[\t\r\n]|[\s\0-\x1f]*[=+\-@\uff1d\uff0b\uff0d\uff20]")
COCO_NAME = re.compile(r"(?:COCO_[a-z]+\d{4}_)?(\d{1,15})", re.ASCII)
PHOTOS = "error IS NULL AND cardinality(segments) = 0"


def write_jsonl(part: Part, stream: IO[bytes]) -> None:
    _write_lines(_rows(part), stream)


def write_stories(part: Part, stream: IO[bytes]) -> None:
    _write_lines((story.model_dump(mode="json") for story in part.stories), stream)


def write_csv(part: Part, stream: IO[bytes]) -> None:
    # Excel reads a file as UTF-8 only if it starts with a byte order mark.
    text = io.TextIOWrapper(stream, "utf-8-sig" if part.to else "utf-8", newline="")
    try:
        sheet = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        sheet.writerow(CSV_COLUMNS)
        for row in _rows(part):
            labels = [thing["label"] for thing in row["objects"]]
            row["relations"] = ", ".join(
                f"{labels[r['subject']]} {r['predicate']} {labels[r['object']]}"
                for r in row["relations"]
            )
            row["keywords"] = ", ".join(row["keywords"])
            sheet.writerow(_as_cell(row[name]) for name in CSV_COLUMNS)
    finally:
        text.detach()


def write_parquet(part: Part, stream: IO[bytes]) -> None:
    segment = pa.struct({"start": pa.float64(), "end": pa.float64(), "caption": pa.string()})
    types = {name: SCHEMA.field(name).type for name in Record.model_fields if name != "scene"}
    added = dict.fromkeys(("album", "story_title", "story_text"), pa.string())
    schema = pa.schema(types | {"segments": pa.list_(segment)} | added)
    rows = _rows(part)
    with pq.ParquetWriter(stream, schema, compression="zstd") as writer:
        while group := list(itertools.islice(rows, 5000)):
            writer.write_table(pa.Table.from_pylist(group, schema))


def write_coco(part: Part, stream: IO[bytes]) -> None:
    """COCO's own file names give its numeric ids. Any other photo's id is its path."""
    photos = _photos(part)
    numbers = [COCO_NAME.fullmatch(stem(uris.name(photo["uri"]))) for photo in photos]
    uses = Counter(int(number[1]) for number in numbers if number)
    results = [
        {
            "image_id": int(n[1]) if n and uses[int(n[1])] == 1 else part.path(photo["uri"]),
            "caption": photo["caption"],
        }
        for photo, n in zip(photos, numbers)
    ]
    stream.write(to_json(results) + b"\n")


def write_metadata(part: Part, stream: IO[bytes]) -> None:
    """Loaders take `file_name` from the folder that holds this file, so it wins over the root."""
    photos = _photos(part)
    folder = part.to and not part.options.root and uris.parent(part.to)
    paths = [folder and uris.relative(photo["uri"], folder) for photo in photos]
    if not all(paths):
        paths = [part.path(photo["uri"]) for photo in photos]
    _write_lines(({"file_name": p, "text": r["caption"]} for p, r in zip(paths, photos)), stream)


WRITERS = {
    "jsonl": write_jsonl,
    "stories": write_stories,
    "csv": write_csv,
    "parquet": write_parquet,
    "coco": write_coco,
    "metadata": write_metadata,
}


def _rows(part: Part) -> Iterator[dict[str, Any]]:
    told = {s.uri: (story.title, s.text) for story in part.stories for s in story.sentences}
    for record in part.records():
        title, text = told.get(record.uri, (None, None))
        added = {"album": uris.parent(record.uri), "story_title": title, "story_text": text}
        yield record.model_dump(mode="json") | added


def _photos(part: Part) -> list[dict[str, str]]:
    return part.columns(["uri", "caption"], PHOTOS).sort_by("uri").to_pylist()


def _write_lines(rows: Iterable[dict[str, Any]], stream: IO[bytes]) -> None:
    stream.writelines(to_json(row) + b"\n" for row in rows)


def _as_cell(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value
