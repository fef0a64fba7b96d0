"""Splits a sentence into its skeleton and attributes, and reads its scene graph.

Rules over part-of-speech tags: dependency parsers misread captions, which often have no verb.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from scenetale_core.errors import ScenetaleError
from scenetale_models.training.memo import remembered
from scenetale_models.wordlists import COMPOUNDS, FUNCTION, PEOPLE

COLOURS = frozenset(
    "black white red blue green yellow brown pink purple orange gray grey tan silver gold".split()
)
QUANTITIES = frozenset("group couple bunch herd pair lot lots flock number piece slice".split())
LINKS = frozenset("is are was were that who which while and , to".split())
NOUNS_IN_ING = frozenset(
    "building ceiling ring painting drawing railing wedding clothing crossing evening morning wing "
    "swing thing string topping frosting icing lighting setting opening gathering meeting".split()
)


@dataclass(frozen=True, slots=True)
class Phrase:
    """A lowest noun phrase: `words[start:head]` are the attributes of `words[head]`."""

    start: int
    head: int


@dataclass(frozen=True, slots=True)
class Parsed:
    words: list[str]
    tags: list[str]
    phrases: list[Phrase]
    triples: list[tuple[int, str, int]]
    """Subject and object are places in `phrases`."""

    def noun(self, phrase: int) -> str:
        return self.words[self.phrases[phrase].head]

    def attributes(self, phrase: int) -> list[str]:
        before = self.words[self.phrases[phrase].start : self.phrases[phrase].head]
        return [word for word in before if word not in FUNCTION]

    def in_skeleton(self) -> list[bool]:
        attributes = {i for phrase in self.phrases for i in range(phrase.start, phrase.head)}
        return [i not in attributes for i in range(len(self.words))]


def split_words(text: str) -> list[str]:
    text = text.lower().replace("’", "'").replace(" n't", "n't").strip(" .!\n\t,")
    return re.findall(r"\[\w+\]|'s\b|[^\W_]+(?:'t\b)?|[^\s\w-]", text)


@cache
def _tagger() -> Any:
    try:
        import spacy

        return spacy.load("en_core_web_sm", enable=["tok2vec", "tagger"])
    except (ImportError, OSError) as error:
        raise ScenetaleError(
            "training needs the `train` extra and `python -m spacy download en_core_web_sm`"
        ) from error


def _tag(texts: list[str]) -> Iterable[str]:
    tagger = _tagger()
    from spacy.tokens import Doc

    documents = (Doc(tagger.vocab, [*split_words(text), "."]) for text in texts)
    return (" ".join(token.tag_ for token in done[:-1]) for done in tagger.pipe(documents))


def parse_all(texts: Iterable[str], work: Path) -> dict[str, Parsed]:
    distinct = list(dict.fromkeys(texts))
    tags = remembered(work / "tags.db", distinct, _tag, batch=2000)
    return {text: parse(split_words(text), row.split()) for text, row in zip(distinct, tags)}


def parse(words: list[str], tags: list[str]) -> Parsed:
    words, tags = _join_compounds(words, tags)
    tags = _mend_tags(words, tags)
    phrases = _find_phrases(words, tags)
    return Parsed(words, tags, phrases, _find_triples(words, tags, phrases))


def _join_compounds(words: list[str], tags: list[str]) -> tuple[list[str], list[str]]:
    joined: list[str] = []
    their_tags: list[str] = []
    for word, tag in zip(words, tags):
        if joined and f"{joined[-1]} {word}" in COMPOUNDS:
            joined[-1] += f" {word}"
            their_tags[-1] = "NNS" if word.endswith("s") and word != "glass" else "NN"
        else:
            joined.append(word)
            their_tags.append(tag.replace("NNP", "NN"))
    return joined, their_tags


def _mend_tags(words: list[str], tags: list[str]) -> list[str]:
    """The tagger learned from news, and takes "a man rides" for three words of one noun phrase."""
    tags, singular = list(tags), False
    for i, word in enumerate(words):
        after_noun = i > 0 and tags[i - 1].startswith("NN")
        if word in COLOURS and (word != "orange" or tags[i + 1 : i + 2] in (["NN"], ["CC"])):
            tags[i] = "JJ"
        elif after_noun and tags[i] == "NN" and word.endswith("ing") and word not in NOUNS_IN_ING:
            tags[i] = "VBG"
        elif after_noun and tags[i] == "NNS" and singular and word not in PEOPLE:
            tags[i] = "VBZ"
        elif word in ("front", "top", "next") and i > 0 and tags[i - 1] not in ("DT", "JJ", "NN"):
            tags[i] = "IN"
        singular = word in ("a", "an") or (singular and tags[i] in ("JJ", "NN", "CC"))
    return tags


def _find_phrases(words: list[str], tags: list[str]) -> list[Phrase]:
    phrases: list[Phrase] = []
    for head in reversed(range(len(words))):
        if not tags[head].startswith("NN") or (phrases and head >= phrases[-1].start):
            continue
        start = head
        while start and _extends_phrase(start - 1, words, tags):
            start -= 1
        phrases.append(Phrase(start, head))
    return phrases[::-1]


def _extends_phrase(i: int, words: list[str], tags: list[str]) -> bool:
    tag, following, before = tags[i], tags[i + 1], tags[i - 1] if i else ""
    if following in ("DT", "PRP$") or words[i] == "that":
        return False
    if tag.startswith("NN"):
        return following.startswith("NN") or (following in ("VBN", "VBG") and before == "DT")
    if tag in ("VBN", "VBG", "VBD"):
        return before in ("DT", "JJ", "PRP$", "CD") or (tag == "VBN" and before in ("IN", ""))
    if tag in ("CC", ","):
        return before == "JJ" and following in ("JJ", "CC")
    return tag in ("DT", "PRP$", "CD", "JJ", "JJR", "JJS") or (tag == "RB" and before == "DT")


def _find_triples(
    words: list[str], tags: list[str], phrases: list[Phrase]
) -> list[tuple[int, str, int]]:
    def counted(phrase: int) -> int:
        """In "a group of people", the people."""
        head = phrases[phrase].head
        quantity = words[head] in QUANTITIES and words[head + 1 : head + 2] == ["of"]
        return phrase + (quantity and phrase + 1 < len(phrases))

    triples = []
    for later in range(1, len(phrases)):
        gap = range(phrases[later - 1].head + 1, phrases[later].start)
        said = [i for i in gap if words[i] not in LINKS and tags[i][:2] in ("VB", "IN", "RP", "RB")]
        if not said or counted(later - 1) == later:
            continue
        verbs = [i for i in said if tags[i].startswith("VB")]
        predicate = " ".join(words[i] for i in gap if i >= (verbs[-1:] or said)[0])
        # "A man in a hat riding a horse": an action is the first noun's, a place the nearest's.
        acts = bool(verbs) and tags[verbs[-1]] != "VBN"
        triples.append((counted(0) if acts else later - 1, predicate, counted(later)))
    return [triple for triple in triples if triple[0] != triple[2]]
