"""The object relational graph of ORG-TRL (Zhang et al. 2020)."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch_geometric.nn import DenseGCNConv

from scenetale_core.scene import REGION_WIDTH
from scenetale_models.decoder.sight import GIST_WIDTH, Footage
from scenetale_models.encoder.clips import MOTION_WIDTH

Reach = Literal["partial", "complete", "none"]
NEIGHBOURS, ABSENT = 5, -1e4


class ORG(nn.Module):
    """Relates objects within a keyframe (P-ORG) or across all (C-ORG), aligns and pools them.

    Footage and its objects' word embeddings [C, F, K, d] -> two tokens a clip [C, 2, d]: the
    keyframes under temporal attention, and the objects under temporal, then spatial attention.
    """

    def __init__(self, width: int, reach: Reach) -> None:
        super().__init__()
        self.reach = reach
        self.keyframe = nn.Sequential(nn.Dropout(0.3), nn.Linear(GIST_WIDTH + MOTION_WIDTH, width))
        self.look = nn.Sequential(nn.Dropout(0.3), nn.Linear(REGION_WIDTH, width))
        self.asks, self.answers = nn.Linear(width, 64), nn.Linear(width, 64)
        self.update = DenseGCNConv(width, width)
        self.temporal, self.spatial = nn.Linear(width, 1), nn.Linear(width, 1)

    def forward(self, footage: Footage, labels: Tensor) -> Tensor:
        present = footage.objects > 0
        objects = (labels + self.look(footage.regions)) * present[..., None]
        if self.reach != "none":
            objects = objects + self._relate(objects, present)
        keyframes = self.keyframe(torch.cat([footage.gist, footage.motion], -1))
        when = self.temporal(keyframes.tanh())[..., 0].masked_fill(~footage.gist.any(-1), ABSENT)
        when = when.softmax(1)

        unit = F.normalize(objects, dim=-1)
        nearest = torch.einsum("ckd,cfjd->cfkj", unit[:, 0], unit).argmax(-1)
        aligned = objects.gather(2, nearest[..., None].expand_as(objects))
        tracks = torch.einsum("cf,cfkd->ckd", when, aligned)
        where = self.spatial(tracks.tanh()).masked_fill(~present[:, 0, :, None], ABSENT).softmax(1)
        return torch.stack([(when[..., None] * keyframes).sum(1), (where * tracks).sum(1)], 1)

    def _relate(self, objects: Tensor, present: Tensor) -> Tensor:
        merged = (1, 2) if self.reach == "complete" else (0, 1)
        nodes, present = objects.flatten(*merged), present.flatten(*merged)
        scores = self.asks(nodes) @ self.answers(nodes).transpose(1, 2) / 8
        scores = scores.masked_fill(~present[:, None], ABSENT)
        if self.reach == "complete":
            scores = scores.masked_fill(scores < scores.topk(NEIGHBOURS).values[..., -1:], ABSENT)
        return self.update(nodes, scores.softmax(-1), present, add_loop=False).view_as(objects)
