"""Scenes in, words out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import batched, chain

import numpy as np

from scenetale_core.errors import ScenetaleError
from scenetale_core.options import ModelSettings, Telling
from scenetale_core.records import Caption
from scenetale_core.scene import REGION_WIDTH, Scene
from scenetale_models.decoder.narrator import Narrator
from scenetale_models.decoder.teller import Teller
from scenetale_models.decoder.wording import (
    UNPICTURED,
    UNPICTURED_IN_A_STORY,
    spell,
    title,
    to_caption,
)
from scenetale_models.encoder.clips import KEYFRAME
from scenetale_models.hardware import choose_device, count_threads, small_work
from scenetale_models.lexicon import Lexicon
from scenetale_models.manifest import read_manifest, weights_folder

BATCH = {"cpu": 32, "cuda": 1024}


class Decoder:
    """Raises OptionError for an unknown style, and ScenetaleError for a `refusal`."""

    def __init__(self, settings: ModelSettings = ModelSettings()) -> None:
        folder, device = weights_folder(settings), choose_device(settings)
        self.manifest = read_manifest(settings)
        self.version, self.batch = self.manifest.decoder, BATCH[device]
        self.threads = ThreadPoolExecutor(count_threads(settings) if device == "cpu" else 1)
        self.lexicon = Lexicon.load(folder)
        self.teller = Teller(Narrator.load(folder, self.lexicon, device), self.lexicon)

    def refusal(self, scenes: Iterable[Scene | None]) -> str | None:
        """Why one of these cannot be told, for callers that must go on with the rest."""
        return next(filter(None, map(self._fault, filter(None, scenes))), None)

    def tell(self, scenes: Sequence[Scene], telling: Telling = Telling()) -> list[Caption]:
        self._check_all(scenes, telling)
        told = {
            i: Caption(caption=UNPICTURED[scene.kind], confidence=1.0)
            for i, scene in enumerate(scenes)
            if scene.kind in UNPICTURED
        }
        parts = [
            part
            for kind in ("photo", "clip")
            for part in batched((i for i, s in enumerate(scenes) if s.kind == kind), self.batch)
        ]

        sentences = self._in_batches(
            lambda part: self.teller.describe([scenes[i] for i in part], telling), parts
        )
        for i, sentence in zip(chain.from_iterable(parts), sentences):
            told[i] = to_caption(*sentence, scenes[i], self.lexicon)
        return [told[i] for i in range(len(scenes))]

    def tell_stories(
        self,
        albums: Sequence[Sequence[Scene]],
        telling: Telling = Telling(),
        names: Sequence[str] | None = None,
    ) -> list[tuple[str, list[str]]]:
        """For each album, a title and one sentence a scene.

        An album's name ("" for none) shapes its title, and may vouch for an occasion.
        """
        self._check_all([scene for album in albums for scene in album], telling)
        names = names or [""] * len(albums)
        pictured = [[s for s in album if s.kind not in UNPICTURED] for album in albums]

        def narrate(part: Sequence[int]) -> list[list[str]]:
            chosen = [pictured[i] for i in part], [names[i] for i in part]
            return self.teller.narrate(*chosen, telling)

        parts = batched((i for i, album in enumerate(pictured) if album), self.batch)
        texts = (spell(words)[0] for words in self._in_batches(narrate, parts))
        return [
            (title(album, name), [UNPICTURED_IN_A_STORY.get(s.kind) or next(texts) for s in album])
            for album, name in zip(albums, names)
        ]

    def _in_batches[Told](
        self, work: Callable[[Sequence[int]], list[Told]], parts: Iterable[Sequence[int]]
    ) -> Iterator[Told]:
        return chain.from_iterable(self.threads.map(small_work()(work), parts))

    def _check_all(self, scenes: Sequence[Scene], telling: Telling) -> None:
        self.manifest.check(telling)
        if refusal := self.refusal(scenes):
            raise ScenetaleError(refusal)

    def _fault(self, scene: Scene) -> str | None:
        if scene.encoder not in self.manifest.tellable:
            return (
                f"the scene is from encoder {scene.encoder}, and these weights tell those of "
                f"{self.manifest.encoder}; encode the picture again (`backfill --refresh`)"
            )
        return None if has_sound_features(scene) else "the scene's features are damaged"


def has_sound_features(scene: Scene) -> bool:
    if len(scene.regions) % (2 * REGION_WIDTH) or len(scene.keyframes) % KEYFRAME.itemsize:
        return False
    keyframes = np.frombuffer(scene.keyframes, KEYFRAME)
    features = [scene.vector, np.frombuffer(scene.regions, "<f2")]
    features += [keyframes[name] for name in ("appearance", "motion", "regions")]
    return all(np.isfinite(part).all() for part in features)
