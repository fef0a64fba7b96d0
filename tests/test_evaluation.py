import json
import subprocess
import sys

import pytest

from scenetale_core.records import Record
from scenetale_models.evaluation.captions import measure_captions
from scenetale_models.evaluation.relations import measure_relations
from scenetale_models.evaluation.stories import measure_stories


def test_right_words_and_invented_things_are_counted():
    rows = [
        {"captions": ["A hot dog on a plate."], "boxes": [["hot dog", 0, 0, 1, 1]]},
        {"captions": ["Two cats sleep."], "boxes": [["cat", 0, 0, 1, 1]]},
    ]
    figures = measure_captions(rows, ["A man with a hot dog.", "A sleeping cat."], meteor=False)
    assert (figures["right_words"], figures["precision"]) == (2, 0.8)
    assert (figures["invented"], figures["chair_s"], figures["chair_i"]) == (0.5, 0.5, 0.333)


@pytest.mark.parametrize(
    ("box", "predicate", "pairs", "triples"),
    [
        ((0, 0.5, 1, 1), "riding", 1, 1),
        ((0, 0.5, 1, 1), "near", 1, 0),
        ((0, 0.9, 1, 1), "riding", 0, 0),
    ],
)
def test_a_relation_needs_its_boxes_and_a_fitting_predicate(box, predicate, pairs, triples):
    true = {
        "predicate": "surf",
        "object": "surfboard",
        "subject_box": [0, 0, 1, 0.5],
        "object_box": [0, 0.5, 1, 1],
    }
    record = Record(
        uri="a",
        objects=[
            {"label": "person", "box": (0, 0, 1, 0.5), "score": 1},
            {"label": "surfboard", "box": box, "score": 1},
        ],
        relations=[{"subject": 0, "predicate": predicate, "object": 1, "score": 1}],
    )
    assert measure_relations([{"relations": [true]}], [record]) == {
        "pairs": pairs,
        "triples": triples,
    }


def test_a_story_that_says_one_thing_twice_is_caught():
    rows = [
        {
            "files": ["a", "b"],
            "sentences": ["we saw a dog", "it rained"],
            "descriptions": [["a dog"], ["rain"]],
        }
    ]
    figures = measure_stories(rows, {("a", "b"): ["We saw a dog."] * 2}, meteor=False)
    assert [figures[name] for name in ("grounded", "narrative", "same_opening", "repeats")] == [
        0.5,
        1,
        1,
        1,
    ]


@pytest.mark.shared
def test_the_command_agrees_with_the_reference_scorer(cli, shared_data):
    folder = shared_data / "eval/coco"
    scorer = [sys.executable, shared_data.parent / "score.py", folder, folder / "peer.jsonl"]
    reference = json.loads(subprocess.check_output(scorer))
    figures = json.loads(cli("eval", folder, "--results", folder / "peer.jsonl").stdout)
    assert figures.items() >= reference.items()
    assert figures.keys() >= {"bleu4", "rouge_l", "chair_i"}
