"""Reads a video as shots. FFmpeg runs in another process, where it may hang or crash."""

import io
import re
import shutil
import tempfile
import time
import weakref
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import IO, TYPE_CHECKING

from scenetale_core.errors import ScenetaleError
from scenetale_core.isolation import isolated
from scenetale_core.pixels import SIDE, Decoded, Shot
from scenetale_core.records import Record
from scenetale_core.shots import SAMPLE_SECONDS, Cutter, Sample, to_shot

if TYPE_CHECKING:
    from scenetale_core.frames import Frames

LONGEST_CLIP = 60.0


class Shots:
    """Decodes while it is iterated, a shot ahead of its reader, and holds nothing until then."""

    def __init__(self, source: Path | bytes | IO[bytes]) -> None:
        if isinstance(source, io.BufferedReader) and _names_itself(source):
            source = Path(source.name)
        if not isinstance(source, Path | bytes):
            with tempfile.NamedTemporaryFile(prefix="scenetale-", delete=False) as copy:
                weakref.finalize(self, Path(copy.name).unlink, missing_ok=True)
                shutil.copyfileobj(source, copy, 1 << 22)
            source = Path(copy.name)
        self.source = source.absolute() if isinstance(source, Path) else source

    def __iter__(self) -> Iterator[Shot]:
        return (shot for shot in isolated(_cut, self.source) if shot)


def decode_video(uri: str, source: Path | bytes | IO[bytes]) -> Decoded:
    """A bad file gives a record with an error. A remote stream is copied to a temporary file."""
    shots = Shots(source)
    try:
        [record] = isolated(_describe, uri, shots.source)
    except ScenetaleError as error:
        return Decoded(Record(uri=uri, error=str(error)))
    return Decoded(record, shots=shots)


def decode_clip(source: Path | bytes) -> Shot:
    """A short video as one shot, whatever cuts it has. Raises ScenetaleError."""
    [shot] = isolated(_whole, source)
    return shot


def _names_itself(file: io.BufferedReader) -> bool:
    name = getattr(file, "name", None)
    return isinstance(name, str) and Path(name).is_file()


def _describe(uri: str, source: Path | bytes) -> Iterator[Record]:
    from scenetale_core.frames import Frames, open_video

    with open_video(source) as container:
        frames = Frames(container)
        frames.stream.codec_context.thread_type = "SLICE"  # frame threads would read ahead
        _, first = next(iter(frames))
        record = Record(uri=uri)
        record.width, record.height = frames.upright_size(first)
        tags = {name.lower(): value for name, value in container.metadata.items()}
    record.taken_at = _taken_at(tags)
    place = tags.get("com.apple.quicktime.location.iso6709") or tags.get("location", "")
    if degrees := re.match(r"([+-]\d{1,2}(?:\.\d+)?)([+-]\d{1,3}(?:\.\d+)?)", place):
        latitude, longitude = map(float, degrees.groups())
        if (latitude or longitude) and abs(latitude) <= 90 and abs(longitude) <= 180:
            record.latitude, record.longitude = latitude, longitude
    yield record


def _taken_at(tags: dict[str, str]) -> datetime | None:
    for name in ("com.apple.quicktime.creationdate", "creation_time", "date"):
        with suppress(KeyError, ValueError):
            taken = datetime.fromisoformat(tags[name])
            if taken.year > 1970:  # an unset clock gives 1904 or 1970
                return taken
    return None


def _cut(source: Path | bytes) -> Iterator[Shot | None]:
    """None is a sign of life, for a video whose shots are slow to decode."""
    from scenetale_core.frames import Frames, open_video

    with open_video(source) as container:
        frames, cutter, heard = Frames(container), Cutter(), time.monotonic()
        for sample, since in _sample(frames):
            yield from cutter.add(sample, since)
            if time.monotonic() - heard > 1:
                yield None
                heard = time.monotonic()
        yield from cutter.finish(frames.end)


def _whole(source: Path | bytes) -> Iterator[Shot]:
    from scenetale_core.frames import Frames, open_video

    with open_video(source) as container:
        frames, samples = Frames(container), []
        for sample, _ in _sample(frames):
            if sample.seconds > LONGEST_CLIP:
                raise ScenetaleError(f"the clip is longer than {LONGEST_CLIP:g} s")
            samples.append(sample)
        yield to_shot(samples, 0, frames.end)


def _sample(frames: "Frames") -> Iterator[tuple[Sample, float]]:
    """Each sample, and the likeliest time of a cut before it: encoders put an I-frame there."""
    due, intra = 0.0, None
    for seconds, frame in frames:
        if frame.key_frame:
            intra = seconds
        if seconds >= due:
            sample = Sample(seconds, frames.to_pixels(frame, SIDE, SIDE))
            yield sample, seconds if intra is None else intra
            due, intra = seconds + 0.9 * SAMPLE_SECONDS, None
