import torch
from torch import Tensor
from torch.nn import functional as F

from scenetale_models.lexicon import PAD
from scenetale_models.training.lessons import Lessons

RIDGE, FORGOTTEN, NOISE = 30.0, 0.2, 0.8


class Imagination:
    """Gives text an image embedding, so that it can teach what no training photo shows.

    A linear map, fitted on the photos, takes the sum of a text's word vectors to the embedding
    that is expected; noise shaped like the map's errors makes it as uncertain as a real one.
    """

    def __init__(self, lessons: Lessons) -> None:
        self.lessons, self.noise = lessons, NOISE
        self.vectors = F.normalize(lessons.term_vectors.float(), dim=-1)
        self.real = F.normalize(lessons.embeddings.float(), dim=-1)
        uses = torch.bincount(lessons.bags.flatten(), minlength=len(self.vectors))
        self.rarity = (len(lessons.bags) / (uses + 50)).log().clamp(min=0.1)
        self.rarity[PAD] = 0
        known = (lessons.describers > 0) & ~lessons.held_out
        known = known[: len(self.real)].nonzero()[:, 0]
        said, real = self.said(lessons.bags[known]), self.real[known]
        same = torch.eye(said.shape[1], device=said.device)
        # Shrunk towards SigLIP's own match, which holds for words that the photos never drew.
        slope = (said * real).sum() / (said * said).sum()
        change = torch.linalg.solve(said.T @ said + RIDGE * same, said.T @ (real - slope * said))
        self.map = slope * same + change
        errors = real - said @ self.map
        spread = errors.T @ errors / len(errors)
        self.shape = torch.linalg.cholesky(
            0.7 * spread + 0.3 * spread.diag().mean() * same + 1e-6 * same
        ).T

    def said(self, bags: Tensor) -> Tensor:
        total = F.embedding_bag(
            bags, self.vectors, mode="sum", per_sample_weights=self.rarity[bags]
        )
        return F.normalize(total, dim=-1)

    def embeddings(self, subjects: Tensor) -> Tensor:
        """Centred unit vectors: a seen subject's own, and a new guess each time for the others."""
        bags = self.lessons.bags[subjects]
        expected = (
            self.said(bags * (torch.rand_like(bags, dtype=torch.float) > FORGOTTEN)) @ self.map
        )
        imagined = F.normalize(
            expected + self.noise * torch.randn_like(expected) @ self.shape, dim=-1
        )
        real = self.real[subjects.clamp(max=len(self.real) - 1)]
        return torch.where((subjects < len(self.real))[:, None], real, imagined)
