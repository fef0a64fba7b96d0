"""One small transformer that writes every text: a skeleton, then the same words with attributes."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, cast

import torch
from pydantic import BaseModel
from torch import Tensor, nn

from scenetale_core.scene import REGION_WIDTH
from scenetale_models.checkpoint import load_tensors, save_tensors
from scenetale_models.decoder.org import ORG, Reach
from scenetale_models.decoder.sgae import GCN, Dictionary, Fusion
from scenetale_models.decoder.sgvst import AlbumContext
from scenetale_models.decoder.sight import (
    GIST_WIDTH,
    LENGTHS,
    OBJECTS,
    PREVIOUS,
    TERMS,
    VOICES,
    Footage,
    Sight,
    places_of,
)
from scenetale_models.decoder.transformer import Cache, Layer
from scenetale_models.encoder.base_models import WIDTH
from scenetale_models.lexicon import PAD, Lexicon

LONGEST = 24
"""Words in a sentence."""
STYLE_TOKENS = 2


class Design(BaseModel):
    """The narrator's size, and a switch for each mechanism."""

    width: int
    readers: int
    writers: int
    dropout: float = 0.0
    gcn: bool = True
    mgcn: bool = True
    dictionary: bool = True
    skeleton: bool = True
    tcn: bool = True
    org: Reach = "complete"


class Memory(NamedTuple):
    tokens: Tensor  # [B, M, d]
    shown: Tensor  # [B, M]
    regions: Tensor  # [B, views + OBJECTS, d]
    has_region: Tensor


@dataclass
class Reading:
    """The state of writing about a batch of scenes."""

    memory: Memory
    caches: list[Cache]

    def with_room(self, slots: int) -> "Reading":
        return Reading(self.memory, [cache.with_room(slots) for cache in self.caches])

    def take(self, rows: Tensor) -> "Reading":
        memory = self.memory._replace(shown=self.memory.shown[rows])
        return Reading(memory, [cache.take(rows) for cache in self.caches])


class Narrator(nn.Module):
    centre: Tensor
    to_gist: Tensor
    meanings: Tensor
    """SigLIP's view of each word, so that a rare word behaves like its common neighbours."""
    accents: Tensor
    """[styles, words]: how much more a style uses a word than the others do, in nats."""
    attributive: Tensor
    """How often each word stands before a noun, and so outside the skeleton."""
    usage: Tensor
    """Each word's share of the training text, against which a new style's accent is measured."""

    def __init__(self, lexicon: Lexicon, design: Design) -> None:
        super().__init__()
        self.design, width, words = design, design.width, len(lexicon.words)
        self.register_buffer("centre", torch.zeros(WIDTH))
        self.register_buffer("to_gist", torch.zeros(WIDTH, GIST_WIDTH))
        self.register_buffer("meanings", torch.zeros(words, GIST_WIDTH))
        self.register_buffer("attributive", torch.zeros(words))
        self.register_buffer("usage", torch.zeros(words))
        self.register_buffer("accents", torch.zeros(len(lexicon.styles), words))

        def table(*shape: int) -> nn.Parameter:
            return nn.Parameter(0.02 * torch.randn(*shape, width))

        self.spelling, self.meaning = table(words), nn.Linear(GIST_WIDTH, width, bias=False)
        self.word_bias = nn.Parameter(torch.zeros(words))
        self.styles = table(len(lexicon.styles), STYLE_TOKENS)
        self.voices, self.lengths, self.turns = table(len(VOICES)), table(LENGTHS), table(4)
        self.frames = table(max(lexicon.frame_of.values(), default=0) + 1)
        self.ranks, self.earlier, self.roles = table(TERMS), table(PREVIOUS), table(5)
        self.positions, self.stages = table(LONGEST + 2), table(2)
        self.gist, self.view = nn.Linear(GIST_WIDTH, width), nn.Linear(REGION_WIDTH, width)
        self.chance = nn.Sequential(nn.Linear(2, 32), nn.GELU(), nn.Linear(32, width))
        self.score = nn.Linear(1, width)
        self.fusion, self.gcn = Fusion(REGION_WIDTH + 5, width), GCN(width)
        self.dictionary = Dictionary(width)
        self.album, self.org = AlbumContext(width, design.tcn), ORG(width, design.org)
        self.seek, self.upcoming = nn.Linear(width, width), nn.Linear(2 * width, width)
        self.readers = nn.ModuleList(
            Layer(width, False, design.dropout) for _ in range(design.readers)
        )
        self.writers = nn.ModuleList(
            Layer(width, True, design.dropout) for _ in range(design.writers)
        )
        self.read_norm, self.write_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.scale = width**0.5

    def vocabulary(self) -> Tensor:
        """[words, d], used for reading and writing words alike."""
        return self.scale * self.spelling + 0.5 * self.meaning(self.meanings).float()

    def gist_of(self, embedding: Tensor) -> Tensor:
        return nn.functional.normalize(embedding - self.centre, dim=-1) @ self.to_gist

    def graph(self, sight: Sight, words: Tensor) -> tuple[Tensor, Tensor]:
        """-> nodes [B, OBJECTS + RELATIONS, d], and which are there."""
        embed = nn.functional.embedding
        objects = embed(sight.objects, words) + self.score(sight.places[..., 4:])
        if self.design.mgcn:
            looks = sight.regions[:, -OBJECTS:]
            places = sight.places * looks.any(-1, keepdim=True)
            objects = self.fusion(objects, torch.cat([looks, places], -1))
        said = sight.relations[..., 1:3]
        predicates = (embed(said, words) * (said > 0)[..., None]).sum(2)
        related = said.any(-1)
        if self.design.gcn:
            attributes, ends = embed(sight.attributes, words), sight.relations[..., ::3]
            nodes = self.gcn(objects, attributes, sight.attributes > 0, predicates, related, ends)
        else:
            nodes = torch.cat([objects, predicates], 1)
        nodes = self.dictionary(nodes) if self.design.dictionary else nodes
        return nodes, torch.cat([sight.objects > 0, related], 1)

    def album_context(self, sight: Sight, sizes: Tensor, words: Tensor) -> Tensor:
        """The albums' photos, one album after another -> [photos, 2, d]"""
        nodes, there = self.graph(sight, words)
        graphs = (nodes * there[..., None]).sum(1) / there.sum(1, keepdim=True).clamp(min=1)
        terms = (words[sight.terms] * sight.chances[..., None]).sum(1) / 4
        slots = (torch.arange(int(sizes.max())) < sizes[:, None]).to(words.device)
        rows = (slots.flatten().cumsum(0) - 1).view_as(slots)
        return self.album((graphs + terms)[rows], self.gist(sight.gist)[rows], sizes)[slots]

    def clip_context(self, footage: Footage, words: Tensor) -> Tensor:
        return self.org(footage, words[footage.objects])

    def read(self, sight: Sight, context: Tensor, words: Tensor) -> Reading:
        """`context` [B, 2, d] is the album's or the clip's, and zero for a lone photo."""
        embed, roles = nn.functional.embedding, self.scale * self.roles
        task = embed(sight.voice, self.voices) + embed(sight.length, self.lengths)
        task = task + embed(sight.turn, self.turns)
        style = embed(sight.style, self.styles.flatten(1)).unflatten(1, (STYLE_TOKENS, -1))
        chances = sight.chances[..., None]
        likely = self.chance(torch.cat([4 * chances, (chances + 0.01).log()], -1))
        ordered = self.scale * (self.ranks + embed(sight.frames, self.frames))
        terms = embed(sight.terms, words) + torch.where(chances > 0, likely, ordered)
        nodes, has_node = self.graph(sight, words)
        views = self.view(sight.regions[:, :-OBJECTS])
        parts = [
            (self.scale * (style + task[:, None]), torch.ones_like(has_node[:, :STYLE_TOKENS])),
            (self.gist(sight.gist)[:, None] + roles[0], sight.gist.any(-1, keepdim=True)),
            (context + roles[1:3], context.any(-1)),
            (terms + roles[3], (sight.terms > 0) | (sight.frames > 0)),
            (nodes + roles[4], has_node),
            (embed(sight.previous, words) + self.scale * self.earlier, sight.previous > 0),
        ]
        tokens, shown = (torch.cat(side, 1) for side in zip(*parts))
        # Most places are empty for any one task.
        order = places_of(shown)
        tokens, shown = tokens.take_along_dim(order[..., None], 1), shown.gather(1, order)
        for layer in self.readers:
            tokens = layer(tokens, shown[:, None, None])
        tokens = self.read_norm(tokens)
        regions = torch.cat([views, nodes[:, :OBJECTS]], 1)
        has_region = torch.cat([sight.regions[:, :-OBJECTS].any(-1), has_node[:, :OBJECTS]], 1)
        memory = Memory(tokens, shown[:, None, None], regions, has_region)
        return Reading(memory, [cast(Layer, layer).open(tokens) for layer in self.writers])

    def aims(self, skeleton: Tensor, memory: Memory, words: Tensor) -> Tensor:
        """Skeleton Key's refined attention: each word with the regions that best predict it.

        [B, T] -> [B, T, d], added to the input while that word's attributes are written.
        """
        nouns = nn.functional.embedding(skeleton, words)
        match = self.seek(nouns) @ memory.regions.transpose(1, 2) / self.scale
        weights = match.masked_fill(~memory.has_region[:, None], -1e4).softmax(-1)
        attended = (weights * memory.has_region[:, None]) @ memory.regions
        return self.upcoming(torch.cat([nouns, attended], -1)) * (skeleton != PAD)[..., None]

    def inputs(
        self, tokens: Tensor, positions: Tensor | slice, stage: int, words: Tensor
    ) -> Tensor:
        place = self.positions[positions] + self.stages[stage]
        return nn.functional.embedding(tokens, words) + self.scale * place

    def write(
        self, x: Tensor, mask: Tensor, reading: Reading, slots: Tensor | None = None
    ) -> Tensor:
        for layer, cache in zip(self.writers, reading.caches):
            x = layer(x, mask, cache, reading.memory.shown, slots)
        return self.write_norm(x)

    def logits(self, states: Tensor, words: Tensor, among: Tensor | slice = slice(None)) -> Tensor:
        scaled = states * (2 / self.scale)
        return nn.functional.linear(scaled, words[among], self.word_bias[among]).float()

    def save(self, folder: Path) -> None:
        (folder / "narrator.json").write_text(self.design.model_dump_json(), encoding="utf-8")
        save_tensors(self.state_dict(), folder / "narrator.safetensors")

    @classmethod
    def load(cls, folder: Path, lexicon: Lexicon, device: str) -> "Narrator":
        design = Design.model_validate_json((folder / "narrator.json").read_bytes())
        with torch.random.fork_rng(devices=[]):
            narrator = cls(lexicon, design)
        narrator.load_state_dict(load_tensors(folder / "narrator.safetensors"))
        return narrator.to(device).eval()
