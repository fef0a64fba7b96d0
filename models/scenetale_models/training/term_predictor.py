"""Trains the term predictor on which words people used of each picture."""

import torch
from torch import Tensor
from torch.nn import functional as F

from scenetale_models.encoder.terms import TermPredictor, chances, mentions
from scenetale_models.lexicon import PAD
from scenetale_models.training.imagining import Imagination
from scenetale_models.training.lessons import Lessons
from scenetale_models.training.optimising import optimise
from scenetale_models.wordlists import CLASS_COUNT

BATCH, SEEN_WEIGHT, RATE, DECAY = 512, 2.0, 1e-3, 0.1


def predict(
    predictor: TermPredictor, lessons: Lessons, subjects: Tensor, embeddings: Tensor
) -> Tensor:
    boxes = lessons.labels[subjects], lessons.scores[subjects] / 255
    return predictor(embeddings, *boxes, lessons.is_clip[subjects].float())


def lend_descriptions(lessons: Lessons, imagination: Imagination) -> None:
    """A photo that nobody described takes the terms of the text that fits it best."""
    seen = len(lessons.embeddings)
    wanting = (lessons.describers[:seen] == 0).nonzero()[:, 0]
    offers = seen + ((lessons.describers >= 3) & ~lessons.is_clip)[seen:].nonzero()[:, 0]
    if not len(wanting) or not len(offers):
        return

    def classes(subjects: Tensor) -> Tensor:
        return F.normalize(
            F.one_hot(lessons.labels[subjects], CLASS_COUNT).amax(1)[:, 1:].float(), dim=-1
        )

    fits = imagination.real[wanting] @ imagination.said(lessons.bags[offers]).T
    lenders = offers[(fits + 0.15 * classes(wanting) @ classes(offers).T).argmax(1)]
    lessons.bags[wanting], lessons.describers[wanting] = (
        lessons.bags[lenders],
        lessons.describers[lenders],
    )


def train_term_predictor(
    lessons: Lessons, imagination: Imagination, allowed: Tensor, steps: int
) -> TermPredictor:
    device, terms = lessons.bags.device, len(imagination.vectors)
    predictor = TermPredictor(terms).to(device)
    weights = (allowed & ~lessons.held_out) * lessons.describers.clamp(max=5) ** 0.5
    weights[: len(lessons.embeddings)] *= SEEN_WEIGHT
    uses = torch.bincount(
        lessons.bags.flatten(), weights.repeat_interleave(lessons.bags.shape[1]), terms
    )
    with torch.no_grad():
        predictor.centre.copy_(lessons.centre)
        predictor.term_vectors.copy_(imagination.vectors)
        predictor.habit.bias.copy_(((uses + 1) / weights.sum() / 4).log())
        predictor.habit.weight.mul_(0.1)

    def used(subjects: Tensor) -> Tensor:
        flags = torch.zeros(len(subjects), terms, device=device).scatter(
            1, lessons.bags[subjects], 1.0
        )
        return flags.index_fill(1, torch.tensor([PAD], device=device), 0.0)

    def losses(subjects: Tensor) -> tuple[Tensor, Tensor]:
        log_rates = predict(predictor, lessons, subjects, imagination.embeddings(subjects))
        expected = mentions(log_rates, lessons.describers[subjects, None])
        each = torch.where(used(subjects) > 0, -(-torch.expm1(-expected) + 1e-9).log(), expected)
        return each.sum(1).mean(), log_rates

    def check() -> str:
        held = (lessons.held_out & (lessons.describers >= 5) & ~lessons.is_clip).nonzero()[:, 0]
        if not len(held):
            return ""
        loss, log_rates = losses(held)
        best = chances(log_rates).topk(8)
        right = used(held).gather(1, best.indices).mean()
        return f"held out {loss:.2f}, best terms {right:.1%} right of {best.values.mean():.1%}"

    optimise(
        predictor,
        lambda: losses(torch.multinomial(weights, BATCH, True))[0],
        steps,
        RATE,
        DECAY,
        check,
    )
    return predictor
