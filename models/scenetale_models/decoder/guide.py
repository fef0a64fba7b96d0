"""What each word is worth in a scene's sentence, beyond the narrator's own liking for it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from scenetale_core.scene import Scene
from scenetale_models import wordlists
from scenetale_models.decoder.wording import prominence
from scenetale_models.lexicon import PAD, SPECIAL, Lexicon

NEVER = -1e4
BOXED_PERSON_CHANCE, UNBOXED_PERSON_CHANCE = 0.5, 0.75
CLEAR_PERSON, CLEAR_PERSON_CHANCE = 0.15, 0.2
UNDETECTABLE_ODDS = 1.5
PRONOUNS = ["he", "she", "him", "her", "his", "himself", "herself"]


@dataclass(frozen=True)
class Manner:
    """How one kind of text is searched for. Gains are in nats, as the narrator's scores are."""

    voice: str
    reward: float
    """For a word that people would surely use of this picture; less as that grows unlikely."""
    doubt: float
    """For each factor of e by which a concrete word's chance is under `sure`."""
    ease: float
    """For every word of the skeleton."""
    colour: float
    """For every attribute."""
    strain: float = 2.0
    """For each nat of a word's surprise beyond `jarring`; else gains would buy bad grammar."""
    jarring: float = 4.5
    sure: float = 0.1
    accent: float = 0.0
    """How much a style's own words are favoured."""
    contrast: float = 0.0
    """For each nat by which a style likes a word more than the plain style does in its place."""


def sense(word: str, lexicon: Lexicon) -> int:
    """A word's term, but one for all that say the same: bike and bicycle, palm trees and trees."""
    if synonym := wordlists.SAME_AS.get(lexicon.words[lexicon.term(word)]):
        return lexicon.term(synonym) or lexicon.term(word)
    classes = wordlists.CLASSES_OF.get(word, [wordlists.PERSON])
    named = classes[0] != wordlists.PERSON and word not in ("wine", "ski")
    head = (wordlists.CLASS_NAMES[classes[0]] if named else word).rpartition(" ")[2]
    is_kind_of = named or word.endswith(("tree", "trees", "table"))
    return (is_kind_of and lexicon.term(head)) or lexicon.term(word)


class Guide:
    def __init__(self, lexicon: Lexicon, device: torch.device | str = "cpu") -> None:
        self.lexicon = lexicon
        self.term_of = torch.tensor(lexicon.term_of, device=device)
        self.sense_of = self.term_of.new_tensor([sense(word, lexicon) for word in lexicon.words])
        self.vague = self.among(wordlists.VAGUE)
        self.content = self.term_of != PAD
        self.concrete = self.among(lexicon.concrete)
        self.nouns, self.endings = self.among(lexicon.nouns), self.among(lexicon.endings)
        self.people = self.among(wordlists.PEOPLE)
        self.said_of_people = self.among(wordlists.SAID_OF_PEOPLE) | ~self.content
        self.needs_person = self.among([*wordlists.PEOPLE - {"baby", "adult"}, *PRONOUNS])
        self.insults, self.occasions = (
            self.among(wordlists.INSULTS),
            self.among(wordlists.OCCASIONS),
        )
        self.animals = self.among(wordlists.ANIMALS)[self.term_of]
        self.detectable = self.among(wordlists.CLASSES_OF)[self.term_of]
        self.unknowable = self.among(wordlists.RELATIVES | wordlists.NEGATIONS)
        self.unwritten = self.among([*SPECIAL, *(w for ws in lexicon.private.values() for w in ws)])

    def among(self, words: Iterable[str]) -> Tensor:
        found = torch.zeros_like(self.term_of, dtype=torch.bool)
        found[[self.lexicon.ids[word] for word in words if word in self.lexicon.ids]] = True
        return found

    def chances(self, scenes: Sequence[Scene]) -> Tensor:
        """-> [scenes, words]"""
        chances = torch.zeros(len(scenes), len(self.term_of))
        for row, scene in zip(chances.numpy(), scenes):
            row[[self.lexicon.ids.get(term, PAD) for term in scene.terms]] = [*scene.terms.values()]
        chances[:, PAD] = 0
        return chances.to(self.term_of.device)[:, self.term_of]

    def forms_of(self, words: Tensor) -> Tensor:
        """[rows, N] -> [rows, words]: which words share a term with one of the row's."""
        said = self.content.new_zeros(len(words), len(self.term_of))
        return said.scatter(1, self.term_of[words], True)[:, self.term_of] & self.content

    def gains(self, chances: Tensor, manner: Manner, tolled: Tensor) -> Tensor:
        unlikely = (manner.sure / (chances + 0.005)).log().relu()
        return manner.reward * chances * ~self.vague - tolled * (manner.doubt * unlikely)

    def bans(
        self, scenes: Sequence[Scene], chances: Tensor, style: str, names: Sequence[str] = ()
    ) -> Tensor:
        """NEVER for what would be invented or unkind. An album's name may vouch for a word."""
        boxes = [[t for t in scene.objects if t.label == "person" and t.box] for scene in scenes]
        truths = self.people.new_tensor
        boxed = truths([[bool(people)] for people in boxes])
        clear = truths([[any(prominence(t) >= CLEAR_PERSON for t in ts)] for ts in boxes])
        # Someone in clear view is there, however the chance is split between man and woman.
        least = torch.where(boxed, BOXED_PERSON_CHANCE, UNBOXED_PERSON_CHANCE)
        least = torch.where(clear, CLEAR_PERSON_CHANCE, least)
        peopled = (chances * self.people).amax(1, keepdim=True) >= least
        invented = self.unknowable | (self.occasions & (chances < wordlists.LEAST_OCCASION_CHANCE))
        invented |= self.needs_person & ~peopled
        invented |= self._other_animals(scenes, chances)
        for row, name in zip(invented, names):
            row &= ~self.among("".join(c if c.isalpha() else " " for c in name.lower()).split())
        unwritten = self.unwritten & ~self.among(self.lexicon.private.get(style, []))
        return NEVER * (invented | unwritten | (self.insults & (peopled | boxed)))

    def _other_animals(self, scenes: Sequence[Scene], chances: Tensor) -> Tensor:
        """With one kind of animal boxed, "fox" and "dog" are rival names for it: the best wins."""
        kinds = [{t.label for t in s.objects if t.box} & wordlists.ANIMALS for s in scenes]
        alone = self.animals.new_tensor([[len(labels) < 2] for labels in kinds])
        # The detector calls any animal one of its own few, which inflates their chances.
        odds = torch.where(self.detectable, chances, UNDETECTABLE_ODDS * chances)
        named = self.animals & ~self.among(["animal"])[self.term_of]
        best = self.sense_of[(odds * named).argmax(1, keepdim=True)]
        return alone & self.animals & (self.sense_of != best)
