"""Skeleton Key (Wang et al. 2017): a beam search for a skeleton, then one for its attributes."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from scenetale_models.decoder.guide import NEVER, Guide, Manner
from scenetale_models.decoder.narrator import LONGEST, Narrator, Reading
from scenetale_models.decoder.transformer import Cache
from scenetale_models.lexicon import DRESS, PAD, START

SKELETON_BEAMS, ATTRIBUTE_BEAMS, CANDIDATES = 4, 2, 8
LONGEST_SKELETON, MOST_ATTRIBUTES = 16, 5
REPEAT, ENOUGH_FLAIR = 12.0, 1.2
MOST_CONTRAST = 4.0
HOPELESS = 2.5
"""A scene is finished once its open beams are this far behind its best whole sentence."""


class Gains(NamedTuple):
    manner: Manner
    words: Tensor
    """[scenes, words]"""
    flair: Tensor | None = None
    """[words], for a style's own words. It fades as a sentence gathers them."""


class Beams:
    """Open sentences [scenes, beams] of the unfinished scenes, and each scene's best yet."""

    def __init__(
        self, readings: list[Reading], gains: Gains, sense_of: Tensor, width: int, first: int
    ) -> None:
        count, device = len(gains.words), gains.words.device
        self.readings = [
            Reading(r.memory, [Cache(c.memory, c.past) for c in r.caches]) for r in readings
        ]
        self.gains, self.sense_of, self.width = gains, sense_of, width
        self.scenes = torch.arange(count, device=device)
        self.tokens = torch.full((count, 1, 1), first, device=device)
        self.scores = torch.zeros(count, 1, device=device)
        self.best = torch.full((count, LONGEST), PAD, device=device)
        self.best_scores = torch.full((count,), -torch.inf, device=device)

    def close(self, scores: Tensor, sentences: Tensor) -> None:
        score, beam = scores.max(1)
        better = (score > self.best_scores[self.scenes]).nonzero()[:, 0]
        scenes = self.scenes[better]
        self.best_scores[scenes] = score[better]
        self.best[scenes, : sentences.shape[2]] = sentences[better, beam[better]]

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
        again |= words == self.tokens[..., -1:]
        return scores - again * (REPEAT + gains.gather(2, words).relu()), words

    def advance(self, scores: Tensor, words: Tensor) -> tuple[Tensor, Tensor]:
        """Keeps the best continuations of the scenes that may yet improve; gives where each was."""
        totals, chosen = (self.scores[..., None] + scores).flatten(1).topk(self.width)
        live = (totals[:, 0] > self.best_scores[self.scenes] - HOPELESS).nonzero()[:, 0]
        chosen = chosen[live]
        origin = live[:, None], chosen // words.shape[2]
        rows = (origin[0] * words.shape[1] + origin[1]).flatten()
        for cache in (cache for reading in self.readings for cache in reading.caches):
            if cache.past:
                cache.past = (
                    cache.past[0].index_select(0, rows),
                    cache.past[1].index_select(0, rows),
                )
            if len(live) < len(self.scenes):
                cache.memory = cache.memory[0][live], cache.memory[1][live]
        for reading in self.readings:
            reading.memory = reading.memory._replace(shown=reading.memory.shown[live])
        added = words.flatten(1)[live].gather(1, chosen)
        self.tokens = torch.cat([self.tokens[origin], added[..., None]], 2)
        self.scenes, self.scores = self.scenes[live], totals[live]
        return origin


def by_columns(matrix: Tensor) -> Tensor:
    """The same matrix, laid out so that a CPU multiplies a few rows by it a fifth sooner."""
    return matrix.T.contiguous().T


class Writer:
    def __init__(self, narrator: Narrator, guide: Guide) -> None:
        self.narrator, self.words = narrator, narrator.vocabulary().detach()
        self.guide, self.unfit_for_people = guide, NEVER * ~guide.said_of_people
        self.by_columns = by_columns(self.words)
        for part in narrator.writers.modules():
            if isinstance(part, torch.nn.Linear):
                part.weight.data = by_columns(part.weight.data)

    def skeletons(
        self, readings: list[Reading], gains: Gains, openings: Tensor | None = None
    ) -> Tensor:
        """`openings` are first two words to avoid [B, N, 2]. -> words [B, LONGEST]"""
        beams = Beams(readings, gains, self.guide.sense_of, SKELETON_BEAMS, START)
        longest = LONGEST_SKELETON if self.narrator.design.skeleton else LONGEST
        for step in range(longest + 1):
            last = beams.tokens[..., -1]
            scores = self._next(self.narrator.inputs(last, step, 0, self.words), None, beams)
            if step >= 2:
                ending = scores[..., DRESS] + NEVER * ~self.guide.endings[last]
                beams.close(beams.scores + ending, beams.tokens[..., 1:])
            if step == 1 and openings is not None:
                used = openings[beams.scenes, None]
                taken = torch.where(used[..., 0] == last[..., None], used[..., 1], PAD)
                scores.scatter_(2, taken, NEVER)
            beams.advance(*beams.candidates(scores, beams.tokens))
            if not len(beams.scenes):
                break
        return beams.best

    def dress(self, readings: list[Reading], gains: Gains, skeletons: Tensor) -> Tensor:
        """Writes the skeletons out again, with attributes before their nouns. -> [B, LONGEST]"""
        narrator, sizes = self.narrator, (skeletons != PAD).sum(1)
        if not narrator.design.skeleton:
            return skeletons
        skeletons = skeletons[:, : int(sizes.max())]
        beams = Beams(readings, gains, self.guide.sense_of, ATTRIBUTE_BEAMS, DRESS)
        given = F.pad(skeletons, (1, 0), value=START)
        causal = torch.ones(
            given.shape[1], given.shape[1], dtype=torch.bool, device=given.device
        ).tril()
        prefix = narrator.inputs(given, slice(given.shape[1]), 0, self.words)
        for reading in beams.readings:
            narrator.write(prefix, causal, reading)
        aims = narrator.aims(skeletons, readings[0].memory, self.words)
        place = torch.zeros_like(beams.scores, dtype=torch.long)
        run = torch.zeros_like(place)
        for step in range(LONGEST):
            scenes, width = beams.scenes[:, None], place.shape[1]
            due, left = skeletons[scenes, place], sizes[scenes] - place
            skeleton = given[scenes].expand(-1, width, -1)
            said = torch.cat([skeleton, beams.tokens], 2)
            x = narrator.inputs(beams.tokens[..., -1], step, 1, self.words) + aims[scenes, place]
            scores = self._next(x, (said != PAD).flatten(0, 1)[:, None, None], beams)
            onward = scores.gather(2, due[..., None])
            whole = torch.cat([beams.tokens[..., 1:], due[..., None]], 2)
            beams.close((beams.scores + onward[..., 0]).masked_fill(left > 1, -torch.inf), whole)

            scores.scatter_(2, due[..., None], -torch.inf)
            scores.addcmul_(self.guide.people[due][..., None].float(), self.unfit_for_people)
            scores, words = beams.candidates(scores, said, run > 0)  # the article comes first
            full = ~self.guide.nouns[due] | (run >= MOST_ATTRIBUTES) | (step + left >= LONGEST)
            scores = scores.masked_fill(full[..., None], -torch.inf)
            onward = onward.masked_fill((left <= 1)[..., None], -torch.inf)
            origin = beams.advance(
                torch.cat([scores, onward], 2), torch.cat([words, due[..., None]], 2)
            )
            if not len(beams.scenes):
                break
            moved = beams.tokens[..., -1] == due[origin]
            place = torch.minimum(place[origin] + moved, sizes[beams.scenes, None] - 1)
            run = (run[origin] + 1) * ~moved
        return beams.best

    def _next(self, x: Tensor, mask: Tensor | None, beams: Beams) -> Tensor:
        def liking(reading: Reading) -> Tensor:
            states = self.narrator.write(x.flatten(0, 1)[:, None], mask, reading)
            return self.narrator.logits(states.view_as(x), self.by_columns).log_softmax(-1)

        # The first reading writes, and is contrasted with any other.
        own, *foils = map(liking, beams.readings)
        manner = beams.gains.manner
        # In place: a pass over every word of every beam costs a tenth of a step.
        scores = F.leaky_relu_(own + manner.jarring, 1 + manner.strain).sub_(manner.jarring)
        for foil in foils:
            scores.sub_(foil.sub_(own).clamp_(-MOST_CONTRAST, MOST_CONTRAST), alpha=manner.contrast)
        return scores
