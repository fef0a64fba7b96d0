"""Cuts a run of small frames into shots, and chooses the keyframes of each."""

from collections import deque
from collections.abc import Sequence
from statistics import median

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from scenetale_core.pixels import MOST_KEYFRAMES, Pixels, Shot, to_motion

SAMPLE_SECONDS = 1 / 3
SHORTEST_SHOT, LONGEST_SHOT, SHORTEST_TAIL = 1.9, 20.0, 0.9
SECONDS_A_KEYFRAME = 5.0
# A cut changes the thumbnail by this many levels of 255, and by far more than motion just did.
CUT_LEVELS, CUT_RATIO = 20.0, 2.5
BLANK_LEVELS, MOVED_LEVELS = 12, 20


def thumbnail(pixels: Pixels, side: int = 16) -> NDArray[np.float32]:
    return np.asarray(Image.fromarray(pixels).reduce(len(pixels) // side), np.float32)


class Sample:
    def __init__(self, seconds: float, pixels: Pixels) -> None:
        self.seconds, self.pixels, self.thumbnail = seconds, pixels, thumbnail(pixels)

    @property
    def blank(self) -> bool:
        return bool(np.ptp(self.thumbnail, axis=(0, 1)).max() < BLANK_LEVELS)


def to_shot(samples: Sequence[Sample], start: float, end: float) -> Shot:
    """One keyframe for each equal part, avoiding the black of a fade."""
    count = min(MOST_KEYFRAMES, max(1, round((end - start) / SECONDS_A_KEYFRAME)))
    usable = [i for i, sample in enumerate(samples) if not sample.blank] or range(len(samples))
    parts = [part for part in np.array_split(usable, count) if len(part)]
    chosen = [int(part[_most_telling([samples[i] for i in part])]) for part in parts]
    neighbours = [i + 1 if i + 1 < len(samples) else max(i - 1, 0) for i in chosen]
    motion = [
        to_motion(Image.fromarray(samples[i].pixels), Image.fromarray(samples[j].pixels))
        for i, j in zip(chosen, neighbours)
    ]
    return Shot(round(start, 3), round(end, 3), [samples[i].pixels for i in chosen], motion)


def changed_share(before: NDArray[np.float32], after: NDArray[np.float32]) -> float:
    """How much of two thumbnails differs, apart from a change of exposure."""
    difference = after - before
    return float((np.abs(difference - np.median(difference)).max(-1) > MOVED_LEVELS).mean())


def _most_telling(samples: Sequence[Sample]) -> int:
    """The middle one, unless something passes through a view that is otherwise still."""
    background = np.median([sample.thumbnail for sample in samples], axis=0)
    moved = np.array([changed_share(background, sample.thumbnail) for sample in samples])
    moved[moved > 0.5] = 0  # that is another view
    passing = moved.max() > max(0.02, 3 * np.median(moved))
    return int(moved.argmax()) if passing and np.median(moved) < 0.05 else len(samples) // 2


class Cutter:
    """Holds the samples of one shot, and a second more: a video must not end in a sliver."""

    def __init__(self) -> None:
        self._held: list[Sample] = []
        self._start = 0.0
        self._cut: float | None = None
        self._changes: deque[float] = deque(maxlen=5)

    def add(self, sample: Sample, since: float) -> list[Shot]:
        """The shots that are now complete. If `sample` opens a new scene, that began at `since`."""
        if self._held:
            change = float(np.abs(sample.thumbnail - self._held[-1].thumbnail).mean())
            usual = median(self._changes or [0])
            self._changes.append(change)
            sudden = change > max(CUT_LEVELS, CUT_RATIO * usual)
            if sudden and self._cut is None and since - self._start >= SHORTEST_SHOT:
                self._cut = since
        shots = self._close_before(sample.seconds)
        self._held.append(sample)
        return shots

    def finish(self, end: float) -> list[Shot]:
        shots = self._close_before(end)
        if end - self._start > LONGEST_SHOT:
            shots.append(self._close((self._start + end) / 2))
        return [*shots, self._close(end)]

    def _close_before(self, now: float) -> list[Shot]:
        shots: list[Shot] = []
        while True:
            end = self._start + LONGEST_SHOT
            if self._cut is not None and self._cut < end + SHORTEST_TAIL:
                end = self._cut if self._cut <= end else (self._start + self._cut) / 2
            if now - end < SHORTEST_TAIL:
                return shots
            shots.append(self._close(end))

    def _close(self, end: float) -> Shot:
        inside = [sample for sample in self._held if sample.seconds < end] or self._held[:1]
        shot = to_shot(inside, self._start, end)
        # With a variable frame rate, one frame can stay on screen through several shots.
        self._held = self._held[len(inside) :] or inside[-1:]
        self._start = end
        if end == self._cut:
            self._cut = None
        return shot
