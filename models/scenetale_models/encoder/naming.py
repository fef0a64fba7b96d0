"""Gives scenes their terms, their keywords, and the things that have no box."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from scenetale_core.scene import Scene, SceneObject
from scenetale_models.checkpoint import load_tensors
from scenetale_models.encoder.graphs import detections
from scenetale_models.encoder.terms import TermPredictor, chances
from scenetale_models.hardware import small_work
from scenetale_models.lexicon import SPECIAL, Lexicon
from scenetale_models.wordlists import (
    CLASS_NUMBERS,
    CLASSES_OF,
    LEAST_OCCASION_CHANCE,
    OCCASIONS,
    RELATIVES,
    VAGUE,
)

MOST_TERMS, MOST_KEYWORDS, MOST_CONCEPTS = 96, 12, 6
LEAST_KEYWORD_CHANCE, SURE_BOX = 0.3, 0.9


class Namer:
    def __init__(self, folder: Path, lexicon: Lexicon, device: str) -> None:
        self.lexicon, self.device = lexicon, device
        self.predictor = TermPredictor(lexicon.term_count).eval().to(device)
        self.predictor.load_state_dict(load_tensors(folder / "terms.safetensors"))
        self.things = lexicon.thing_set - VAGUE - RELATIVES

    def name(self, scenes: Sequence[Scene]) -> list[Scene]:
        if not scenes:
            return []
        with small_work():
            embeddings = torch.from_numpy(np.stack([scene.vector for scene in scenes]))
            is_clip = torch.tensor([float(scene.kind == "clip") for scene in scenes])
            embeddings, *rest = (
                part.to(self.device) for part in (embeddings, *detections(scenes), is_clip)
            )
            rates = self.predictor(self.predictor.centred(embeddings), *rest)
            likely = chances(rates)[:, len(SPECIAL) :]
            best = likely.topk(min(MOST_TERMS, likely.shape[1]))
        words = self.lexicon.words[len(SPECIAL) :]
        return [
            self._with_terms(scene, {words[i]: round(chance, 3) for i, chance in zip(*row)})
            for scene, *row in zip(scenes, best.indices.tolist(), best.values.tolist())
        ]

    def _with_terms(self, scene: Scene, terms: dict[str, float]) -> Scene:
        if scene.kind not in ("photo", "clip"):
            # The detector and the predictor know only photos.
            bare = {"objects": [], "relations": [], "regions": b"", "keywords": [scene.kind]}
            return scene.model_copy(update=bare)
        boxed = [thing for thing in scene.objects if thing.box]
        classes = {CLASS_NUMBERS.get(thing.label) for thing in boxed}
        likely = [
            word
            for word, chance in terms.items()
            if word in self.things
            and chance >= (LEAST_OCCASION_CHANCE if word in OCCASIONS else LEAST_KEYWORD_CHANCE)
        ]
        concepts = [
            SceneObject(label=word, box=None, score=terms[word])
            for word in likely
            if classes.isdisjoint(CLASSES_OF.get(word, []))
        ]
        keywords = dict.fromkeys(likely + [t.label for t in boxed if t.score >= SURE_BOX])
        return scene.model_copy(
            update={
                "terms": terms,
                "keywords": list(keywords)[:MOST_KEYWORDS],
                "objects": boxed + concepts[:MOST_CONCEPTS],
            }
        )
