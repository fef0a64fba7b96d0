"""Reducing queries, captions and graphs to the same words, and finding rows by them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import snowballstemmer

FILLERS = frozenset(
    {"a", "an", "the", "is", "are", "was", "were", "his", "her", "its", "their", "some", "s"}
    | {"and", "of", "that", "who", "which", "photo", "photos", "picture", "pictures"}
)
PREPOSITIONS = frozenset({"at", "by", "for", "from", "in", "into", "on", "to", "with"})
# Graphs name boxed things by COCO's classes.
CLASSES = {
    **dict.fromkeys(("man", "men", "woman", "women", "boy", "girl", "child", "children"), "person"),
    **dict.fromkeys(("kid", "guy", "ladi", "peopl", "someon", "somebodi"), "person"),
    **{"bike": "bicycl", "motorbik": "motorcycl", "sofa": "couch", "plane": "airplan"},
    **{"puppi": "dog", "kitten": "cat", "televis": "tv"},
}


def split_words(text: str) -> list[str]:
    """Stems, without case, accents or fillers."""
    if text.isascii() and text.isdigit():  # Most file names, each of them distinct.
        return [text]
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    return [_stem(word) for word in re.findall(r"\d+|[^\W\d_]+", plain) if word not in FILLERS]


def graph_words(text: str) -> list[str]:
    return [CLASSES.get(word, word) for word in split_words(text)]


@lru_cache(1 << 16)
def _stem(word: str) -> str:
    # A stemmer keeps state, so threads cannot share one.
    return word if word.isdigit() else snowballstemmer.stemmer("english").stemWord(word)


class Postings:
    """For each key, the places that hold it."""

    def __init__(
        self, texts: pa.Array, places: np.ndarray, keys_of: Callable[[str], Iterable[str]]
    ) -> None:
        """`texts[i]` is at `places[i]`. Python sees each distinct text only once."""
        encoded = pc.dictionary_encode(texts.fill_null(""))
        codes = encoded.indices.to_numpy()
        self._places = places[np.argsort(codes)]
        self._starts = np.append(0, np.bincount(codes).cumsum())
        self.codes: dict[str, list[int]] = defaultdict(list)
        for code, text in enumerate(encoded.dictionary.to_pylist()):
            for key in keys_of(text):
                self.codes[key].append(code)
        self.codes = dict(self.codes)

    @classmethod
    def of_words(cls, texts: pa.Array) -> "Postings":
        tokens = pc.utf8_split_whitespace(texts)
        return cls(pc.list_flatten(tokens), pc.list_parent_indices(tokens).to_numpy(), split_words)

    def holding(self, keys: Iterable[str], size: int) -> np.ndarray:
        """-> bool [size]: the places that hold any of the keys."""
        found = np.zeros(size, bool)
        for code in {code for key in keys for code in self.codes.get(key, ())}:
            found[self._places[self._starts[code] : self._starts[code + 1]]] = True
        return found
