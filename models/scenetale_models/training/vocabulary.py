"""Chooses the narrator's words from the training text."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache

import snowballstemmer

from scenetale_models.lexicon import PAD, SPECIAL, Lexicon
from scenetale_models.training.corpus import Corpus
from scenetale_models.training.parsing import COLOURS, Parsed
from scenetale_models.wordlists import CLASSES_OF, FUNCTION, NEVER, PEOPLE

LEAST_USES, MOST_WORDS = 5, 8_000
MOST_ATTRIBUTES, MOST_PREDICATES = 32, 56
NOT_NAMES = {"i", "a", "tv", "wii", "christmas", "halloween", "frisbee", "ferris wheel", "suv"}
NOT_ATTRIBUTES = set(
    "different various multiple single nice haired colored aged pretty beautiful cute smart high "
    "new public double flat commercial professional lone grey".split()
)
stem = cache(snowballstemmer.stemmer("english").stemWord)


def proper_names(texts: Iterable[str]) -> set[str]:
    """Words that are mostly capitalised in mid-sentence, by writers who use capitals that way."""
    uses: Counter[str] = Counter()
    for text in texts:
        words = re.findall(r"[A-Za-z]+", text)
        if words and words[0][0].isupper() and sum(w[0].isupper() for w in words) < len(words) / 2:
            uses.update(word.title() if word[0].isupper() else word for word in words[1:])
    names = {w.lower() for w, n in uses.items() if w[0].isupper() and n > uses[w.lower()]}
    return names - NOT_NAMES - CLASSES_OF.keys() - FUNCTION


def is_plain_word(word: str) -> bool:
    spelled = re.fullmatch(r"[a-z]{2,}(?: [a-z]+|'t)?|a|i|,|'s", word)
    return (
        bool(spelled)
        and word not in NEVER
        and word not in ("mr", "mrs", "organization", "location")
    )


def gerund(predicate: str, gerunds: dict[str, str]) -> str:
    first, space, rest = predicate.partition(" ")
    passive = first in FUNCTION or first.endswith("ed")
    return predicate if passive else gerunds.get(stem(first), first) + space + rest


def gerunds_by_stem(words: Iterable[str]) -> dict[str, str]:
    return {stem(word): word for word in words if word.endswith("ing")}


def build_lexicon(corpus: Corpus, parsed: dict[str, Parsed]) -> Lexicon:
    descriptions = [parsed[text] for subject in corpus.subjects for text in subject.captions]
    narration = [text for tale in corpus.tales for text in tale.sentences]
    narration += [text for texts in corpus.styles.values() for text in texts]
    described = Counter(word for sentence in descriptions for word in sentence.words)
    narrated = Counter(word for text in narration for word in parsed[text].words)
    # Clips' captions and lone story sentences are in lower case, and their names cannot be told.
    unchecked = {text for s in corpus.subjects if s.voice == "clip" for text in s.captions}
    unchecked |= {t.sentences[0] for t in corpus.tales if len(t.sentences) == 1}
    checked = Counter(w for text, p in parsed.items() if text not in unchecked for w in p.words)
    names, uses = proper_names(parsed), described + narrated
    least = LEAST_USES if len(descriptions) > 10_000 else 1
    words = [
        word
        for word, count in uses.most_common()
        if count >= least
        and checked[word] >= least // 2
        and is_plain_word(word)
        and word not in names
    ]
    words = [w for rank, w in enumerate(words) if rank < MOST_WORDS or described[w] >= least]

    tagged = Counter(
        pair for p in parsed.values() for pair in zip(p.words, (t[:2] for t in p.tags))
    )
    heads = Counter(p.words[phrase.head] for p in parsed.values() for phrase in p.phrases)
    everywhere = Counter(word for p in parsed.values() for word in p.words)
    last = Counter(p.words[-1] for p in parsed.values() if p.words)

    def family(word: str) -> tuple[str, bool]:
        """Keeps a park apart from parked."""
        return stem(word), tagged[word, "NN"] > everywhere[word] / 2

    commonest: dict[tuple[str, bool], str] = {}
    family_uses: Counter[tuple[str, bool]] = Counter()
    for word in sorted(words, key=lambda word: -described[word]):
        if word not in FUNCTION:
            commonest.setdefault(family(word), word)
            family_uses[family(word)] += described[word]
    terms = [word for key, word in commonest.items() if family_uses[key] >= least]
    ordered = [*SPECIAL, *dict.fromkeys([*terms, *words])]
    ids = {word: number for number, word in enumerate(ordered)}
    ratio = described.total() / max(narrated.total(), 1)
    frames = {stem(verb): names[0] for verb, names in corpus.frames.items() if names}
    verbs = {
        w: frames[stem(w)]
        for w in commonest.values()
        if stem(w) in frames and tagged[w, "VB"] > everywhere[w] / 2
    }
    frame_numbers = {frame: number for number, frame in enumerate(sorted({*verbs.values()}), 1)}
    return Lexicon(
        words=ordered,
        term_count=len(SPECIAL) + len(terms),
        term_of=[
            PAD if w in FUNCTION or w in SPECIAL else ids[commonest[family(w)]] for w in ordered
        ],
        nouns=[w for w in words if heads[w] > everywhere[w] / 20],
        things=[w for w in terms if heads[w] > everywhere[w] * 0.45],
        concrete=[w for w in words if w not in FUNCTION and described[w] > ratio * narrated[w] / 3],
        endings=[w for w in words if last[w] > everywhere[w] / (8 if w in FUNCTION else 60)],
        attributes=_commonest_attributes(descriptions, ids, tagged, everywhere),
        predicates=_commonest_predicates(descriptions, ids),
        frame_of={word: frame_numbers[frame] for word, frame in verbs.items()},
        styles=["plain", *corpus.styles],
    )


def _commonest_attributes(
    descriptions: list[Parsed], ids: dict[str, int], tagged: Counter, uses: Counter
) -> list[str]:
    counts = Counter(
        word
        for sentence in descriptions
        for phrase in range(len(sentence.phrases))
        if sentence.noun(phrase) in CLASSES_OF
        for word in sentence.attributes(phrase)
        if word in ids and (word in COLOURS or tagged[word, "JJ"] > uses[word] / 2)
        if word not in PEOPLE and word not in NOT_ATTRIBUTES
    )
    return list(
        dict.fromkeys(["white", "black", *(w for w, _ in counts.most_common(MOST_ATTRIBUTES))])
    )


def _commonest_predicates(descriptions: list[Parsed], ids: dict[str, int]) -> list[str]:
    gerunds = gerunds_by_stem(reversed(ids))
    counts = Counter(
        gerund(predicate, gerunds)
        for sentence in descriptions
        for subject, predicate, target in sentence.triples
        if sentence.noun(subject) in CLASSES_OF and sentence.noun(target) in CLASSES_OF
    )
    usable = [
        p
        for p, _ in counts.most_common()
        if p not in ("of", "has", "for", "as", "talking about")
        and all(w in ids for w in p.split(" "))
    ]
    return list(dict.fromkeys(["near", *usable[:MOST_PREDICATES]]))
