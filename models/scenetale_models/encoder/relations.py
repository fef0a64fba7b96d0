import torch
from torch import Tensor, nn

from scenetale_models.encoder.base_models import WIDTH
from scenetale_models.wordlists import CLASS_COUNT


def pair_geometry(boxes: Tensor) -> Tensor:
    """[B, K, 4] -> [B, K, K, 16]: how each box lies to each other one."""
    a, b = torch.broadcast_tensors(boxes[:, :, None], boxes[:, None])
    size_a, size_b = ((x[..., 2:] - x[..., :2]).clamp(min=0.01) for x in (a, b))
    shared = torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])
    both = shared.clamp(min=0).prod(-1, keepdim=True)
    offsets = ((b - a) / size_a.repeat(1, 1, 1, 2)).asinh()
    touching = [(shared / size).clamp(-2, 1) for size in (size_a, size_b)]
    covered = [both / size.prod(-1, keepdim=True) for size in (size_a, size_b)]
    return torch.cat(
        [offsets, *touching, *covered, size_a.log(), size_b.log(), 5 * shared.clamp(max=0)], -1
    )


class Motifs(nn.Module):
    """MOTIFS (Zellers et al. 2018): context over all objects, pair geometry, a frequency prior.

    labels and scores [B, K], boxes [B, K, 4], centred features of the whole [B, 768] and of the
    boxes [B, K, 768] -> logits that a pair is related [B, K, K], and of how [B, K, K, predicates].
    """

    prior: Tensor
    """Log counts [CLASS_COUNT, CLASS_COUNT, predicates], from captions."""

    def __init__(self, predicates: int, width: int = 128) -> None:
        super().__init__()
        self.register_buffer("prior", torch.zeros(CLASS_COUNT, CLASS_COUNT, predicates))
        self.label = nn.Embedding(CLASS_COUNT, width)
        self.look = nn.Sequential(nn.Dropout(0.3), nn.Linear(WIDTH, width))
        self.whole = nn.Sequential(nn.Dropout(0.3), nn.Linear(WIDTH, width))
        self.place = nn.Linear(5, width)
        self.context = nn.LSTM(width, width // 2, batch_first=True, bidirectional=True)
        self.roles = nn.Linear(2 * width, 2 * width)
        self.geometry = nn.Sequential(nn.Linear(17, width), nn.ReLU(), nn.Linear(width, width))
        self.near = nn.Sequential(nn.ReLU(), nn.Linear(width, 1))
        self.out = nn.Sequential(nn.ReLU(), nn.Dropout(0.2), nn.Linear(width, 1 + predicates))

    def forward(
        self, labels: Tensor, scores: Tensor, boxes: Tensor, whole: Tensor, features: Tensor
    ) -> tuple[Tensor, Tensor]:
        place = self.place(torch.cat([boxes, scores[..., None]], -1))
        objects = (0.3 * self.label(labels) + self.look(8 * features) + place) * (scores > 0)[
            ..., None
        ]
        subjects, targets = self.roles(torch.cat([objects, self.context(objects)[0]], -1)).chunk(
            2, -1
        )
        prior = self.prior[labels[:, :, None], labels[:, None]]
        familiar = prior.logsumexp(-1, keepdim=True) / 4
        geometry = self.geometry(torch.cat([pair_geometry(boxes), familiar], -1))
        pair = subjects[:, :, None] + targets[:, None] + self.whole(8 * whole)[:, None, None]
        logits = self.out(pair + geometry)
        related = 0.3 * logits[..., 0] + self.near(geometry)[..., 0] - 3
        present = (scores > 0)[:, :, None] & (scores > 0)[:, None]
        present &= ~torch.eye(labels.shape[1], dtype=torch.bool, device=labels.device)
        return related.masked_fill(~present, -30), logits[..., 1:] + prior
