"""Measures of captions against people's."""

import re
import shutil
from collections.abc import Sequence

from scenetale_models.evaluation.text import content_words, mean, normalised, tokens
from scenetale_models.wordlists import CLASS_NAMES, CLASSES_OF, COMPOUNDS

SOMEBODY = re.compile(
    r"\b(?:(?:wo)?m[ae]n|people|child(?:ren)?|lad(?:y|ies)|crowd|someone|passengers|pedestrians"
    r"|bride|groom|(?:family|couple)(?! of)|(?:person|boy|girl|kid|guy|player|skier|surfer|rider"
    r"|skateboarder|snowboarder|toddler|chef|worker|tourist)s?)\b"
)


def overlap_measures(
    said: Sequence[str], references: Sequence[Sequence[str]], meteor: bool = True
) -> dict[str, float]:
    """BLEU-4, ROUGE-L and CIDEr-D, and METEOR where Java is present; each times 100."""
    from pycocoevalcap.bleu.bleu import Bleu
    from pycocoevalcap.cider.cider import Cider
    from pycocoevalcap.meteor.meteor import Meteor
    from pycocoevalcap.rouge.rouge import Rouge

    texts = (
        dict(enumerate([*map(normalised, row)] for row in references)),
        dict(enumerate([normalised(text)] for text in said)),
    )
    figures = {
        "cider": Cider().compute_score(*texts)[0],
        "bleu4": Bleu(4).compute_score(*texts, verbose=0)[0][-1],
        "rouge_l": Rouge().compute_score(*texts)[0],
    }
    if meteor and shutil.which("java"):
        figures["meteor"] = Meteor().compute_score(*texts)[0]
    return {name: round(100 * float(value), 1) for name, value in figures.items()}


def named_classes(text: str) -> list[set[str]]:
    """For each noun that names one of COCO's classes, the classes that it may mean."""
    text = normalised(text)
    compounds = [compound for compound in COMPOUNDS if re.search(rf"\b{compound}\b", text)]
    for compound in compounds:
        text = text.replace(compound, "")
    nouns = [word for word in (*compounds, *tokens(text)) if word in CLASSES_OF]
    return [{CLASS_NAMES[number] for number in CLASSES_OF[noun]} for noun in nouns]


def measure_captions(
    rows: Sequence[dict], said: Sequence[str], meteor: bool = True
) -> dict[str, float]:
    """`rows` have `captions`, and for the measures of invention `boxes`, each led by its class."""
    ours = [content_words(text) for text in said]
    right = [len(words & content_words(*row["captions"])) for words, row in zip(ours, rows)]
    figures = overlap_measures(said, [row["captions"] for row in rows], meteor)
    figures["right_words"] = round(mean(right), 2)
    figures["precision"] = round(sum(right) / max(sum(map(len, ours)), 1), 3)
    false_nouns, false_people = [], []
    for row, text in zip(rows, said):
        if "boxes" not in row:
            continue
        boxed, described = {box[0] for box in row["boxes"]}, " . ".join(row["captions"])
        there = boxed.union(*named_classes(described))
        false_nouns.append([classes.isdisjoint(there) for classes in named_classes(text)])
        if "person" not in boxed and not SOMEBODY.search(normalised(described)):
            false_people.append(bool(SOMEBODY.search(normalised(text))))
    if false_nouns:
        # CHAIR (Rohrbach et al. 2018), by sentence and by instance.
        figures["chair_s"] = mean([any(flags) for flags in false_nouns])
        figures["chair_i"] = mean([flag for flags in false_nouns for flag in flags])
        figures["invented"] = mean(false_people)
    return figures
