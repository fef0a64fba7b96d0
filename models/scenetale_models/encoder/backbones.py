"""The one look at the pixels: everything later is computed from a Glimpse."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from PIL import Image

from scenetale_core.options import ModelSettings
from scenetale_core.pixels import Pixels, to_pixels
from scenetale_models.encoder.base_models import SIGLIP_SIDE
from scenetale_models.encoder.regions import MOST_BOXES, VIEWS, log_coverage, overlap
from scenetale_models.encoder.runtime import open_network
from scenetale_models.hardware import choose_device, count_threads

LEAST_SCORE, SAME_THING = 0.25, 0.6


class Glimpses(NamedTuple):
    """A batch of pictures as the frozen networks see them. Unused boxes score 0."""

    labels: np.ndarray  # [B, MOST_BOXES], DETR's class numbers
    scores: np.ndarray  # [B, MOST_BOXES]
    boxes: np.ndarray  # [B, MOST_BOXES, 4]
    features: np.ndarray  # [B, REGIONS, 768] float16: the views, then the boxes

    def take(self, rows: np.ndarray | slice) -> "Glimpses":
        return Glimpses(*(part[rows] for part in self))


def best_detections(classes: np.ndarray, centred: np.ndarray) -> tuple[np.ndarray, ...]:
    """One picture's MOST_BOXES detections, sharing the places fairly among its classes."""
    labels, scores = classes[:, :-1].argmax(1), classes[:, :-1].max(1)
    centres, halves = centred[:, :2], centred[:, 2:] / 2
    boxes = np.concatenate([centres - halves, centres + halves], 1).clip(0, 1)
    order = np.argsort(-scores)[: np.sum(scores > LEAST_SCORE)]
    labels, scores, boxes = labels[order], scores[order], boxes[order]
    better_of_its_class = np.tril(labels[:, None] == labels, -1)
    repeated = (better_of_its_class & (overlap(boxes[:, None], boxes) > SAME_THING)).any(1)
    # Else a crowd would push out the ball that it is watching.
    worth = scores - 0.08 * (better_of_its_class & ~repeated).sum(1)
    kept = np.sort([i for i in np.argsort(-worth) if not repeated[i]][:MOST_BOXES]).astype(int)
    spare = [(0, MOST_BOXES - len(kept))]
    return (
        np.pad(labels[kept], spare),
        np.pad(scores[kept], spare),
        np.pad(boxes[kept], [*spare, (0, 0)]),
    )


def shrunk(pixels: Pixels) -> Pixels:
    return to_pixels(Image.fromarray(pixels), SIGLIP_SIDE)


class Backbones:
    def __init__(self, settings: ModelSettings) -> None:
        self.detector = open_network("detector", settings)
        self.vision = open_network("vision", settings)
        self.threads = ThreadPoolExecutor(count_threads(settings))
        self.on_gpu = choose_device(settings) == "cuda"

    def look(self, pictures: Sequence[Pixels]) -> Glimpses:
        # A CPU shrinks them while the detector works. A GPU does so as part of the network.
        smaller = None if self.on_gpu else self.threads.map(shrunk, pictures)
        batch = np.stack(pictures)
        found = map(best_detections, *self.detector(batch))
        labels, scores, boxes = map(np.stack, zip(*found))
        regions = np.concatenate([np.tile(VIEWS, (len(boxes), 1, 1)), boxes], 1)
        batch = np.stack(list(smaller)) if smaller else batch
        [features] = self.vision(batch, log_coverage(regions))
        return Glimpses(labels, scores, boxes, features.astype(np.float16))
