"""A video's timed captions as WebVTT."""

import hashlib
import html
from collections.abc import Iterator

from scenetale_core import uris
from scenetale_core.errors import ScenetaleError
from scenetale_core.exports.files import Change, Snapshot
from scenetale_core.exports.neighbours import Neighbours, stem
from scenetale_core.exports.part import Part
from scenetale_core.records import Record
from scenetale_core.sources import stat_file
from scenetale_core.table import PERSON

VIDEOS = "error IS NULL AND cardinality(segments) > 0"


def write_subtitles(part: Part) -> Iterator[Change]:
    """clip.vtt, which players look for, or clip.mp4.vtt if there is a clip.mov too."""
    # Whole paths, from the whole table: a name does not depend on what is selected or mounted.
    videos = Neighbours({}, part.table.read(["uri"], VIDEOS)["uri"].to_pylist())
    for video in part.records(VIDEOS):
        name = uris.name(video.uri)
        try:
            if not part.to and not stat_file(video.uri):
                raise ScenetaleError("the video is missing; is its folder mounted?")
            base = name if videos.shares_stem(video.uri) else stem(name)
            file = Snapshot.take(uris.join(part.folder_for(video.uri), f"{base}.vtt"))
            if file.content is None or _is_as_we_left_it(file.content):
                yield file.replace(to_webvtt(video), part.options.dry_run)
            else:
                yield Change(file.uri, "kept", "a person wrote or edited these subtitles")
        except ScenetaleError as error:
            yield Change(video.uri, "failed", str(error))


def to_webvtt(video: Record) -> bytes:
    cues = [(s.start, s.end, s.caption) for s in video.segments]
    blocks = []
    if video.written_by == PERSON and video.caption:
        # A correction is of the whole video, so it can stand for a cue only if there is one.
        if len(cues) == 1:
            cues = [(*cues[0][:2], video.caption)]
        else:
            blocks.append(f"NOTE {_as_text(video.caption)}")
    blocks += [f"{_clock(start)} --> {_clock(end)}\n{_as_text(text)}" for start, end, text in cues]
    return _signed("".join(f"{block}\n\n" for block in blocks).encode())


def _signed(body: bytes) -> bytes:
    return f"WEBVTT\n\nNOTE scenetale {hashlib.sha256(body).hexdigest()[:16]}\n\n".encode() + body


def _is_as_we_left_it(content: bytes) -> bool:
    return content == _signed(content.split(b"\n\n", 2)[-1])


def _as_text(caption: str) -> str:
    return html.escape(" ".join(caption.replace("\0", " ").split()), quote=False)


def _clock(seconds: float) -> str:
    whole, thousandths = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}.{thousandths:03}"
