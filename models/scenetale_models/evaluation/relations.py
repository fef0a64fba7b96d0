"""Measures of relations against V-COCO's boxed pairs of a person and an object."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from scenetale_core.records import Record
from scenetale_models.encoder.regions import overlap
from scenetale_models.evaluation.text import content_words, mean

ALSO_RIGHT = {
    "carry": ["hold"],
    "hit": ["play", "swing"],
    "hold": ["carry", "swing", "use"],
    "lay": ["lie", "sleep"],
    "look": ["watch"],
    "talk_on_phone": ["use"],
    "work_on_computer": ["type", "use"],
} | {verb: ["ride", "stand"] for verb in ("jump", "skateboard", "ski", "snowboard", "surf")}


def measure_relations(rows: Sequence[dict], records: Sequence[Record]) -> dict[str, float]:
    """The share of pairs among a photo's first ten relations, and with a fitting predicate."""
    found, named = [], []
    for row, record in zip(rows, records):
        verbs: dict[tuple, list[str]] = defaultdict(list)
        for true in row["relations"]:
            pair = true["object"], (*true["subject_box"], *true["object_box"])
            verbs[pair] += [true["predicate"], *ALSO_RIGHT.get(true["predicate"], [])]
        for (label, boxes), fitting in verbs.items():
            predicate = _predicate_of(record, label, np.reshape(boxes, (2, 4)))
            found.append(bool(predicate))
            named.append(
                bool(content_words(predicate) & content_words(*(v.split("_")[0] for v in fitting)))
            )
    return {"pairs": mean(found), "triples": mean(named)}


def _predicate_of(record: Record, label: str, boxes: np.ndarray) -> str:
    for relation in record.relations[:10]:
        subject, target = record.objects[relation.subject], record.objects[relation.object]
        ours = np.array([subject.box or (0,) * 4, target.box or (0,) * 4])
        if target.label == label and (overlap(ours, boxes) >= 0.5).all():
            return relation.predicate
    return ""
