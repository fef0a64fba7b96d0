"""The training set as a few tensors: all that the term predictor and the narrator learn from."""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

BAG, GIVEN_TERMS, STORY = 40, 16, 5
REGION_STEP = 1 / 24


@dataclass
class Lessons:
    """A subject is what a sentence is about: a picture, or text standing in for one.

    Subjects whose pixels were seen come first, and clips first among those.
    """

    term_vectors: Tensor  # [terms, 768]
    accents: Tensor  # [styles, words]

    embeddings: Tensor  # [seen, 768], scaled to int8
    regions: Tensor  # [seen, views + OBJECTS, REGION_WIDTH], in REGION_STEPs
    boxes: Tensor  # [seen, OBJECTS, 4], of 255
    clip_appearances: Tensor  # [clips, keyframes, GIST_WIDTH]
    clip_motions: Tensor
    clip_objects: Tensor
    clip_regions: Tensor
    centre: Tensor  # [768], of the embeddings
    to_gist: Tensor  # [768, GIST_WIDTH]

    bags: Tensor  # [subjects, BAG], the terms of its descriptions
    describers: Tensor  # [subjects], how many wrote them
    is_clip: Tensor
    held_out: Tensor
    labels: Tensor  # [subjects, MOST_BOXES]
    scores: Tensor  # of 255
    objects: Tensor  # as in a Sight
    attributes: Tensor
    relations: Tensor
    given_terms: Tensor  # [subjects, GIVEN_TERMS], for SemStyle

    words: Tensor  # [sentences, LONGEST]
    in_skeleton: Tensor
    subject: Tensor
    voice: Tensor
    style: Tensor
    weight: Tensor  # how often to draw it; 0 for a story's, which are drawn with their story
    usable: Tensor  # it has only known words, and may be imitated
    stories: Tensor  # [stories, STORY] sentences, or -1

    def save(self, path: Path) -> None:
        arrays = {field.name: getattr(self, field.name).numpy() for field in fields(self)}
        for name, array in arrays.items():
            if array.dtype == np.int64 and np.abs(array).max(initial=0) < 1 << 15:
                arrays[name] = array.astype(np.int16)
        with path.with_suffix(".part").open("wb") as file:
            np.savez_compressed(file, **arrays)
        path.with_suffix(".part").replace(path)

    @classmethod
    def load(cls, path: Path, device: str) -> "Lessons":
        with np.load(path) as arrays:
            tensors = {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}
        return cls(**{n: t.long() if t.dtype == torch.int16 else t for n, t in tensors.items()})


def in_steps(values: Tensor, step: float | Tensor) -> Tensor:
    return (values / step).round().clamp(-127, 127).to(torch.int8)
