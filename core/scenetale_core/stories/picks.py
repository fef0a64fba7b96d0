"""A varied handful of an album's photos, in time that grows as the album does."""

from collections.abc import Sequence

import numpy as np

from scenetale_core.scene import Scene

NEAR_DUPLICATE = 0.93
"""The cosine between embeddings above which two photos show the same thing."""
_WEIGHT_OF_ORDER, _ROUNDS = 0.5, 8


def pick(scenes: Sequence[Scene], count: int) -> list[int]:
    """The places of up to `count` scenes, in order, no two of them near-duplicates.

    Scenes are clustered by what they show and where they stand in the album, and each cluster
    gives its most typical one. Simply taking the most different would favour accidental shots.
    """
    looks = np.stack([scene.vector for scene in scenes])
    progress = np.linspace(0, _WEIGHT_OF_ORDER, len(scenes), dtype=np.float32)
    distances = _cluster(np.column_stack([looks, progress]), min(count, len(scenes)))
    chosen: list[int] = []
    likeness = np.full(len(scenes), -1, np.float32)  # to the most similar chosen scene
    for to_centre in distances.T:
        fresh = np.flatnonzero(likeness < NEAR_DUPLICATE)
        if not fresh.size:
            break
        chosen.append(int(fresh[to_centre[fresh].argmin()]))
        likeness = np.maximum(likeness, looks @ looks[chosen[-1]])
        likeness[chosen[-1]] = 1
    return sorted(chosen)


def _cluster(points: np.ndarray, count: int) -> np.ndarray:
    """k-means from farthest-first seeds. -> squared distances [points, count]"""
    lengths = np.einsum("ij,ij->i", points, points)[:, None]

    def distances(centres: np.ndarray) -> np.ndarray:
        return lengths - 2 * points @ centres.T + (centres**2).sum(1)

    seeds = [int(distances(points.mean(0, keepdims=True)).argmin())]
    nearest = np.full(len(points), np.inf)
    while len(seeds) < count:
        nearest = np.minimum(nearest, distances(points[seeds[-1:]])[:, 0])
        seeds.append(int(nearest.argmax()))
    centres = points[seeds]
    for _ in range(_ROUNDS):
        members = np.eye(count, dtype=np.float32)[distances(centres).argmin(1)].T
        sizes = members.sum(1, keepdims=True)
        centres = np.where(sizes > 0, members @ points / np.maximum(sizes, 1), centres)
    return distances(centres)
