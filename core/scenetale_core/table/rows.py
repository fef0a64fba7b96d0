"""The table's Arrow schema, and a record's way into and out of it. See docs/table.md."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pydantic_core import from_json

from scenetale_core import uris
from scenetale_core.options import Telling
from scenetale_core.records import Record
from scenetale_core.scene import Scene
from scenetale_core.table.delta import FORMAT

PERSON = "person"
"""The `written_by` of a corrected caption."""

_TEXT, _WHOLE, _REAL = pa.string(), pa.int32(), pa.float64()
_SCENE = {"embedding": pa.binary(), "scene": _TEXT}


def _list(item: pa.DataType | dict[str, pa.DataType]) -> pa.DataType:
    return pa.list_(pa.field("element", pa.struct(item) if isinstance(item, dict) else item))


SCHEMA = pa.schema(
    {
        "uri": _TEXT,
        "caption": _TEXT,
        "album": _TEXT,
        "keywords": _list(_TEXT),
        "error": _TEXT,
        "kind": _TEXT,
        "width": _WHOLE,
        "height": _WHOLE,
        "taken_at": _TEXT,
        "latitude": _REAL,
        "longitude": _REAL,
        "objects": _list(
            {"label": _TEXT, "box": _list(_REAL), "score": _REAL, "attributes": _list(_TEXT)}
        ),
        "relations": _list(
            {"subject": _WHOLE, "predicate": _TEXT, "object": _WHOLE, "score": _REAL}
        ),
        "segments": _list({"start": _REAL, "end": _REAL, "caption": _TEXT, **_SCENE}),
        "correction": _TEXT,
        "model_caption": _TEXT,
        "confidence": _REAL,
        "nouns": _list({"word": _TEXT, "start": _WHOLE, "end": _WHOLE, "object": _WHOLE}),
        "written_by": _TEXT,
        **_SCENE,
        "size": pa.int64(),
        "stamp": _TEXT,
        "sha256": _TEXT,
        "retry": pa.bool_(),
        "format": _WHOLE,
        "encoder": _TEXT,
        "decoder": _TEXT,
        "telling": _TEXT,
    }
)


@dataclass
class Entry:
    """A row: the models' record of a file, and what tells whether it is up to date."""

    record: Record
    size: int = 0
    stamp: str = ""
    sha256: str | None = None
    retry: bool = False
    """The error may pass, so the next run tries again."""
    decoder: str | None = None
    telling: Telling | None = None
    correction: str | None = None
    """Taken up only if the content is new at this uri."""
    is_another_file: bool = False
    """The content came from another name, so it is no edit of what this uri held before."""

    def as_shown(self) -> Record:
        if self.correction is None or self.record.error:
            return self.record
        person = {"caption": self.correction, "written_by": PERSON, "confidence": None}
        return self.record.model_copy(update={**person, "nouns": []})


def to_row(entry: Entry) -> dict[str, Any]:
    record, scene = entry.record, entry.record.scene
    row = record.model_dump(mode="json")
    for stored, segment in zip(row["segments"], record.segments):
        stored |= _store_scene(segment.scene)
    return row | {
        **_store_scene(scene),
        **{name: getattr(entry, name) for name in _ENTRY_COLUMNS},
        "caption": entry.as_shown().caption,
        "model_caption": record.caption,
        "album": uris.parent(record.uri),
        "kind": scene and scene.kind,
        "format": FORMAT,
        "encoder": scene and scene.encoder,
        "telling": entry.telling and entry.telling.model_dump_json(),
    }


def from_row(row: dict[str, Any]) -> Entry:
    segments = [{**segment, "scene": _load_scene(segment)} for segment in row["segments"]]
    parts = {"caption": row["model_caption"], "scene": _load_scene(row), "segments": segments}
    return Entry(
        Record.model_validate(row | parts),
        telling=Telling(**from_json(row["telling"])) if row["telling"] else None,
        **{name: row[name] for name in _ENTRY_COLUMNS},
    )


_ENTRY_COLUMNS = ("size", "stamp", "sha256", "retry", "decoder", "correction")


def _store_scene(scene: Scene | None) -> dict[str, Any]:
    if scene is None:
        return dict.fromkeys(_SCENE)
    return {"embedding": scene.embedding, "scene": scene.model_dump_json(exclude={"embedding"})}


def _load_scene(part: dict[str, Any]) -> Scene | None:
    if not part.get("scene"):
        return None
    return Scene.model_validate({**from_json(part["scene"]), "embedding": part["embedding"]})
