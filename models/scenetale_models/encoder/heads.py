"""The encoder's trained parts, which turn the frozen networks' features into a scene graph."""

from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from scenetale_core.scene import REGION_WIDTH
from scenetale_models.checkpoint import load_tensors
from scenetale_models.encoder.base_models import WIDTH
from scenetale_models.encoder.regions import VIEWS
from scenetale_models.encoder.relations import Motifs
from scenetale_models.lexicon import Lexicon
from scenetale_models.wordlists import CLASS_COUNT, PERSON, SAID_OF_PEOPLE

MOST_RELATIONS = 10
KINDS = {
    "screenshot": [
        "a screenshot of a computer program",
        "a screenshot of a website",
        "a screenshot of a phone app",
        "a screenshot of a chat",
        "a screenshot of a spreadsheet or a table",
    ],
    "document": [
        "a scanned page of text",
        "a printed document",
        "a receipt",
        "a page of handwritten notes",
        "a page of a book",
    ],
}


class AttributeClassifier(nn.Module):
    """fc-ReLU-fc, on top of the zero-shot match. [B, K], [B, K, 768] -> [B, K, attributes]"""

    vectors: Tensor

    def __init__(self, attributes: int, width: int = 128) -> None:
        super().__init__()
        self.register_buffer("vectors", torch.zeros(attributes, WIDTH))
        self.trust = nn.Parameter(torch.tensor(1.5))
        self.label = nn.Embedding(CLASS_COUNT, width)
        self.first = nn.Sequential(nn.Dropout(0.3), nn.Linear(WIDTH, width))
        self.second = nn.Sequential(nn.ReLU(), nn.Dropout(0.3), nn.Linear(width, attributes))

    def forward(self, labels: Tensor, features: Tensor) -> Tensor:
        learned = self.second(self.first(8 * features) + 0.5 * self.label(labels))
        return learned + 10 * self.trust * features @ self.vectors.T


class Graphs(NamedTuple):
    attributes: Tensor  # [B, K, 2], places in the lexicon's attributes, or -1
    relations: Tensor  # [B, MOST_RELATIONS, 3]: subject, predicate, object
    relation_scores: Tensor  # [B, MOST_RELATIONS], best first
    regions: Tensor  # [B, REGIONS, REGION_WIDTH]


class GraphHeads(nn.Module):
    centre: Tensor
    projection: Tensor
    kind_vectors: Tensor
    """KINDS' texts, then others that describe photos; not centred."""
    is_action: Tensor
    suits_person: Tensor

    def __init__(self, lexicon: Lexicon, kind_texts: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(WIDTH))
        self.register_buffer("projection", torch.zeros(WIDTH, REGION_WIDTH))
        self.register_buffer("kind_vectors", torch.zeros(kind_texts, WIDTH))
        actions = [p.split()[0].endswith("ing") for p in lexicon.predicates]
        self.register_buffer("is_action", torch.tensor(actions), persistent=False)
        suiting = [word in SAID_OF_PEOPLE for word in lexicon.attributes]
        self.register_buffer("suits_person", torch.tensor(suiting), persistent=False)
        self.attributes = AttributeClassifier(len(lexicon.attributes))
        self.relations = Motifs(len(lexicon.predicates))

    @classmethod
    def load(cls, folder: Path, lexicon: Lexicon) -> "GraphHeads":
        tensors = load_tensors(folder / "graphs.safetensors")
        heads = cls(lexicon, len(tensors["kind_vectors"]))
        heads.load_state_dict(tensors)
        return heads.eval()

    def centred(self, features: Tensor) -> Tensor:
        return F.normalize(features.float() - self.centre, dim=-1)

    def forward(self, labels: Tensor, scores: Tensor, boxes: Tensor, features: Tensor) -> Graphs:
        features = self.centred(features)
        boxed = features[:, len(VIEWS) :]
        likely = self.attributes(labels, boxed).softmax(-1)
        sure, attributes = (likely * (self.suits_person | (labels != PERSON)[..., None])).topk(2)
        attributes = attributes.masked_fill(sure < sure.new_tensor([0.55, 0.3]), -1)

        related, how = self.relations(labels, scores, boxes, features[:, 0], boxed)
        # "On" is true whenever "riding" is, and tells less.
        by_person = (labels == PERSON)[:, :, None, None]
        predicates = (how + 2 * (self.is_action & by_person)).argmax(-1)
        related = related.sigmoid() * scores[:, :, None] * scores[:, None]
        related = related * (related >= related.transpose(1, 2))
        best, pairs = related.flatten(1).topk(MOST_RELATIONS)
        count = labels.shape[1]
        relations = [pairs // count, predicates.flatten(1).gather(1, pairs), pairs % count]
        return Graphs(attributes, torch.stack(relations, -1), best, features @ self.projection)
