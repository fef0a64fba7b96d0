"""A video's frames through PyAV: upright, in sRGB, on a clock that starts at 0 and only goes on."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from scenetale_core.errors import ScenetaleError
from scenetale_core.pixels import Pixels

# Playlist formats are left out: they would make FFmpeg open other files and addresses.
CONTAINERS = "mov,matroska,avi,mpegts,mpeg,asf,flv,ogg,dv,mxf,rm,h264,hevc,m4v,mpegvideo"
MOST_PIXELS = 8192 * 8192
LONGEST_STILL, LONGEST_BROADCAST_GAP = 3600.0, 10.0
PQ, HLG = 16, 18
BT2020_TO_SRGB = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], "f"
)


@contextmanager
def open_video(source: Path | bytes) -> Iterator[InputContainer]:
    try:
        with av.open(
            source if isinstance(source, Path) else io.BytesIO(source),
            "r",
            container_options={"format_whitelist": CONTAINERS, "protocol_whitelist": "file"},
            options={"max_pixels": str(MOST_PIXELS)},
        ) as container:
            yield container
    except OSError as error:
        raise ScenetaleError(f"the video cannot be read: {error.strerror}") from None
    except av.FFmpegError as error:
        raise ScenetaleError(f"the video is damaged or incomplete: {error.strerror}") from None


class Frames:
    """Yields (seconds, frame). Frames that no other depends on are left out of a fast video."""

    def __init__(self, container: InputContainer) -> None:
        self.container, self.stream = container, _picture_stream(container)
        self.end = 0.0
        """When the last frame so far leaves the screen."""
        self._rate = float(self.stream.average_rate or self.stream.guessed_rate or 25)
        self._jumps = bool(container.format.flags & av.format.Flags.ts_discont.value)
        self._reformatter = VideoReformatter()
        self._video_reach = self._file_reach = -math.inf
        codec = self.stream.codec_context
        codec.thread_type = "AUTO"
        if self._rate >= 20:
            codec.skip_frame = "NONREF"

    def __iter__(self) -> Iterator[tuple[float, av.VideoFrame]]:
        longest_gap = LONGEST_BROADCAST_GAP if self._jumps else LONGEST_STILL
        seconds, previous = 0.0, None
        for frame in self._decode():
            stamp = (previous or 0) + 1 / self._rate if frame.time is None else frame.time
            if previous is not None:
                gap = stamp - previous
                if -1 < gap <= 0:
                    continue
                seconds += gap if 0 < gap <= longest_gap else 1 / self._rate
            previous, self.end = stamp, seconds + 1 / self._rate
            yield seconds, frame
        if previous is None and not self.stream.codec_context.width:  # FFmpeg refused its size
            limit = MOST_PIXELS // 10**6
            raise ScenetaleError(f"the video is damaged, or over the limit of {limit} megapixels")
        if previous is None:
            raise ScenetaleError("the video is damaged: none of its frames can be decoded")
        if 0 < self._video_reach - previous <= longest_gap:
            self.end = seconds + self._video_reach - previous
        self._check_whole()

    def upright_size(self, frame: av.VideoFrame) -> tuple[int, int]:
        width = max(1, round(frame.width * (self.stream.sample_aspect_ratio or 1)))
        return (frame.height, width) if _quarter_turns(frame) % 2 else (width, frame.height)

    def to_pixels(self, frame: av.VideoFrame, width: int, height: int) -> Pixels:
        turns = _quarter_turns(frame)
        if turns % 2:
            width, height = height, width
        small = self._reformatter.reformat(
            frame, width, height, "rgb24", interpolation="BICUBIC", threads=1
        )
        pixels = np.ascontiguousarray(np.rot90(small.to_ndarray(), turns), np.uint8)
        return _tone_map(pixels, frame.color_trc) if frame.color_trc in (PQ, HLG) else pixels

    def _decode(self) -> Iterator[av.VideoFrame]:
        packets = damaged = 0
        for packet in self.container.demux():
            stamp = packet.dts if packet.pts is None else packet.pts
            reach = -math.inf
            if stamp is not None and packet.time_base and not packet.is_discard:
                reach = float((stamp + (packet.duration or 0)) * packet.time_base)
            self._file_reach = max(self._file_reach, reach)
            if packet.stream is None or packet.stream.index != self.stream.index:
                continue
            self._video_reach = max(self._video_reach, reach)
            packets += 1
            try:
                yield from self.stream.decode(packet)
            except av.FFmpegError:
                damaged += 1  # players pass over a bad frame too
        if damaged > packets / 2:
            raise ScenetaleError("the video is damaged: most of its frames cannot be decoded")

    def _check_whole(self) -> None:
        stated = (self.container.duration or 0) / av.time_base
        if not self._jumps and 0 <= self._file_reach < 0.9 * stated - 1:
            raise ScenetaleError(
                f"the video is truncated: it ends at {self._file_reach:.0f} s of {stated:.0f} s"
            )


def _picture_stream(container: InputContainer) -> VideoStream:
    cover = av.stream.Disposition.attached_pic
    streams = [s for s in container.streams.video if not s.disposition & cover]
    if not streams:
        sound = ", only audio" if container.streams.audio else ""
        raise ScenetaleError(f"the file has no video{sound}")
    streams = [s for s in streams if s.codec_context]
    if not streams:
        raise ScenetaleError("the video is in a codec that FFmpeg cannot decode")
    return max(streams, key=lambda s: s.codec_context.width * s.codec_context.height)


def _quarter_turns(frame: av.VideoFrame) -> int:
    return round(frame.rotation / 90) % 4


def _tone_map(pixels: Pixels, transfer: int) -> Pixels:
    """HDR to sRGB, by the curves of ITU-R BT.2100, with diffuse white at 1 before the roll-off."""
    signal = np.linspace(0, 1, 256, dtype="f")
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        nits = 1e4 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** 6.27739
    else:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1e3 * np.where(signal <= 0.5, signal**2 / 3, upper) ** 1.2
    light = np.maximum((nits / 203)[pixels] @ BT2020_TO_SRGB.T, 0)
    return (255 * np.tanh(light) ** (1 / 2.2)).round().astype(np.uint8)
