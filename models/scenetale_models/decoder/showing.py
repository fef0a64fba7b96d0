"""Stored scenes as the narrator's input."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from scenetale_core.pixels import MOST_KEYFRAMES
from scenetale_core.scene import REGION_WIDTH, Scene
from scenetale_models.decoder.sight import OBJECTS, RELATIONS, TERMS, Footage, Sight, blind, fit
from scenetale_models.encoder.clips import KEYFRAME
from scenetale_models.lexicon import PAD, Lexicon
from scenetale_models.wordlists import CLASS_COUNT, CLASS_NAMES

LEAST_RELATION_SCORE = 0.05
Gist = Callable[[Tensor], Tensor]


def frame_table(lexicon: Lexicon) -> Tensor:
    return torch.tensor([lexicon.frame_of.get(word, 0) for word in lexicon.words])


def label_word(label: str, lexicon: Lexicon) -> int:
    """COCO's "tennis racket" is the narrator's "racket"."""
    return lexicon.ids.get(label) or lexicon.ids.get(label.rpartition(" ")[2], PAD)


def relation_row(subject: int, predicate: str, target: int, lexicon: Lexicon) -> list[int]:
    first, *rest = (lexicon.ids.get(word, PAD) for word in predicate.split(" "))
    return [subject, first, rest[0] if rest else PAD, target]


def show(scenes: Sequence[Scene], lexicon: Lexicon, gist_of: Gist) -> Sight:
    sight = blind(len(scenes))
    places, regions, chances = sight.places.numpy(), sight.regions.numpy(), sight.chances.numpy()
    objects, attributes, relations, terms = [], [], [], []
    for i, scene in enumerate(scenes):
        boxed = [thing for thing in scene.objects if thing.box][:OBJECTS]
        objects.append([label_word(thing.label, lexicon) for thing in boxed])
        attributes.append([[lexicon.ids.get(a, PAD) for a in thing.attributes] for thing in boxed])
        relations.append(
            [
                relation_row(r.subject, r.predicate, r.object, lexicon)
                for r in scene.relations
                if r.score >= LEAST_RELATION_SCORE and max(r.subject, r.object) < len(boxed)
            ]
        )
        for place, thing in zip(places[i], boxed):
            place[:4], place[4] = thing.box, thing.score
        stored = np.frombuffer(scene.regions, "<f2").reshape(-1, REGION_WIDTH)[: regions.shape[1]]
        regions[i, : len(stored)] = stored
        likeliest = sorted(scene.terms, key=lambda term: (-scene.terms[term], term))[:TERMS]
        terms.append([lexicon.ids.get(term, PAD) for term in likeliest])
        chances[i, : len(likeliest)] = [max(scene.terms[term], 1e-3) for term in likeliest]
    return sight._replace(
        gist=gist_of(torch.from_numpy(np.stack([scene.vector for scene in scenes]))),
        terms=fit(terms, TERMS),
        objects=fit(objects, OBJECTS),
        attributes=fit(attributes, OBJECTS, 2),
        relations=fit(relations, RELATIONS, 4),
    )


def show_footage(scenes: Sequence[Scene], lexicon: Lexicon, gist_of: Gist) -> Footage:
    keyframes = np.zeros((len(scenes), MOST_KEYFRAMES), KEYFRAME)
    for row, scene in zip(keyframes, scenes):
        stored = np.frombuffer(scene.keyframes, KEYFRAME)[:MOST_KEYFRAMES]
        row[: len(stored)] = stored
    appearance, motion, classes, regions = (
        torch.from_numpy(keyframes[name].astype(np.float32))
        for name in ("appearance", "motion", "classes", "regions")
    )
    names = [label_word(CLASS_NAMES.get(number, ""), lexicon) for number in range(CLASS_COUNT)]
    objects = torch.tensor(names)[classes.long().clamp(max=CLASS_COUNT - 1)]
    return Footage(gist_of(appearance) * appearance.any(-1, keepdim=True), motion, objects, regions)
