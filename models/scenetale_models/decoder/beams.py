"""A beam search's state. A step changes its tensors in place, so that a GPU can replay it."""

from typing import NamedTuple

import torch
from torch import Tensor

from scenetale_models.decoder.guide import Manner
from scenetale_models.decoder.narrator import LONGEST, Reading
from scenetale_models.lexicon import PAD

CANDIDATES = 8
REPEAT, ENOUGH_FLAIR = 12.0, 1.2
HOPELESS = 2.5
"""A scene is finished once its open beams are this far behind its best whole sentence."""


class Gains(NamedTuple):
    manner: Manner
    words: Tensor
    """[scenes, words]"""
    flair: Tensor | None = None
    """[words], for a style's own words. It fades as a sentence gathers them."""


class Plan(NamedTuple):
    width: int
    steps: int
    first: int
    """The token that opens a sentence."""
    prefix: int = 0
    """Slots of the cache that come before the beams' own."""


class Beams:
    """Open sentences [scenes, beams], and each scene's best whole one yet."""

    def __init__(self, readings: list[Reading], gains: Gains, sense_of: Tensor, plan: Plan) -> None:
        self.gains, self.sense_of, self.plan = gains, sense_of, plan
        count, device = len(gains.words), gains.words.device
        room = plan.prefix + plan.steps * plan.width
        self.readings = [reading.with_room(room) for reading in readings]
        self.step = torch.zeros(1, dtype=torch.long, device=device)
        self.slots = plan.prefix + torch.arange(plan.width, device=device)
        self.scenes = torch.arange(count, device=device)
        self.last = torch.full((count, plan.width), plan.first, device=device)
        self.tokens = torch.full((count, plan.width, LONGEST + 1), PAD, device=device)
        self.sees = torch.zeros(count, plan.width, room, dtype=torch.bool, device=device)
        self.scores = torch.full((count, plan.width), -torch.inf, device=device)
        self.scores[:, 0] = 0
        self.in_use = plan.width, room
        self.best = torch.full((count, LONGEST), PAD, device=device)
        self.best_scores = torch.full((count,), -torch.inf, device=device)

    def mask(self) -> Tensor:
        """The slots of each beam's words, this step's included. -> [scenes, 1, beams, slots]"""
        own = self.slots[:, None].expand(len(self.scenes), -1, -1)
        beams, slots = self.in_use
        return self.sees.scatter_(2, own, True)[:, None, :beams, :slots]

    def followed_by(self, words: Tensor) -> Tensor:
        return self.tokens.index_copy(2, self.step, words[..., None])

    def close(self, scores: Tensor, sentences: Tensor) -> None:
        score, beam = scores.max(1)
        sentence = sentences.take_along_dim(beam[:, None, None], 1)[:, 0, :LONGEST]
        earlier = self.best_scores[self.scenes]
        self.best[self.scenes] = sentence.where((score > earlier)[:, None], self.best[self.scenes])
        self.best_scores[self.scenes] = score.maximum(earlier)

    def candidates(
        self, scores: Tensor, said: Tensor, may_flourish: Tensor | bool = True
    ) -> tuple[Tensor, Tensor]:
        """Each beam's best next words, with their gains; a term in `said` gains nothing twice."""
        gains = self.gains.words[self.scenes, None].expand_as(scores)
        if (flair := self.gains.flair) is not None:
            spent = flair[said].sum(-1) / (ENOUGH_FLAIR * flair.max() + 1e-6)
            gains = gains.addcmul(flair, ((1 - spent).relu() * may_flourish)[..., None])
        scores, words = (scores + gains).topk(CANDIDATES)
        terms = self.sense_of[words]
        again = (terms[..., None] == self.sense_of[said][:, :, None]).any(-1) & (terms != PAD)
        again |= words == self.last[..., None]
        return scores - again * (REPEAT + gains.gather(2, words).relu()), words

    def advance(self, scores: Tensor, words: Tensor) -> Tensor:
        """Keeps the best continuations, and gives the beam that each came from."""
        totals, chosen = (self.scores[..., None] + scores).flatten(1).topk(self.plan.width)
        finished = totals[:, :1] <= self.best_scores[self.scenes, None] - HOPELESS
        self.scores.copy_(totals.masked_fill(finished, -torch.inf))
        origin = chosen // words.shape[2]
        for history in (self.tokens, self.sees):
            history.copy_(history.gather(1, origin[..., None].expand_as(history)))
        self.last.copy_(words.flatten(1).gather(1, chosen))
        self.tokens.copy_(self.followed_by(self.last))
        self.step += 1
        self.slots += self.plan.width
        return origin

    def unfinished(self) -> Tensor:
        return self.scores[:, 0] > -torch.inf

    def narrow(self) -> None:
        """Spares the next step idle beams, empty slots and finished scenes. Not for replays."""
        self.in_use = self.plan.width if self.step else 1, int(self.slots[-1]) + 1
        rows = self.unfinished().nonzero()[:, 0]
        if len(rows) < len(self.scenes):
            self.readings = [reading.take(rows) for reading in self.readings]
            self.scenes, self.last, self.tokens, self.sees, self.scores = (
                part[rows] for part in (self.scenes, self.last, self.tokens, self.sees, self.scores)
            )
