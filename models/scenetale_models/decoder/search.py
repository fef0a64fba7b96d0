"""Skeleton Key (Wang et al. 2017): a beam search for a skeleton, then one for its attributes."""

from collections.abc import Callable, Iterator
from itertools import islice

import torch
from torch import Tensor
from torch.nn import functional as F

from scenetale_models.cuda_graphs import Recorder
from scenetale_models.decoder.beams import Beams, Gains, Plan
from scenetale_models.decoder.guide import NEVER, Guide
from scenetale_models.decoder.narrator import LONGEST, Narrator, Reading
from scenetale_models.lexicon import DRESS, PAD, START

SKELETON_BEAMS, ATTRIBUTE_BEAMS = 4, 2
LONGEST_SKELETON, MOST_ATTRIBUTES = 16, 5
MOST_CONTRAST = 4.0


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
        self.recorder = Recorder() if self.words.is_cuda else None

    def skeletons(
        self, readings: list[Reading], gains: Gains, openings: Tensor | None = None
    ) -> Tensor:
        """`openings` are first two words to avoid [B, N, 2]. -> words [B, LONGEST]"""
        longest = LONGEST_SKELETON if self.narrator.design.skeleton else LONGEST
        plan = Plan(SKELETON_BEAMS, longest + 1, START)
        beams = Beams(readings, gains, self.guide.sense_of, plan)

        def step() -> None:
            scores = self._next(self.narrator.inputs(beams.last, beams.step, 0, self.words), beams)
            ending = beams.scores + (scores[..., DRESS] + NEVER * ~self.guide.endings[beams.last])
            beams.close(ending.masked_fill(beams.step < 2, -torch.inf), beams.tokens)
            if openings is not None:
                used = openings[beams.scenes, None]
                taken = (used[..., 0] == beams.last[..., None]) & (beams.step == 1)
                scores.scatter_(2, torch.where(taken, used[..., 1], PAD), NEVER)
            beams.advance(*beams.candidates(scores, beams.tokens))

        return self._search(beams, step)

    def dress(self, readings: list[Reading], gains: Gains, skeletons: Tensor) -> Tensor:
        """Writes the skeletons out again, with attributes before their nouns. -> [B, LONGEST]"""
        narrator, sizes = self.narrator, (skeletons != PAD).sum(1, keepdim=True)
        if not narrator.design.skeleton:
            return skeletons
        skeletons = skeletons[:, : int(sizes.max())]
        given = F.pad(skeletons, (1, 0), value=START)
        plan = Plan(ATTRIBUTE_BEAMS, LONGEST, DRESS, prefix=given.shape[1])
        beams = Beams(readings, gains, self.guide.sense_of, plan)
        self._prompt(beams, given)
        aims = narrator.aims(skeletons, readings[0].memory, self.words)
        # For each beam, the skeleton's word that is due, and the attributes already before it.
        places, runs = torch.zeros_like(beams.last), torch.zeros_like(beams.last)

        def step() -> None:
            scenes = beams.scenes
            place, run, size = places[scenes], runs[scenes], sizes[scenes]
            due, left = skeletons[scenes[:, None], place], size - place
            x = narrator.inputs(beams.last, beams.step, 1, self.words)
            scores = self._next(x + aims[scenes[:, None], place], beams)
            onward = scores.gather(2, due[..., None])
            whole = (beams.scores + onward[..., 0]).masked_fill(left > 1, -torch.inf)
            beams.close(whole, beams.followed_by(due))

            scores.scatter_(2, due[..., None], -torch.inf)
            scores.addcmul_(self.guide.people[due][..., None].float(), self.unfit_for_people)
            said = torch.cat([skeletons[scenes, None].expand(-1, plan.width, -1), beams.tokens], 2)
            scores, words = beams.candidates(scores, said, run > 0)  # the article comes first
            full = (run >= MOST_ATTRIBUTES) | (beams.step + left >= LONGEST)
            scores = scores.masked_fill((full | ~self.guide.nouns[due])[..., None], -torch.inf)
            onward = onward.masked_fill((left <= 1)[..., None], -torch.inf)
            origin = beams.advance(
                torch.cat([scores, onward], 2), torch.cat([words, due[..., None]], 2)
            )
            moved = beams.last == due.gather(1, origin)
            places[scenes] = torch.minimum(place.gather(1, origin) + moved, size - 1)
            runs[scenes] = (run.gather(1, origin) + 1) * ~moved

        return self._search(beams, step)

    def _prompt(self, beams: Beams, given: Tensor) -> None:
        """Reads the words [B, prefix] once, for all of a scene's beams to go on from."""
        prefix = beams.plan.prefix
        x = self.narrator.inputs(given, slice(prefix), 0, self.words)
        slots = torch.arange(prefix, device=given.device)
        for reading in beams.readings:
            self.narrator.write(x, slots <= slots[:, None], reading, slots)
        beams.sees[..., :prefix] = (given != PAD)[:, None]

    def _search(self, beams: Beams, step: Callable[[], None]) -> Tensor:
        def directly() -> Iterator[None]:
            while True:
                beams.narrow()
                step()
                yield

        # Each search is recorded anew, so no shape is padded and no setting is stale.
        steps = self.recorder.repeat(step) if self.recorder else directly()
        for _ in islice(steps, beams.plan.steps):
            if not beams.unfinished().any():
                break
        return beams.best

    def _next(self, x: Tensor, beams: Beams) -> Tensor:
        mask = beams.mask()
        used = slice(mask.shape[2])

        def liking(reading: Reading) -> Tensor:
            states = self.narrator.write(x[:, used], mask, reading, beams.slots[used])
            return self.narrator.logits(states, self.by_columns).log_softmax(-1)

        # The first reading writes, and is contrasted with any other.
        own, *foils = map(liking, beams.readings)
        manner = beams.gains.manner
        # In place: a pass over every word of every beam costs a tenth of a step.
        scores = F.leaky_relu_(own + manner.jarring, 1 + manner.strain).sub_(manner.jarring)
        for foil in foils:
            scores.sub_(foil.sub_(own).clamp_(-MOST_CONTRAST, MOST_CONTRAST), alpha=manner.contrast)
        return scores.expand(-1, beams.plan.width, -1).contiguous()
