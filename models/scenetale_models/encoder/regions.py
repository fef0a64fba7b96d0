"""Geometry of boxes, each [x0, y0, x1, y1] from 0 to 1."""

import numpy as np

from scenetale_models.encoder.base_models import GRID

# The whole picture, then its top, middle and bottom: views for things that get no box.
VIEWS = np.array([[0, 0, 1, 1], [0, 0, 1, 0.35], [0.25, 0.25, 0.75, 0.75], [0, 0.65, 1, 1]], "f")
MOST_BOXES = 12
REGIONS = len(VIEWS) + MOST_BOXES


def area(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2:] - boxes[..., :2]).clip(0).prod(-1)


def shared_area(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    corners = np.maximum(a[..., :2], b[..., :2]), np.minimum(a[..., 2:], b[..., 2:])
    return area(np.concatenate(corners, -1))


def overlap(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Intersection over union."""
    both = shared_area(a, b)
    return both / (area(a) + area(b) - both + 1e-9)


def log_coverage(boxes: np.ndarray) -> np.ndarray:
    """[..., 4] -> [..., GRID * GRID]: how much of each patch a box covers, as an attention bias."""
    edges = np.arange(GRID, dtype=np.float32)
    starts, ends = (GRID * boxes[..., part, None] for part in (slice(2), slice(2, 4)))
    spans = (np.minimum(ends, edges + 1) - np.maximum(starts, edges)).clip(0)
    covered = (spans[..., 1, :, None] * spans[..., 0, None, :]).reshape(*boxes.shape[:-1], -1)
    return np.where(covered > 0, np.log(covered + 1e-9), np.float32(-1e4))
