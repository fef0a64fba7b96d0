"""Pixels in, scenes out."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image

from scenetale_core.options import ModelSettings
from scenetale_core.pixels import Pixels, Shot
from scenetale_core.scene import Scene
from scenetale_models.encoder.backbones import Backbones
from scenetale_models.encoder.clips import as_keyframe, merge
from scenetale_models.encoder.graphs import to_scenes
from scenetale_models.encoder.heads import GraphHeads
from scenetale_models.encoder.naming import Namer
from scenetale_models.hardware import choose_device, small_work
from scenetale_models.lexicon import Lexicon
from scenetale_models.manifest import read_manifest, weights_folder

BLANK_RANGE = 8
"""Of 255, once sensor noise has been averaged away."""


def is_blank(pixels: Pixels) -> bool:
    # One strip settles it for nearly every picture.
    parts = (np.asarray(Image.fromarray(part).reduce(4)) for part in (pixels[160:164], pixels))
    return all(np.ptp(part, (0, 1)).max() <= BLANK_RANGE for part in parts)


class Encoder:
    """Thread-safe."""

    def __init__(self, settings: ModelSettings = ModelSettings()) -> None:
        folder, device = weights_folder(settings), choose_device(settings)
        self.version = read_manifest(settings).encoder
        self.lexicon = Lexicon.load(folder)
        self.backbones = Backbones(settings)
        with torch.random.fork_rng(devices=[]):
            self.heads = GraphHeads.load(folder, self.lexicon).to(device)
            self.namer = Namer(folder, self.lexicon, device)

    def perceive(self, pictures: Sequence[Pixels]) -> list[Scene]:
        return self.namer.name(self._graphs(pictures))

    def perceive_shots(self, shots: Sequence[Shot]) -> list[Scene]:
        stills = iter(self._graphs([frame for shot in shots for frame in shot.keyframes]))
        keyframes = [[as_keyframe(next(stills), pair) for pair in shot.motion] for shot in shots]
        return self.namer.name([merge(parts, [1] * len(parts)) for parts in keyframes])

    def join(self, scenes: Sequence[Scene], seconds: Sequence[float]) -> Scene:
        """One scene for a whole video, from its shots' (at least one)."""
        return self.namer.name([merge(scenes, seconds)])[0]

    def _graphs(self, pictures: Sequence[Pixels]) -> list[Scene]:
        if not pictures:
            return []
        glimpses = self.backbones.look(pictures)
        with small_work():
            scenes = to_scenes(glimpses, self.heads, self.lexicon, self.version)
        return [
            Scene(encoder=self.version, kind="blank", embedding=scene.embedding)
            if is_blank(pixels)
            else scene
            for scene, pixels in zip(scenes, pictures)
        ]
