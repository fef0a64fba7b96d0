"""A clip's scene: its most typical keyframe's graph, with all keyframes' features beside it."""

from collections.abc import Sequence

import numpy as np

from scenetale_core.pixels import MOST_KEYFRAMES
from scenetale_core.scene import EMBEDDING_WIDTH, REGION_WIDTH, Scene
from scenetale_models.encoder.graphs import to_bytes
from scenetale_models.encoder.regions import VIEWS
from scenetale_models.wordlists import CLASS_NUMBERS

KEYFRAME_OBJECTS, MOTION_WIDTH = 4, 20
KEYFRAME = np.dtype(
    [
        ("appearance", "<f2", EMBEDDING_WIDTH),
        ("motion", "<f2", MOTION_WIDTH),
        ("classes", "u1", KEYFRAME_OBJECTS),
        ("regions", "<f2", (KEYFRAME_OBJECTS, REGION_WIDTH)),
    ]
)


def motion_features(pair: np.ndarray) -> np.ndarray:
    """Two grey frames -> change in each of 16 cells, the camera's shift, and what that leaves."""
    before, after = pair.astype(np.float32) / 64
    side = len(before)
    change = np.abs(after - before)
    spectrum = np.fft.rfft2(after) * np.fft.rfft2(before).conj()
    peak = np.fft.irfft2(spectrum / (np.abs(spectrum) + 1e-3)).argmax()
    shift = (np.array(divmod(peak, side)) + side // 2) % side - side // 2
    left = np.abs(after - np.roll(before, shift, (0, 1))).mean()
    cells = change.reshape(4, side // 4, 4, side // 4).mean((1, 3))
    return np.concatenate([np.sqrt([*cells.ravel(), change.mean(), left]), np.tanh(shift / 2)])


def as_keyframe(still: Scene, pair: np.ndarray) -> Scene:
    keyframe = np.zeros((), KEYFRAME)
    keyframe["appearance"], keyframe["motion"] = still.vector, motion_features(pair)
    regions = np.frombuffer(still.regions, "<f2").reshape(-1, REGION_WIDTH)[len(VIEWS) :]
    for slot, (thing, region) in enumerate(zip(still.objects, regions[:KEYFRAME_OBJECTS])):
        keyframe["classes"][slot] = CLASS_NUMBERS.get(thing.label, 0)
        keyframe["regions"][slot] = region
    return still.model_copy(update={"keyframes": keyframe.tobytes()})


def merge(parts: Sequence[Scene], weights: Sequence[float]) -> Scene:
    shown = [
        (part, max(weight, 1e-3)) for part, weight in zip(parts, weights) if part.kind != "blank"
    ]
    if not shown:
        return parts[0]
    vectors = np.stack([part.vector for part, _ in shown])
    mean = np.average(vectors, 0, [weight for _, weight in shown])
    keyframes = np.frombuffer(b"".join(part.keyframes for part, _ in shown), KEYFRAME)
    count = min(len(keyframes), MOST_KEYFRAMES)
    spread = ((np.arange(count) + 0.5) * len(keyframes) / count).astype(int)
    typical = shown[(vectors @ mean).argmax()][0]
    embedding = to_bytes(mean / np.linalg.norm(mean))
    return typical.model_copy(
        update={"kind": "clip", "embedding": embedding, "keyframes": keyframes[spread].tobytes()}
    )
