# PLACEHOLDER with the final interface; never committed.
from collections.abc import Sequence
import numpy as np
from scenetale_core.options import ModelSettings
from scenetale_core.pixels import Pixels, Shot
from scenetale_core.scene import Relation, Scene, SceneObject
from scenetale_models.manifest import read_manifest


class Encoder:
    def __init__(self, settings: ModelSettings = ModelSettings()) -> None:
        self.version = read_manifest(settings).encoder

    def perceive(self, pictures: Sequence[Pixels]) -> list[Scene]:
        """Thread-safe. Blank pictures, screenshots and documents are told apart here (Scene.kind)."""
        out = []
        for p in pictures:
            v = p[::20, ::20].ravel().astype("f") - 127.5
            out.append(
                Scene(
                    encoder=self.version,
                    kind="blank" if np.ptp(p, axis=(0, 1)).max() < 6 else "photo",
                    embedding=(v / np.linalg.norm(v)).astype("<f2").tobytes(),
                    keywords=["horse", "beach"],
                    terms={"horse": 0.9},
                    objects=[
                        SceneObject(label="person", box=(0.3, 0.1, 0.6, 0.6), score=0.9),
                        SceneObject(
                            label="horse", box=(0.2, 0.3, 0.8, 0.9), score=0.9, attributes=["brown"]
                        ),
                        SceneObject(label="beach", box=None, score=0.6),
                    ],
                    relations=[Relation(subject=0, predicate="riding", object=1, score=0.8)],
                )
            )
        return out

    def perceive_shots(self, shots: Sequence[Shot]) -> list[Scene]:
        return [
            self.perceive(s.keyframes[:1])[0].model_copy(update={"kind": "clip"}) for s in shots
        ]

    def join(self, scenes: Sequence[Scene], seconds: Sequence[float]) -> Scene:
        """One scene for a whole video, from its shots' (at least one)."""
        return scenes[0]
