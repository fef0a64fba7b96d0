"""A file's way from pixels to words. Every interface calls these two steps."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from scenetale_core.errors import ScenetaleError
from scenetale_core.options import Telling
from scenetale_core.pixels import Decoded
from scenetale_core.records import Record, Segment
from scenetale_core.scene import Scene

if TYPE_CHECKING:
    from scenetale_models.decoder.decoder import Decoder
    from scenetale_models.encoder.encoder import Encoder


def perceive(encoder: "Encoder", files: Sequence[Decoded]) -> list[Record]:
    """Each file's record, with its scene or its error."""
    scenes = iter(encoder.perceive([file.pixels for file in files if file.pixels is not None]))
    return [
        _with_scene(file.record, next(scenes))
        if file.pixels is not None
        else _perceive_video(encoder, file)
        for file in files
    ]


def tell(decoder: "Decoder", records: Sequence[Record], telling: Telling) -> list[Record]:
    """The records with their captions, and their segments', written from their scenes."""
    records = [
        r.model_copy(update={"segments": [s.model_copy() for s in r.segments]}) for r in records
    ]
    parts: list[Record | Segment] = [*records, *(s for r in records for s in r.segments)]
    seen = [(part, part.scene) for part in parts if part.scene]
    for (part, _), told in zip(seen, decoder.tell([scene for _, scene in seen], telling)):
        part.caption = told.caption
        if isinstance(part, Record):
            part.confidence, part.nouns = told.confidence, told.nouns
            part.written_by = f"scenetale {decoder.version}"
    return records


def _perceive_video(encoder: "Encoder", file: Decoded) -> Record:
    if file.shots is None:
        return file.record
    segments, scenes = [], []
    try:
        for shot in file.shots:
            scenes += encoder.perceive_shots([shot])
            segments.append(Segment(start=shot.start, end=shot.end, scene=scenes[-1]))
    except ScenetaleError as error:
        return file.record.model_copy(update={"error": str(error)})
    whole = encoder.join(scenes, [segment.end - segment.start for segment in segments])
    return _with_scene(file.record.model_copy(update={"segments": segments}), whole)


def _with_scene(record: Record, scene: Scene) -> Record:
    shown = {name: getattr(scene, name) for name in ("keywords", "objects", "relations")}
    return record.model_copy(update={**shown, "scene": scene})
