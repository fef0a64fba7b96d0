"""Trains attributes and relations on what captions say of the things that were boxed.

A caption does not say which box it means, so all boxes of a noun's classes stand as one bag.
"""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from scenetale_core.scene import REGION_WIDTH
from scenetale_models.encoder.backbones import Glimpses
from scenetale_models.encoder.graphs import sure_boxes
from scenetale_models.encoder.heads import KINDS, GraphHeads
from scenetale_models.encoder.regions import VIEWS
from scenetale_models.lexicon import Lexicon
from scenetale_models.training.looking import Looker
from scenetale_models.training.optimising import optimise, principal_axes
from scenetale_models.training.parsing import COLOURS, Parsed
from scenetale_models.training.vocabulary import gerund, gerunds_by_stem
from scenetale_models.wordlists import CLASS_COUNT, CLASSES_OF, PERSON

BATCH, EPOCHS = 128, 6
PHOTO_TEXTS = [
    f"a photo of {subject}"
    for subject in "people|an animal|a landscape|a street|a room|food|an object|a sign|a building|"
    "a computer on a desk|a machine|a painting|a drawing|a logo|a cartoon|a pattern".split("|")
]


def triples(
    sentences: Sequence[Parsed], lexicon: Lexicon, gerunds: dict[str, str]
) -> Iterator[tuple]:
    """Subject's classes, object's classes, and the predicate's number or -1 for a rare one."""
    for sentence in sentences:
        for subject, predicate, target in sentence.triples:
            ends = [CLASSES_OF.get(sentence.noun(end)) for end in (subject, target)]
            if all(ends) and predicate != "of":
                said = gerund(predicate, gerunds)
                known = [p for p in (said, said.split(" ")[0]) if p in lexicon.predicates]
                yield *ends, lexicon.predicates.index(known[0]) if known else -1


def train_graph_heads(
    glimpses: Glimpses,
    captions: list[list[Parsed]],
    all_sentences: list[Parsed],
    lexicon: Lexicon,
    looker: Looker,
) -> GraphHeads:
    kind_texts = [text for texts in KINDS.values() for text in texts] + PHOTO_TEXTS
    heads = GraphHeads(lexicon, len(kind_texts))
    labels, scores, boxes, features = sure_boxes(glimpses)
    used = torch.cat([torch.ones(len(scores), len(VIEWS)), scores], 1) > 0
    stride = len(scores) // 4000 + 1
    sample = features[::stride][used[::stride]].float()
    heads.centre.copy_(sample.mean(0))
    heads.kind_vectors.copy_(torch.from_numpy(looker.texts(kind_texts)))

    def contrasts(words: Sequence[str]) -> Tensor:
        vectors = torch.from_numpy(looker.texts([f"a photo of a {word} thing" for word in words]))
        return F.normalize(vectors - vectors.mean(0), dim=-1)

    heads.attributes.vectors.copy_(contrasts(lexicon.attributes))
    # Colours hardly vary next to what a thing is, and would not make the principal axes.
    colours = contrasts(sorted(COLOURS - {"grey", "tan", "gold"})).T
    axes = torch.cat(
        [colours, principal_axes(heads.centred(sample), REGION_WIDTH - colours.shape[1])], 1
    )
    heads.projection.copy_(axes / (heads.centred(sample) @ axes).std(0).clamp(min=1e-2))

    gerunds = gerunds_by_stem(reversed(lexicon.words))
    counts = torch.zeros(CLASS_COUNT, CLASS_COUNT, len(lexicon.predicates))
    for subjects, targets, predicate in triples(all_sentences, lexicon, gerunds):
        if predicate >= 0:
            for target in targets:
                counts.numpy()[subjects[0], target, predicate] += 1 / len(targets)
    usual = counts.sum(1, keepdim=True) + 0.1
    heads.relations.prior.copy_((counts + usual / usual.sum(-1, keepdim=True)).log())

    def among(photo: int, classes: list[int]) -> Tensor:
        return torch.isin(labels[photo], torch.tensor(classes)) & (scores[photo] > 0)

    related = [
        (photo, among(photo, subjects)[:, None] & among(photo, targets), predicate)
        for photo, sentences in enumerate(captions)
        for subjects, targets, predicate in triples(sentences, lexicon, gerunds)
    ]
    related = [
        (photo, pairs, p) for photo, pairs, p in related if pairs.fill_diagonal_(False).any()
    ]
    described = [
        (photo, among(photo, classes), lexicon.attributes.index(word))
        for photo, sentences in enumerate(captions)
        for sentence in sentences
        for phrase in range(len(sentence.phrases))
        if (classes := CLASSES_OF.get(sentence.noun(phrase)))
        for word in sentence.attributes(phrase)
        if word in lexicon.attributes and not (PERSON in classes and word in COLOURS)
    ]
    described = [example for example in described if example[1].any()]

    def draw(examples: list[tuple]) -> tuple[Tensor, Tensor, Tensor]:
        photos, bags, answers = zip(*(examples[i] for i in torch.randint(len(examples), [BATCH])))
        return torch.tensor(photos), torch.stack(bags), torch.tensor(answers)

    def attribute_loss() -> Tensor:
        photos, bags, answers = draw(described)
        sizes = (boxes[photos, :, 2:] - boxes[photos, :, :2]).prod(-1)
        meant = (sizes * bags).argmax(1)
        looks = heads.centred(features[photos, len(VIEWS) + meant])
        return F.cross_entropy(heads.attributes(labels[photos, meant], looks), answers)

    def relation_loss() -> Tensor:
        photos, bags, answers = draw(related)
        looks = heads.centred(features[photos])
        pairs, how = heads.relations(
            labels[photos], scores[photos], boxes[photos], looks[:, 0], looks[:, len(VIEWS) :]
        )
        pairs, bags = pairs.flatten(1), bags.flatten(1)
        # The caption's relation is at least one pair of the bag, and none outside it.
        absent = F.logsigmoid(-pairs)
        found = (-torch.expm1((absent * bags).sum(1)) + 1e-6).log() + (absent * ~bags).sum(1)
        meant = pairs.masked_fill(~bags, -torch.inf).log_softmax(1).detach()
        said = how.flatten(1, 2).log_softmax(-1)[torch.arange(BATCH), :, answers]
        return -(found + (meant + said).logsumexp(1) * (answers >= 0)).mean()

    if described:
        optimise(heads.attributes, attribute_loss, EPOCHS * len(described) // BATCH + 1, 2e-3)
    if related:
        optimise(heads.relations, relation_loss, EPOCHS * len(related) // BATCH + 1, 2e-3)
    return heads.eval()
