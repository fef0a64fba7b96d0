"""How the measures read a sentence."""

import re
from functools import cache

import snowballstemmer

UNCOUNTED = frozenset(
    "the and but are was were has have been being can not its his her him she our their them they "
    "this that these those there here what when where which while who than very also all both each "
    "few many several some other another one two three for from with into onto off out over under "
    "upon about above across after against along among around before behind below beneath beside "
    "between down during inside outside near next through toward towards front side top".split()
)
_stem = cache(snowballstemmer.stemmer("english").stemWord)


def tokens(text: str) -> list[str]:
    return re.findall("[a-z0-9]+", text.lower())


def normalised(text: str) -> str:
    return " ".join(tokens(text))


def content_words(*texts: str) -> set[str]:
    return {_stem(t) for text in texts for t in tokens(text) if len(t) >= 3 and t not in UNCOUNTED}


def mean(values: list) -> float:
    return round(sum(values) / len(values), 3) if values else 0.0
