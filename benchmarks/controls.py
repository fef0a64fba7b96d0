"""What the length factors and the styles do to captions of a labelled set.

A style counts as recognised by a classifier of real sentences that were held out of training.
"""

import argparse
import random
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

from scenetale import Captioner
from scenetale.evaluating import read_set
from scenetale_core.options import Telling
from scenetale_models.decoder.decoder import Decoder
from scenetale_models.evaluation.text import content_words, normalised
from scenetale_models.training.corpus import read_corpus


def judge_styles(corpus, plain):
    """Tells each style from all the others, and from `plain` captions."""
    real = {"plain": plain, **corpus.held_out_styles}
    names, texts = zip(*((name, normalised(t)) for name, ts in real.items() for t in ts))
    model = LogisticRegression(alpha=0.1, class_weight="balanced", max_iter=1000)
    judge = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), model)
    right = cross_val_predict(judge, texts, names) == np.array(names)
    return judge.fit(texts, names), {name: right[np.array(names) == name].mean() for name in real}


def report_factors(decoder, scenes):
    for factor in ("objects", "attributes"):
        for value in (-1, 0, 1):
            told = decoder.teller.describe(scenes, Telling(**{factor: value}))
            whole, skeleton = (np.mean([len(words) for words in part]) for part in zip(*told))
            print(
                f"{factor} {value:+}: {whole:.1f} words, {skeleton:.1f} in the skeleton and "
                f"{whole - skeleton:.1f} before its nouns; {' '.join(told[0][0])}"
            )


def report_styles(decoder, scenes, rows, judge, on_real):
    plain = [told.caption for told in decoder.tell(scenes)]
    right = [content_words(p) & content_words(*row["captions"]) for p, row in zip(plain, rows)]
    for style in decoder.manifest.styles:
        styled = [told.caption for told in decoder.tell(scenes, Telling(style=style))]
        kept = sum(len(r & content_words(s)) for r, s in zip(right, styled)) / sum(map(len, right))
        changed = np.mean([p != s for p, s in zip(plain, styled)])
        recognised = np.mean(judge.predict(list(map(normalised, styled))) == style)
        print(
            f"{style}: keeps {kept:.0%}, changes {changed:.0%}, recognised {recognised:.0%} "
            f"(real text {on_real[style]:.0%}); {styled[0]}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="a folder with index.jsonl")
    parser.add_argument("corpus", type=Path, help="the training text")
    arguments = parser.parse_args()
    rows, decoder = read_set(arguments.set, None), Decoder()
    records = Captioner().caption([row["file"] for row in rows])
    scenes, rows = zip(
        *((r.scene, row) for r, row in zip(records, rows) if r.scene.kind == "photo")
    )
    report_factors(decoder, scenes)
    plain = random.Random(0).sample([text for row in rows for text in row["captions"]], len(rows))
    report_styles(decoder, scenes, rows, *judge_styles(read_corpus(arguments.corpus, None), plain))


if __name__ == "__main__":
    main()
