"""The narrator's layers, with a cache in which a scene's beams share its keys and values."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

HEAD = 64


def _heads(x: Tensor) -> Tensor:
    return x.unflatten(-1, (-1, HEAD)).transpose(1, 2)


def _joined(x: Tensor) -> Tensor:
    return x.transpose(1, 2).flatten(2)


def _attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
    if queries.is_cuda or not queries.requires_grad:
        return F.scaled_dot_product_attention(queries, keys, values, mask)
    # The CPU's fused kernel is several times slower than this at the gradient of short sentences.
    scores = (queries * HEAD**-0.5) @ keys.transpose(2, 3)
    return (scores if mask is None else scores + -1e4 * ~mask).softmax(-1) @ values


@dataclass
class Cache:
    memory: tuple[Tensor, Tensor]
    """Keys and values [scenes, heads, M, HEAD]."""
    past: tuple[Tensor, Tensor] | None = None
    """Keys and values [scenes * beams, heads, T, HEAD]."""


class Layer(nn.Module):
    """Pre-norm self-attention, attention to the memory if it `reads`, and an MLP."""

    def __init__(self, width: int, reads: bool, dropout: float) -> None:
        super().__init__()
        self.own = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.own_out = nn.Linear(width, width)
        if reads:
            self.ask = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width))
            self.offer, self.read_out = nn.Linear(width, 2 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.GELU(), nn.Linear(3 * width, width)
        )
        self.drop = nn.Dropout(dropout)

    def open(self, memory: Tensor) -> Cache:
        keys, values = (_heads(x).contiguous() for x in self.offer(memory).chunk(2, -1))
        return Cache((keys, values))

    def forward(
        self,
        x: Tensor,
        own_mask: Tensor | None,
        cache: Cache | None = None,
        shown: Tensor | None = None,
    ) -> Tensor:
        queries, keys, values = map(_heads, self.own(x).chunk(3, -1))
        if cache:
            if cache.past:
                keys, values = (torch.cat(pair, 2) for pair in zip(cache.past, (keys, values)))
            cache.past = keys, values
        attended = _attend(queries, keys, values, own_mask)
        x = x + self.drop(self.own_out(_joined(attended)))
        if cache:
            asked = self.ask(x).view(len(cache.memory[0]), -1, x.shape[-1])
            read = _attend(_heads(asked), *cache.memory, shown)
            x = x + self.drop(self.read_out(_joined(read))).view_as(x)
        return x + self.drop(self.mlp(x))
