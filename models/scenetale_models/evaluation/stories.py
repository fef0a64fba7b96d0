"""Measures of stories against people's stories and descriptions of the same photos."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from scenetale_models.evaluation.captions import overlap_measures
from scenetale_models.evaluation.text import content_words, mean, tokens

TELLS = re.compile(r"we|our|they|was|were|had|then|later|\w{3,}ed")
Album = tuple[str, ...]


def measure_stories(
    rows: Sequence[dict], told: Mapping[Album, Sequence[str]], meteor: bool = True
) -> dict[str, float]:
    """`rows` have `files`, `sentences` and `descriptions`; `told` has our sentences."""
    shown: dict[str, set[str]] = defaultdict(set)
    references: dict[Album, list[str]] = defaultdict(list)
    for row in rows:
        references[tuple(row["files"])].append(" ".join(row["sentences"]))
        for file, descriptions in zip(row["files"], row["descriptions"]):
            shown[file] |= content_words(*descriptions)
    said = [(file, text) for album, texts in told.items() for file, text in zip(album, texts)]
    openings = Counter(tuple(tokens(text)[:2]) for _, text in said)
    return {
        **overlap_measures(
            [" ".join(t) for t in told.values()], [references[a] for a in told], meteor
        ),
        "grounded": mean(
            [bool(shown[file] & content_words(text)) for file, text in said if shown[file]]
        ),
        "narrative": mean([any(map(TELLS.fullmatch, tokens(text))) for _, text in said]),
        "same_opening": round(max(openings.values()) / len(said), 3),
        "repeats": sum(len(texts) - len(set(texts)) for texts in told.values()),
    }
