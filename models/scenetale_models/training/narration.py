"""The narrator's loss: both of Skeleton Key's stages in one pass, with TRL."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from scenetale_models.decoder.narrator import Narrator
from scenetale_models.decoder.sight import blind, places_of
from scenetale_models.lexicon import DRESS, PAD, START
from scenetale_models.training.batches import Batch
from scenetale_models.training.optimising import reduced_precision

RIVAL_DRAWS, LEAST_CHANCE = 6000, 0.04


@dataclass(frozen=True)
class Teacher:
    """Teacher-recommended learning (Zhang et al. 2020), from a frozen language model.

    The loss is weight * KL(its top_k next words, at a temperature) + (1 - weight) * cross-entropy.
    """

    model: Narrator
    top_k: int
    temperature: float
    weight: float


def predictions(narrator: Narrator, batch: Batch, among: Tensor) -> tuple[Tensor, Tensor]:
    """The logits of the words `among`, and the right word, for each place in the batch."""
    words, sight, sentences = narrator.vocabulary(), batch.sight, batch.words
    context = words.new_zeros(len(sentences), 2, words.shape[1])
    if len(batch.story_sizes):
        context = narrator.album_context(sight, batch.story_sizes, words).float()
    if batch.footage:
        context[batch.clip_rows] = narrator.clip_context(batch.footage, words).float()
    sight, sentences, context = (
        sight.take(batch.wanted),
        sentences[batch.wanted],
        context[batch.wanted],
    )
    reading = narrator.read(sight, context, words)

    in_skeleton = batch.in_skeleton[batch.wanted] if narrator.design.skeleton else sentences != PAD
    skeletons = (sentences * in_skeleton).gather(1, places_of(in_skeleton))
    given = F.pad(skeletons, (1, 0), value=START)
    answers = F.pad(skeletons, (0, 1)).scatter(1, in_skeleton.sum(1, keepdim=True), DRESS)
    x = narrator.inputs(given, slice(given.shape[1]), 0, words)
    if narrator.design.skeleton:
        given = F.pad(sentences[:, :-1], (1, 0), value=DRESS)
        due = (in_skeleton.cumsum(1) - in_skeleton.long()).clamp(max=skeletons.shape[1] - 1)
        aims = narrator.aims(skeletons, reading.memory, words).take_along_dim(due[..., None], 1)
        x = torch.cat([x, narrator.inputs(given, slice(given.shape[1]), 1, words) + aims], 1)
        answers = torch.cat([answers, sentences], 1)
    order = places_of(answers != PAD)
    x, answers = x.take_along_dim(order[..., None], 1), answers.gather(1, order)
    causal = torch.ones(x.shape[1], x.shape[1], dtype=torch.bool, device=x.device).tril()
    states = narrator.write(x, causal, reading)[answers != PAD]
    return narrator.logits(states, words, among), answers[answers != PAD]


def text_only(batch: Batch) -> Batch:
    sight = blind(len(batch.words), batch.words.device)
    sight = sight._replace(voice=batch.sight.voice, style=batch.sight.style)
    return batch._replace(sight=sight, story_sizes=batch.story_sizes[:0], footage=None)


def rivals(narrator: Narrator, batch: Batch) -> tuple[Tensor, Tensor]:
    """Sampled softmax: the batch's words and a draw of the rest, with the log chance of each."""
    chances = (narrator.usage * RIVAL_DRAWS).clamp(LEAST_CHANCE if narrator.training else 1, 1)
    chances[batch.words.flatten()] = chances[DRESS] = 1
    among = (torch.rand_like(chances) < chances).nonzero()[:, 0]
    return among, chances[among].log()


def narration_loss(narrator: Narrator, batch: Batch, teacher: Teacher | None = None) -> Tensor:
    among, log_chances = rivals(narrator, batch)
    with reduced_precision(batch.words.device):
        logits, answers = predictions(narrator, batch, among)
        if teacher:
            with torch.no_grad():
                advice = predictions(teacher.model, text_only(batch), among)[0]
                best = advice.topk(min(teacher.top_k, len(among)))
    scores = (logits - log_chances).log_softmax(-1)
    right = torch.searchsorted(among, answers)
    if not teacher:
        return F.nll_loss(scores, right)
    scores = scores.gather(1, torch.cat([right[:, None], best.indices], 1))
    advised = (best.values / teacher.temperature).softmax(-1)
    divergence = F.kl_div(scores[:, 1:], advised, reduction="batchmean")
    return teacher.weight * divergence - (1 - teacher.weight) * scores[:, 0].mean()
