"""From the frozen networks' features to scenes that lack only their terms."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from scenetale_core.scene import Relation, Scene, SceneObject
from scenetale_models.encoder.backbones import Glimpses
from scenetale_models.encoder.heads import KINDS, GraphHeads, Graphs
from scenetale_models.encoder.regions import MOST_BOXES, VIEWS
from scenetale_models.lexicon import Lexicon
from scenetale_models.wordlists import CLASS_NAMES, CLASS_NUMBERS

LEAST_OBJECT_SCORE, LEAST_RELATION_SCORE = 0.5, 0.002
KIND_MARGIN = 0.005


def sure_boxes(glimpses: Glimpses) -> list[Tensor]:
    """Labels, scores, boxes and features, with doubtful boxes scored 0. They come last."""
    scores = glimpses.scores * (glimpses.scores >= LEAST_OBJECT_SCORE)
    return [torch.from_numpy(part) for part in glimpses._replace(scores=scores)]


@torch.inference_mode()
def to_scenes(glimpses: Glimpses, heads: GraphHeads, lexicon: Lexicon, version: str) -> list[Scene]:
    labels, scores, boxes, features = sure_boxes(glimpses)
    features = features.to(heads.centre.device)
    graphs = heads(*(part.to(features.device) for part in (labels, scores, boxes)), features)
    graphs = Graphs(*(part.cpu() for part in graphs))
    scenes = []
    for i, kind in enumerate(_kinds(features[:, 0], heads)):
        found = zip(*(part[i].tolist() for part in (labels, scores, boxes, graphs.attributes)))
        objects = [
            SceneObject(
                label=CLASS_NAMES.get(label, "object"),
                box=tuple(round(edge, 3) for edge in box),
                score=round(score, 3),
                attributes=[lexicon.attributes[a] for a in attributes if a >= 0],
            )
            for label, score, box, attributes in found
            if score
        ]
        relations = [
            Relation(subject=s, predicate=lexicon.predicates[p], object=o, score=round(score, 3))
            for (s, p, o), score in zip(
                graphs.relations[i].tolist(), graphs.relation_scores[i].tolist()
            )
            if score >= LEAST_RELATION_SCORE
        ]
        scene = Scene(
            encoder=version,
            kind=kind,
            objects=objects,
            relations=relations,
            embedding=to_bytes(glimpses.features[i, 0]),
            regions=to_bytes(graphs.regions[i, : len(VIEWS) + len(objects)].numpy()),
        )
        scenes.append(scene)
    return scenes


def _kinds(embeddings: Tensor, heads: GraphHeads) -> list:
    match, sizes = embeddings.float() @ heads.kind_vectors.T, list(map(len, KINDS.values()))
    others, photos = match[:, : sum(sizes)], match[:, sum(sizes) :]
    is_photo = photos.amax(1) + KIND_MARGIN >= others.amax(1)
    likeliest = torch.stack([kind.mean(1) for kind in others.split(sizes, 1)]).argmax(0)
    names = [*KINDS, "photo"]
    return [names[i] for i in likeliest.masked_fill(is_photo, len(KINDS)).tolist()]


def to_bytes(features: np.ndarray) -> bytes:
    return features.astype("<f2").tobytes()


def detections(scenes: Sequence[Scene]) -> tuple[Tensor, Tensor]:
    """The class numbers and scores of the scenes' boxes, each [scenes, MOST_BOXES]."""
    found = np.zeros((len(scenes), MOST_BOXES, 2), np.float32)
    for row, scene in zip(found, scenes):
        for slot, thing in zip(row, (thing for thing in scene.objects if thing.box)):
            slot[:] = CLASS_NUMBERS.get(thing.label, 0), thing.score
    return torch.from_numpy(found[..., 0]).long(), torch.from_numpy(found[..., 1])
