"""Cuts a file or a camera's stream into small MP4 files that each play alone."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
from av.container import InputContainer

from scenetale_core.errors import ScenetaleError
from scenetale_core.frames import Frames, open_video

LONGEST_SIDE, FRAMES_A_SECOND = 640, 6
# With its headers, a chunk must stay under a broker's default limit of 1 MiB.
MOST_BYTES = 700_000
NETWORK_SECONDS = 10.0
MILLISECOND = Fraction(1, 1000)


@dataclass(frozen=True)
class Chunk:
    start: float
    end: float
    video: bytes


@dataclass(frozen=True)
class Opened:
    endless: bool
    """A camera or a broadcast: when it stops, it has dropped."""


def cut_chunks(source: str, device: str | None, seconds: float) -> Iterator[Opened | Chunk]:
    """`Opened` at the first frame, then the chunks. Errors never quote `source`."""
    if device or "://" in source:
        opening, recorded = _open_stream(source, device), False
    else:
        opening, recorded = open_video(Path(source)), True
    with opening as container:
        frames, writer = Frames(container), None
        try:
            for moment, frame in frames:
                moment = round(moment, 3)
                if writer is None:
                    yield Opened(endless=not recorded and not container.duration)
                elif moment >= round(writer.start + seconds, 3):
                    yield writer.finish(writer.start + seconds)
                    writer = None
                if writer is None:
                    start = round((moment + 1e-6) // seconds * seconds, 3)
                    writer = _Writer(start, seconds, frames.upright_size(frame))
                if moment >= writer.due:
                    writer.add(moment, frames, frame)
        except (av.FFmpegError, ScenetaleError):
            if writer:  # what came before the fault is not lost
                yield writer.finish(frames.end)
            raise
        if writer:
            yield writer.finish(frames.end)


@contextmanager
def _open_stream(source: str, device: str | None) -> Iterator[InputContainer]:
    try:
        options = {"rtsp_transport": "tcp"}
        container = av.open(source, "r", device, options=options, timeout=NETWORK_SECONDS)
        if container.format.name == "mpjpeg":  # its frames carry no time
            container.close()
            options = {"use_wallclock_as_timestamps": "1"}
            container = av.open(source, "r", "mpjpeg", options=options, timeout=NETWORK_SECONDS)
        with container:
            yield container
    except av.ExitError:
        raise ScenetaleError(f"the source sent nothing for {NETWORK_SECONDS:g} s") from None
    except av.FFmpegError as error:  # its text has the URL, password and all
        raise ScenetaleError(f"the source cannot be read: {error.strerror}") from None


class _Writer:
    def __init__(self, start: float, seconds: float, size: tuple[int, int]) -> None:
        self.start = self.due = start
        self._file = io.BytesIO()
        self._output = av.open(self._file, "w", "mp4")
        rate = str(int(8 * MOST_BYTES / (seconds + 1)))
        quality = {"preset": "veryfast", "crf": "26", "maxrate": rate, "bufsize": rate}
        self._stream = self._output.add_stream("libx264", FRAMES_A_SECOND, quality)
        codec = self._stream.codec_context
        scale = min(1, LONGEST_SIDE / max(size))
        codec.width, codec.height = (max(2, int(s * scale) // 2 * 2) for s in size)
        codec.time_base = MILLISECOND

    def add(self, moment: float, frames: Frames, frame: av.VideoFrame) -> None:
        codec = self._stream.codec_context
        pixels = frames.to_pixels(frame, codec.width, codec.height)
        small = av.VideoFrame.from_ndarray(pixels)
        small.pts, small.time_base = round(1000 * (moment - self.start)), MILLISECOND
        self._output.mux(self._stream.encode(small))
        self.due = moment + 0.95 / FRAMES_A_SECOND

    def finish(self, end: float) -> Chunk:
        self._output.mux(self._stream.encode())
        self._output.close()
        return Chunk(self.start, round(end, 3), self._file.getvalue())
