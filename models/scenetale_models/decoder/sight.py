"""What the narrator is shown: one layout for scenes, and for the texts that stand in for them."""

from typing import NamedTuple

import torch
from torch import Tensor

from scenetale_core.scene import REGION_WIDTH
from scenetale_models.encoder.regions import VIEWS

TERMS, OBJECTS, RELATIONS, PREVIOUS = 24, 8, 4, 16
GIST_WIDTH = 128
VOICES = ["people", "album", "peer", "clip", "graph", "terms", "story", "aside"]
"""Whose manner to write in. "graph" is SGAE's auto-encoding and "terms" SemStyle's; a "story"
sentence narrates its own photo, and an "aside" is any other sentence of a story."""
LENGTHS = 16


class Sight(NamedTuple):
    """Each field starts with the batch. A word of PAD marks an unused place."""

    voice: Tensor
    style: Tensor
    length: Tensor  # words in the skeleton, or 0 to leave that open
    gist: Tensor  # [GIST_WIDTH], zero for none
    terms: Tensor  # [TERMS]
    chances: Tensor  # [TERMS]; 0 for terms given in the order in which to say them
    frames: Tensor  # [TERMS]
    objects: Tensor  # [OBJECTS]
    attributes: Tensor  # [OBJECTS, 2]
    relations: Tensor  # [RELATIONS, 4]: subject's place, verb, preposition, object's place
    places: Tensor  # [OBJECTS, 5]: box and score
    regions: Tensor  # [views + OBJECTS, REGION_WIDTH], zero for none
    previous: Tensor  # [PREVIOUS], the story's last sentence
    turn: Tensor  # in a story: 0 unknown, 1 first, 2 middle, 3 last

    def take(self, rows: Tensor) -> "Sight":
        return Sight(*(field[rows] for field in self))

    def to(self, device: torch.device) -> "Sight":
        return Sight(*(field.to(device) for field in self))


class Footage(NamedTuple):
    """Keyframes, each field [clips, MOST_KEYFRAMES, ...]; a zero gist marks a missing one."""

    gist: Tensor
    motion: Tensor
    objects: Tensor  # [KEYFRAME_OBJECTS] words
    regions: Tensor  # [KEYFRAME_OBJECTS, REGION_WIDTH]

    def to(self, device: torch.device) -> "Footage":
        return Footage(*(field.to(device) for field in self))


def blind(count: int, device: torch.device | str = "cpu") -> Sight:
    """Sights that show nothing, for `_replace` to fill."""

    def words(*shape: int) -> Tensor:
        return torch.zeros(count, *shape, dtype=torch.long, device=device)

    def numbers(*shape: int) -> Tensor:
        return torch.zeros(count, *shape, device=device)

    return Sight(
        voice=words(),
        style=words(),
        length=words(),
        gist=numbers(GIST_WIDTH),
        terms=words(TERMS),
        chances=numbers(TERMS),
        frames=words(TERMS),
        objects=words(OBJECTS),
        attributes=words(OBJECTS, 2),
        relations=words(RELATIONS, 4),
        places=numbers(OBJECTS, 5),
        regions=numbers(len(VIEWS) + OBJECTS, REGION_WIDTH),
        previous=words(PREVIOUS),
        turn=words(),
    )


def places_of(wanted: Tensor) -> Tensor:
    """The places of each row's wanted values, first; as many as the fullest row has."""
    order = wanted.byte().argsort(dim=1, descending=True, stable=True)
    return order[:, : int(wanted.sum(1).max())]


def turn_in_story(place: Tensor, size: Tensor) -> Tensor:
    """A Sight's `turn`, for the sentence at `place` in a story of `size`."""
    return torch.where(place == 0, 1, 2 + (place + 1 == size)) * (size > 1)


def fit(rows: list, *shape: int) -> Tensor:
    """Ragged lists of whole numbers, cut or padded with zeros to [len(rows), *shape]."""

    def shaped(row: list, shape: tuple[int, ...]) -> list:
        if len(shape) == 1:
            return [*row[: shape[0]], *[0] * (shape[0] - len(row))]
        return [shaped(row[i] if i < len(row) else [], shape[1:]) for i in range(shape[0])]

    return torch.tensor([shaped(row, shape) for row in rows], dtype=torch.long).view(-1, *shape)
