"""The narrator's layers, with a cache in which a scene's beams share its keys and values."""

from dataclasses import dataclass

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
    """Keys and values [scenes, heads, slots, HEAD] of all beams' words; a mask picks a beam's."""

    def with_room(self, slots: int) -> "Cache":
        like = self.memory[0]
        keys, values = like.new_zeros(2, *like.shape[:2], slots, HEAD)
        return Cache(self.memory, (keys, values))

    def take(self, rows: Tensor) -> "Cache":
        def of(pair: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
            return pair[0].index_select(0, rows), pair[1].index_select(0, rows)

        return Cache(of(self.memory), self.past and of(self.past))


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
        own_mask: Tensor,
        cache: Cache | None = None,
        shown: Tensor | None = None,
        slots: Tensor | None = None,
    ) -> Tensor:
        """With `slots`, x is stored at those places in the cache's past, and attends to that."""
        queries, keys, values = map(_heads, self.own(x).chunk(3, -1))
        if cache and cache.past and slots is not None:
            keys, values = (
                past.index_copy_(2, slots, new)[:, :, : own_mask.shape[-1]]
                for past, new in zip(cache.past, (keys, values))
            )
        attended = _attend(queries, keys, values, own_mask)
        x = x + self.drop(self.own_out(_joined(attended)))
        if cache:
            read = _attend(_heads(self.ask(x)), *cache.memory, shown)
            x = x + self.drop(self.read_out(_joined(read)))
        return x + self.drop(self.mlp(x))
