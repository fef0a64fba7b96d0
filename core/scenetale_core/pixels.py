"""The shapes in which pictures and videos reach the encoder."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from scenetale_core.records import Record

SIDE, MOTION_SIDE, MOST_KEYFRAMES = 320, 32, 4

Pixels = NDArray[np.uint8]
"""[SIDE, SIDE, 3] upright sRGB, squashed and not cropped, so boxes from 0 to 1 fit the original."""


def to_pixels(image: Image.Image, side: int = SIDE) -> Pixels:
    return np.asarray(image.resize((side, side), Image.Resampling.BICUBIC, reducing_gap=3))


@dataclass(frozen=True)
class Shot:
    """A stretch of video, in seconds, as the encoder takes it."""

    start: float
    end: float
    keyframes: list[Pixels]
    """From one to MOST_KEYFRAMES, in order."""
    motion: list[NDArray[np.uint8]]
    """For each keyframe, `to_motion` of it and of a frame about a third of a second away."""


def to_motion(keyframe: Image.Image, neighbour: Image.Image) -> NDArray[np.uint8]:
    """-> grey [2, MOTION_SIDE, MOTION_SIDE]"""
    return np.stack([to_pixels(frame.convert("L"), MOTION_SIDE) for frame in (keyframe, neighbour)])


@dataclass(frozen=True)
class Decoded:
    """A file that has been read: a photo has pixels, a video shots, and a bad file an error."""

    record: Record
    pixels: Pixels | None = None
    shots: Iterable[Shot] | None = None
    """May be lazy, and raise ScenetaleError part of the way through."""
