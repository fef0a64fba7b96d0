"""A file's way from pixels to words. Every interface calls these two steps."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from scenetale_core.errors import ScenetaleError
from scenetale_core.options import Telling
from scenetale_core.pixels import Decoded, Shot
from scenetale_core.records import Record, Segment
from scenetale_core.scene import Scene

if TYPE_CHECKING:
    from scenetale_models.decoder.decoder import Decoder
    from scenetale_models.encoder.encoder import Encoder

SHOTS_AT_ONCE = 4
"""Most shots have one keyframe, which keeps only one core busy."""


def perceive(encoder: "Encoder", files: Sequence[Decoded]) -> list[Record]:
    """Each file's record, with its scene or its error."""
    scenes = iter(encoder.perceive([file.pixels for file in files if file.pixels is not None]))
    videos = _perceive_videos(encoder, [file for file in files if file.shots is not None])

    def record_of(file: Decoded) -> Record:
        if file.pixels is not None:
            return _with_scene(file.record, next(scenes))
        return file.record if file.shots is None else next(videos)

    return list(map(record_of, files))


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


def _perceive_videos(encoder: "Encoder", videos: Sequence[Decoded]) -> Iterator[Record]:
    errors: dict[int, str] = {}

    def shots() -> Iterator[tuple[int, Shot]]:
        for place, video in enumerate(videos):
            try:
                yield from ((place, shot) for shot in video.shots or ())
            except ScenetaleError as error:
                errors[place] = str(error)

    def look(placed: tuple[int, Shot]) -> tuple[int, Segment, Scene]:
        place, shot = placed
        [scene] = encoder.perceive_shots([shot])
        return place, Segment(start=shot.start, end=shot.end, scene=scene), scene

    seen: defaultdict[int, list[tuple[Segment, Scene]]] = defaultdict(list)
    with ThreadPoolExecutor(SHOTS_AT_ONCE) as pool:
        for place, segment, scene in pool.map(look, shots(), buffersize=SHOTS_AT_ONCE):
            seen[place].append((segment, scene))
    for place, video in enumerate(videos):
        if place in errors:
            yield video.record.model_copy(update={"error": errors[place]})
            continue
        segments, scenes = zip(*seen[place])
        whole = encoder.join(scenes, [segment.end - segment.start for segment in segments])
        yield _with_scene(video.record.model_copy(update={"segments": list(segments)}), whole)


def _with_scene(record: Record, scene: Scene) -> Record:
    shown = {name: getattr(scene, name) for name in ("keywords", "objects", "relations")}
    return record.model_copy(update={**shown, "scene": scene})
