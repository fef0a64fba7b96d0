"""SGAE (Yang et al. 2019): graph convolutions over a scene graph, then a learned dictionary."""

import torch
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing


def _mix(inputs: int, width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, width), nn.GELU())


class Neighbours(MessagePassing):
    """Sums g(node, neighbour, edge). An edge of weight 0 is padding, which keeps shapes fixed."""

    def __init__(self, width: int) -> None:
        super().__init__(aggr="add")
        self.g = _mix(3 * width, width)

    def forward(self, x: Tensor, edge_index: Tensor, edges: Tensor, weight: Tensor) -> Tensor:
        return self.propagate(edge_index, x=x, edges=edges, weight=weight)

    def propagate(self, edge_index: Tensor, **inputs: Tensor) -> Tensor:
        """Unless this is overridden, each process compiles it, and leaves a temporary file."""
        return super().propagate(edge_index, **inputs)

    def message(self, x_i: Tensor, x_j: Tensor, edges: Tensor, weight: Tensor) -> Tensor:
        return self.g(torch.cat([x_i, x_j, edges], -1)).to(x_i.dtype) * weight[:, None]


class GCN(nn.Module):
    """Embeds a relation from its triple, and an object from its attributes and its triples.

    objects [B, O, d], attributes [B, O, A, d], predicates [B, R, d], ends [B, R, 2], and which
    attributes and predicates are there -> nodes [B, O + R, d].
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.described, self.as_subject, self.as_object = (Neighbours(width) for _ in range(3))
        self.relation = _mix(3 * width, width)

    def forward(
        self,
        objects: Tensor,
        attributes: Tensor,
        has_attribute: Tensor,
        predicates: Tensor,
        has_predicate: Tensor,
        ends: Tensor,
    ) -> Tensor:
        batch, count, _ = objects.shape
        nodes, edges = objects.flatten(0, 1), predicates.flatten(0, 1)
        numbers = torch.arange(batch * count, device=objects.device)
        forward = (ends + numbers[::count, None, None]).flatten(0, 1).T
        loops = numbers.repeat_interleave(attributes.shape[2]).expand(2, -1)
        enriched = (
            nodes
            + self.described(nodes, loops, attributes.flatten(0, 2), has_attribute.flatten())
            + self.as_subject(nodes, forward.flip(0), edges, has_predicate.flatten())
            + self.as_object(nodes, forward, edges, has_predicate.flatten())
        )
        relations = edges + self.relation(
            torch.cat([nodes[forward[0]], edges, nodes[forward[1]]], -1)
        )
        return torch.cat([enriched.view_as(objects), relations.view_as(predicates)], 1)


class Fusion(nn.Module):
    """The MGCN's first step: ReLU(label + look) - (label - look)^2, for nodes that have a look."""

    def __init__(self, features: int, width: int) -> None:
        super().__init__()
        self.label, self.look = nn.Linear(width, width), nn.Linear(features, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, labels: Tensor, features: Tensor) -> Tensor:
        label, look = self.label(labels), self.look(features)
        fused = self.norm((label + look).relu() - (label - look) ** 2)
        return labels + fused * features.any(-1, keepdim=True)


class Dictionary(nn.Module):
    """Adds D softmax(D'x): a node in the terms that sentences taught, which is a language prior."""

    def __init__(self, width: int, entries: int = 512) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.entries = nn.Parameter(torch.randn(entries, width))

    def forward(self, nodes: Tensor) -> Tensor:
        match = self.norm(nodes) @ self.entries.T / self.entries.shape[1] ** 0.5
        return nodes + (2 * match).softmax(-1) @ self.entries
