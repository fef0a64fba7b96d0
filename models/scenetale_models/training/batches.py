"""Draws the narrator's training batches from Lessons, on the device that holds them."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from scenetale_models.decoder.showing import frame_table
from scenetale_models.decoder.sight import (
    LENGTHS,
    OBJECTS,
    PREVIOUS,
    TERMS,
    VOICES,
    Footage,
    Sight,
    blind,
    turn_in_story,
)
from scenetale_models.encoder.terms import TermPredictor, chances
from scenetale_models.lexicon import SPECIAL, Lexicon
from scenetale_models.training.imagining import Imagination
from scenetale_models.training.lessons import GIVEN_TERMS, REGION_STEP, Lessons
from scenetale_models.training.term_predictor import predict

STORY_SHARE, ASIDES_TAUGHT, SEEN_WEIGHT = 0.2, 0.35, 1.5
BUCKETS = 6
APT_SHARE = 0.35
"""Of the captions of one length, the share that keeps its voice: those that say the most."""


class Batch(NamedTuple):
    """Lone sentences, or those of stories, one story after another."""

    sight: Sight
    words: Tensor
    in_skeleton: Tensor
    wanted: Tensor
    """Which sentences are to be imitated. The others are only their stories' context."""
    story_sizes: Tensor
    clip_rows: Tensor
    footage: Footage | None


def coin(like: Tensor, chance: float, dimensions: int = 1) -> Tensor:
    """True by `chance`, drawn along the first `dimensions` and shaped to multiply `like`."""
    shape = like.shape[:dimensions] + (1,) * (like.dim() - dimensions)
    return torch.rand(shape, device=like.device) < chance


def with_given_terms(sight: Sight, terms: Tensor, frames: Tensor) -> Sight:
    """Half of the verbs are left as their frames alone, for the style to word as it likes."""
    given, their_frames = (terms > 0).any(1, keepdim=True), frames[terms]
    terms = terms * ~((their_frames > 0) & coin(terms, 0.5, 2))
    return sight._replace(
        terms=torch.where(given, terms, sight.terms),
        frames=their_frames,
        chances=sight.chances * ~given,
    )


class Batches:
    def __init__(
        self, lessons: Lessons, lexicon: Lexicon, imagination: Imagination, predictor: TermPredictor
    ) -> None:
        self.lessons, self.imagination, self.predictor = lessons, imagination, predictor
        self.frames = frame_table(lexicon).to(lessons.words.device)
        self.term_of = lessons.words.new_tensor(lexicon.term_of)
        held_out, seen = (
            lessons.held_out[lessons.subject],
            lessons.subject < len(lessons.embeddings),
        )
        self.weights = (
            lessons.weight * lessons.usable * ~held_out * torch.where(seen, SEEN_WEIGHT, 1)
        )
        photos = ~lessons.is_clip[lessons.subject]
        self.held_out = (held_out & lessons.usable & photos).nonzero()[::3, 0][:512]
        told = lessons.usable & (lessons.voice == VOICES.index("story"))
        self.story_weights = (told[lessons.stories] * (lessons.stories >= 0)).sum(1).sqrt() + 0.1

    def draw(self, size: int) -> Batch:
        """Stories, or lone sentences of about one length: padding costs as much as words do."""
        lessons = self.lessons
        if len(lessons.stories) and torch.rand(()) < STORY_SHARE:
            chosen = torch.multinomial(self.story_weights, size // 2, True)
            return self.of_stories(lessons.stories[chosen])
        rows = torch.multinomial(self.weights, BUCKETS * size, True)
        used = lessons.words[rows] > 0
        lengths = used.sum(1) + (used & lessons.in_skeleton[rows]).sum(1)
        buckets = rows[lengths.argsort()].view(BUCKETS, size)
        batch = self.of_sentences(buckets[torch.randint(BUCKETS, ())], shaken=True)
        return batch._replace(sight=self._with_apt_voices(batch.sight, batch.words))

    def of_stories(self, stories: Tensor) -> Batch:
        told, turn = stories >= 0, torch.arange(stories.shape[1], device=stories.device)
        batch, sizes = self.of_sentences(stories[told], shaken=True), told.sum(1)
        before = self.lessons.words[stories.roll(1, 1), :PREVIOUS] * (turn > 0)[:, None]
        sight = batch.sight._replace(
            turn=turn_in_story(turn, sizes[:, None])[told], previous=before[told]
        )
        return batch._replace(sight=sight, story_sizes=sizes.cpu())

    @torch.no_grad()
    def of_sentences(self, rows: Tensor, shaken: bool) -> Batch:
        lessons = self.lessons
        subjects, words = lessons.subject[rows], lessons.words[rows]
        in_skeleton = lessons.in_skeleton[rows] & (words > 0)
        sight = self._sight(subjects, shaken)._replace(
            voice=lessons.voice[rows], style=lessons.style[rows]
        )
        length = in_skeleton.sum(1).clamp(max=LENGTHS - 1)
        sight = sight._replace(length=length * coin(length, 0.4 * shaken))

        clip_rows = (subjects < len(lessons.clip_objects)).nonzero()[:, 0]
        clips = subjects[clip_rows]
        footage = Footage(
            lessons.clip_appearances[clips].float(),
            lessons.clip_motions[clips].float(),
            lessons.clip_objects[clips],
            lessons.clip_regions[clips] * REGION_STEP,
        )
        aside = sight.voice == VOICES.index("aside")
        wanted = lessons.usable[rows] & (~aside | coin(aside, ASIDES_TAUGHT))
        return Batch(
            sight,
            words,
            in_skeleton,
            wanted,
            rows[:0],
            clip_rows,
            footage if len(clips) else None,
        )

    def _with_apt_voices(self, sight: Sight, words: Tensor) -> Sight:
        """Captions that miss their picture's likely terms teach English in a voice never used."""
        said = (sight.terms[..., None] == self.term_of[words][:, None]).any(-1) & (sight.terms > 0)
        aptness = (sight.chances * said).sum(1) / sight.chances.sum(1).clamp(min=1e-3)
        voice = sight.voice
        for name in ("people", "clip"):
            own = voice == VOICES.index(name)
            least = aptness.where(own, torch.nan).nanquantile(1 - APT_SHARE)
            voice = voice.masked_fill(own & (aptness < least), VOICES.index("album"))
        return sight._replace(voice=voice)

    def _sight(self, subjects: Tensor, shaken: bool) -> Sight:
        lessons, sight = self.lessons, blind(len(subjects), subjects.device)
        pictured = (lessons.bags[subjects, :1] > 0) | (subjects < len(lessons.embeddings))[:, None]
        embeddings = self.imagination.embeddings(subjects)
        # It has seen these subjects; its dropout makes it as unsure as it is of new ones.
        likely = chances(predict(self.predictor.train(shaken), lessons, subjects, embeddings))
        likely[:, : len(SPECIAL)] = 0
        best = F.pad(likely, (0, TERMS)).topk(TERMS)
        seen = (subjects < len(lessons.embeddings))[:, None, None]
        own = subjects.clamp(max=len(lessons.embeddings) - 1)
        gist, regions = (
            embeddings @ lessons.to_gist * pictured,
            lessons.regions[own] * REGION_STEP * seen,
        )
        if shaken:
            # Else the narrator learns each training photo by heart.
            gist = (gist + 0.5 * torch.randn_like(gist) * pictured) * coin(gist, 0.7)
            noise = 0.4 * torch.randn_like(regions) * regions.any(-1, keepdim=True)
            regions = (regions + noise) * coin(regions, 0.7)
        places = torch.cat(
            [lessons.boxes[own] * seen, lessons.scores[subjects, :OBJECTS, None]], -1
        )
        sight = sight._replace(
            gist=gist,
            terms=best.indices * pictured * (best.values > 0),
            chances=best.values.clamp(min=1e-3),
            objects=lessons.objects[subjects],
            attributes=lessons.attributes[subjects],
            relations=lessons.relations[subjects],
            places=places / 255,
            regions=regions,
        )
        given = F.pad(lessons.given_terms[subjects], (0, TERMS - GIVEN_TERMS))
        return with_given_terms(sight, given, self.frames)
