from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from scenetale_models.lexicon import PAD
from scenetale_models.training.lessons import Lessons

RIDGE, FORGOTTEN, NOISE = 30.0, 0.2, 0.8


class Likeness(NamedTuple):
    """A linear map from texts to embeddings, and the shape of its errors."""

    map: Tensor
    offset: Tensor
    shape: Tensor

    def draw(self, said: Tensor) -> Tensor:
        noise = NOISE * torch.randn_like(said) @ self.shape
        return F.normalize(said @ self.map + self.offset + noise, dim=-1)


def fit_likeness(said: Tensor, real: Tensor, prior: Tensor) -> Likeness:
    """Ridge regression, shrunk towards the map `prior`."""
    same = torch.eye(said.shape[1], device=said.device)
    inputs = F.pad(said, (0, 1), value=1)
    toll = RIDGE * torch.eye(inputs.shape[1], device=said.device)
    change = torch.linalg.solve(inputs.T @ inputs + toll, inputs.T @ (real - said @ prior))
    errors = real - said @ prior - inputs @ change
    spread = errors.T @ errors / len(errors)
    shape = torch.linalg.cholesky(0.7 * spread + (0.3 * spread.diag().mean() + 1e-6) * same).T
    return Likeness(prior + change[:-1], change[-1], shape)


class Imagination:
    """Gives text an image embedding, so that it can teach what no training picture shows.

    A linear map, fitted on the pictures, takes the sum of a text's word vectors to the embedding
    that is expected; noise shaped like the map's errors makes it as uncertain as a real one.
    """

    def __init__(self, lessons: Lessons) -> None:
        self.lessons = lessons
        self.vectors = F.normalize(lessons.term_vectors.float(), dim=-1)
        self.real = F.normalize(lessons.embeddings.float(), dim=-1)
        uses = torch.bincount(lessons.bags.flatten(), minlength=len(self.vectors))
        self.rarity = (len(lessons.bags) / (uses + 50)).log().clamp(min=0.1)
        self.rarity[PAD] = 0
        known = ((lessons.describers > 0) & ~lessons.held_out)[: len(self.real)].nonzero()[:, 0]
        said, real, clips = self.said(lessons.bags[known]), self.real[known], lessons.is_clip[known]
        # SigLIP's own match holds for words that the photos never drew.
        match = (said * real).sum() / (said * said).sum() * torch.eye(said.shape[1]).to(said)
        self.photo = self.clip = fit_likeness(said[~clips], real[~clips], match)
        if clips.any():
            self.clip = fit_likeness(said[clips], real[clips], self.photo.map)

    def said(self, bags: Tensor) -> Tensor:
        total = F.embedding_bag(
            bags, self.vectors, mode="sum", per_sample_weights=self.rarity[bags]
        )
        return F.normalize(total, dim=-1)

    def embeddings(self, subjects: Tensor) -> Tensor:
        """Centred unit vectors: a seen subject's own, and a new guess each time for the others."""
        bags, clips = self.lessons.bags[subjects], self.lessons.is_clip[subjects, None]
        said = self.said(bags * (torch.rand_like(bags, dtype=torch.float) > FORGOTTEN))
        imagined = torch.where(clips, self.clip.draw(said), self.photo.draw(said))
        real = self.real[subjects.clamp(max=len(self.real) - 1)]
        return torch.where((subjects < len(self.real))[:, None], real, imagined)
