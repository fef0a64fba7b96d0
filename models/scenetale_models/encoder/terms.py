import torch
from torch import Tensor, nn
from torch.nn import functional as F

from scenetale_models.encoder.base_models import WIDTH
from scenetale_models.wordlists import CLASS_COUNT

DESCRIBERS = 5
"""A term's chance is that of at least one of this many people using it."""
KNEE = 0.12


class TermPredictor(nn.Module):
    """SemStyle's term generator (Mathews et al. 2018), as a multi-label classifier.

    A term's score adds what the training data taught to SigLIP's zero-shot match, through a curve
    that all terms share; so a thing that no training photo showed is still recognised.
    embedding [B, 768], labels and scores of boxes [B, K], is_clip [B] -> log rates [B, terms].
    """

    centre: Tensor
    term_vectors: Tensor

    def __init__(self, terms: int, hidden: int = 1024, rank: int = 256) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(WIDTH))
        self.register_buffer("term_vectors", torch.zeros(terms, WIDTH))
        self.curve = nn.Parameter(torch.tensor([1.0, 0.3]))
        self.trust = nn.Parameter(torch.zeros(terms))
        self.learned = nn.Sequential(
            nn.Dropout(0.1),
            nn.Linear(WIDTH + 2 * CLASS_COUNT + 1, hidden),
            nn.GELU(),
            nn.Dropout(0.25),
            nn.Linear(hidden, rank),
        )
        self.meaning = nn.Linear(rank, WIDTH, bias=False)
        self.habit = nn.Linear(rank, terms)
        self.clip_bias = nn.Parameter(torch.zeros(terms))

    def centred(self, embedding: Tensor) -> Tensor:
        return F.normalize(embedding.float() - self.centre, dim=-1)

    def forward(self, centred: Tensor, labels: Tensor, scores: Tensor, is_clip: Tensor) -> Tensor:
        each = F.one_hot(labels, CLASS_COUNT) * scores[..., None] ** 2
        seen = [centred * WIDTH**0.5 / 2, 3 * each.amax(1), 2 * each.sum(1).log1p()]
        hidden = self.learned(torch.cat([*seen, 3 * is_clip[:, None]], 1))
        learned = self.habit(hidden) + self.meaning(hidden) @ self.term_vectors.T
        match = centred @ self.term_vectors.T
        zero_shot = self.curve[0] * match + self.curve[1] * (match - KNEE).relu()
        zero_shot = 10 * (1 + self.trust) * zero_shot
        return (learned + zero_shot + is_clip[:, None] * self.clip_bias).float()


def mentions(log_rates: Tensor, describers: Tensor | int = DESCRIBERS) -> Tensor:
    """Expected independent uses of a term. People agree, so each further one adds less."""
    return log_rates.clamp(max=5).exp() * describers**0.75


def chances(log_rates: Tensor) -> Tensor:
    return -torch.expm1(-mentions(log_rates))
