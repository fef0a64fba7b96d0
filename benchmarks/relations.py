"""The relation classifier beside its frequency prior alone, on the same boxes."""

import argparse
import itertools
from pathlib import Path

from scenetale import Captioner
from scenetale.evaluating import read_set
from scenetale_core.scene import Relation
from scenetale_models.encoder.heads import GraphHeads
from scenetale_models.evaluation.relations import measure_relations
from scenetale_models.lexicon import Lexicon
from scenetale_models.manifest import SHIPPED
from scenetale_models.wordlists import CLASS_NUMBERS

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("set", type=Path, help="a folder with index.jsonl")
rows, lexicon = read_set(parser.parse_args().set, None), Lexicon.load(SHIPPED)
counts = GraphHeads.load(SHIPPED, lexicon).relations.prior.exp()


def by_prior(record):
    """Pairs in the order of how often captions relate their classes, and of the boxes' scores."""
    boxed, relations = [thing for thing in record.objects if thing.box], []
    for (i, a), (j, b) in itertools.permutations(enumerate(boxed), 2):
        said = counts[CLASS_NUMBERS.get(a.label, 0), CLASS_NUMBERS.get(b.label, 0)]
        score = a.score * b.score * float(said.sum() / (said.sum() + 10))
        predicate = lexicon.predicates[said.argmax()]
        relations.append(Relation(subject=i, predicate=predicate, object=j, score=score))
    return record.model_copy(update={"relations": sorted(relations, key=lambda r: -r.score)})


records = Captioner().caption([row["file"] for row in rows])
print("classifier ", measure_relations(rows, records))
print("prior alone", measure_relations(rows, list(map(by_prior, records))))
