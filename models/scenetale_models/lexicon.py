"""The narrator's words. A closed list: no name or slur can be written, since none is in it."""

from functools import cached_property
from pathlib import Path

from pydantic import BaseModel

PAD, START, DRESS = range(3)
SPECIAL = ["<pad>", "<start>", "<dress>"]


class Lexicon(BaseModel):
    words: list[str]
    """SPECIAL, then one word for each term, then the rest."""
    term_count: int
    """Terms are what a picture can show: the ids below this, each the commonest form of a stem."""
    term_of: list[int]
    """For each word its stem's commonest form, or PAD for a function word."""
    nouns: list[str]
    """Words that may take attributes."""
    things: list[str]
    """Terms that are nearly always nouns."""
    concrete: list[str]
    """Words that describe rather than narrate, and so must be true of the picture."""
    endings: list[str]
    """Words with which a sentence may end."""
    attributes: list[str]
    predicates: list[str]
    frame_of: dict[str, int]
    """For a term that is a verb, the number of its FrameNet frame, from 1."""
    styles: list[str]
    private: dict[str, list[str]] = {}
    """Words that came with an added style, and that no other may use."""

    @cached_property
    def ids(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    @cached_property
    def thing_set(self) -> frozenset[str]:
        return frozenset(self.things)

    def term(self, word: str) -> int:
        return self.term_of[self.ids.get(word, PAD)]

    def save(self, folder: Path) -> None:
        (folder / "lexicon.json").write_text(self.model_dump_json(), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Lexicon":
        return cls.model_validate_json((folder / "lexicon.json").read_bytes())
