"""Trains the term predictor on which words people used of each picture."""

import torch
from torch import Tensor
from torch.nn import functional as F

from scenetale_models.encoder.terms import TermPredictor, chances, mentions
from scenetale_models.lexicon import PAD
from scenetale_models.training.imagining import Imagination
from scenetale_models.training.lessons import Lessons
from scenetale_models.training.optimising import optimise, reduced_precision
from scenetale_models.wordlists import CLASS_COUNT

BATCH, SEEN_WEIGHT, RATE, DECAY = 256, 3.0, 1.5e-3, 0.1


def predict(
    predictor: TermPredictor, lessons: Lessons, subjects: Tensor, embeddings: Tensor
) -> Tensor:
    boxes = lessons.labels[subjects], lessons.scores[subjects] / 255
    with reduced_precision(subjects.device):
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


def train_term_predictor(lessons: Lessons, imagination: Imagination, steps: int) -> TermPredictor:
    device, terms = lessons.bags.device, len(imagination.vectors)
    predictor = TermPredictor(terms).to(device)
    weights = ~lessons.held_out * lessons.describers.clamp(max=5) ** 0.5
    weights[: len(lessons.embeddings)] *= SEEN_WEIGHT
    uses = torch.bincount(
        lessons.bags.flatten(), weights.repeat_interleave(lessons.bags.shape[1]), terms
    )
    with torch.no_grad():
        predictor.centre.copy_(lessons.centre)
        predictor.term_vectors.copy_(imagination.vectors)
        predictor.habit.bias.copy_(((uses + 1) / weights.sum() / 4).log())
        predictor.habit.weight.mul_(0.1)

    def losses(subjects: Tensor) -> tuple[Tensor, Tensor]:
        """Each term is a Poisson count, of which we know only whether it is zero."""
        log_rates = predict(predictor, lessons, subjects, imagination.embeddings(subjects))
        expected, bags = (
            mentions(log_rates, lessons.describers[subjects, None]),
            lessons.bags[subjects],
        )
        of_used = expected.gather(1, bags)
        used = (of_used + (-torch.expm1(-of_used) + 1e-9).log()) * (bags != PAD)
        return (expected.sum(1) - used.sum(1)).mean(), log_rates

    def check() -> str:
        held = (lessons.held_out & (lessons.describers >= 5) & ~lessons.is_clip).nonzero()[:, 0]
        if not len(held):
            return ""
        loss, log_rates = losses(held)
        best = chances(log_rates).topk(8)
        right = (best.indices[..., None] == lessons.bags[held, None]).any(-1).float().mean()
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
