"""What each kind of text teaches: its terms, its graph, and whether it may be imitated."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from scenetale_models.decoder.narrator import LONGEST
from scenetale_models.lexicon import PAD, Lexicon
from scenetale_models.training.parsing import Parsed
from scenetale_models.wordlists import FUNCTION, INSULTS, PEOPLE, RELATIVES, SAID_OF_PEOPLE

AS_WE = [
    (
        r"^(?:(?:the|my|our|this|a) (?:whole )?(?:family|friends|couple|group of friends)|they)\b"
        r"(?= \w+ed\b| (?:went|took|had|saw|got|found|were|was|ate|made))",
        "we",
    ),
    (
        r"^\[(?:fe)?male\](?: and (?:\[(?:fe)?male\]|i))?"
        r"(?= \w+ed\b| (?:went|took|had|saw|got|found))",
        "we",
    ),
    (r"\bi\b", "we"),
    (r"\bmy\b", "our"),
    (r"\bme\b", "us"),
    (r"\bmyself\b", "ourselves"),
    (r"\bwe was\b", "we were"),
]
OTHER_NARRATORS = {"he", "she", "his", "her", "him", "they", "their", "you", "your", "am"}
STRONGEST_ACCENT = 2.5


def as_we(sentence: str) -> str:
    """Stories are told in one voice, which needs to know nothing about who took the photos."""
    for pattern, replacement in AS_WE:
        sentence = re.sub(pattern, replacement, sentence)
    return sentence


def is_usable(sentence: Parsed, lexicon: Lexicon) -> bool:
    words = sentence.words
    if not (3 <= len(words) <= LONGEST and all(word in lexicon.ids for word in words)):
        return False
    people = [phrase for phrase in range(len(sentence.phrases)) if sentence.noun(phrase) in PEOPLE]
    said_of_them = {word for phrase in people for word in sentence.attributes(phrase)}
    unkind = people and (INSULTS - {"like"}).intersection(words)
    return not unkind and not said_of_them & ({"black", "white", "brown"} - SAID_OF_PEOPLE)


def terms_of(sentences: Iterable[Parsed], lexicon: Lexicon) -> list[int]:
    """Distinct terms, in order."""
    terms = (lexicon.term(word) for sentence in sentences for word in sentence.words)
    return list(dict.fromkeys(term for term in terms if PAD < term < lexicon.term_count))


def narrates(sentence: Parsed, shown: Sequence[int], lexicon: Lexicon, concrete: set[str]) -> bool:
    """It is in the past, about something in its photo, and about nobody in particular."""
    own = {
        lexicon.term(word)
        for word in sentence.words
        if word in concrete and word in lexicon.thing_set
    }
    strangers = (OTHER_NARRATORS | RELATIVES).intersection(sentence.words)
    return "VBD" in sentence.tags and bool(own.intersection(shown)) and not strangers


def word_shares(sentences: Iterable[Parsed], lexicon: Lexicon) -> tuple[Tensor, Tensor]:
    """Each word's count, and its share of all words."""
    uses = Counter(word for sentence in sentences for word in sentence.words)
    counts = torch.tensor([uses[word] for word in lexicon.words], dtype=torch.float)
    return counts, counts / counts.sum().clamp(min=1)


def accent(counts: Tensor, others: Tensor, lexicon: Lexicon) -> Tensor:
    """How much more a style uses each word than `others` (shares), leaving out what it is about."""
    lift = (counts / counts.sum() / (others + 3 / counts.sum())).clamp(min=1).log()
    concrete = set(lexicon.concrete)
    strength = [
        0.0 if w in concrete or w in PEOPLE else 0.4 if w in FUNCTION else 1.0
        for w in lexicon.words
    ]
    return lift.clamp(max=STRONGEST_ACCENT) * torch.tensor(strength)


def plain_terms(sentence: Parsed, lexicon: Lexicon, concrete: set[str]) -> list[int]:
    """SemStyle's terms: what the sentence is about, without the words that give its style."""
    return [term for term in terms_of([sentence], lexicon) if lexicon.words[term] in concrete]
