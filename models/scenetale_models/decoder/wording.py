"""From words to text: spelling, nouns tied to boxes, and an album's title."""

import re
from collections import Counter
from collections.abc import Sequence

from scenetale_core.records import Caption, Noun
from scenetale_core.scene import Scene, SceneObject
from scenetale_models.lexicon import PAD, Lexicon
from scenetale_models.wordlists import CLASS_NUMBERS, CLASSES_OF, PEOPLE

CAPITALS = {"i": "I", "tv": "TV", "wii": "Wii", "christmas": "Christmas", "halloween": "Halloween"}
TAKES_AN = re.compile(r"(?!uni|use|uk|ute|eu|one)[aeiou]|hour|honest|suv")
UNPICTURED = {
    "blank": "A blank picture.",
    "screenshot": "A screenshot of a computer or phone screen.",
    "document": "A document with lines of text.",
}
UNPICTURED_IN_A_STORY = {
    "blank": "One picture came out blank.",
    "screenshot": "We saved a screenshot.",
    "document": "We kept a copy of a document.",
}


def spell(words: Sequence[str]) -> tuple[str, list[int]]:
    """The sentence, and where each word starts in it."""
    text, starts = "", []
    for word, following in zip(words, [*words[1:], ""]):
        if word in ("a", "an"):
            word = "an" if TAKES_AN.match(following) else "a"
        text += " " if text and word not in (",", "'s") else ""
        starts.append(len(text))
        text += CAPITALS.get(word, word)
    return f"{text[:1].upper()}{text[1:]}.", starts


def to_caption(words: list[str], skeleton: list[str], scene: Scene, lexicon: Lexicon) -> Caption:
    """Its confidence is the mean chance that people would use each of its content words."""
    text, starts = spell(words)
    nouns, due = [], skeleton[::-1]
    for word, start in zip(words, starts):
        if due[-1:] == [word]:
            due.pop()
            if word in CLASSES_OF or lexicon.words[lexicon.term(word)] in lexicon.thing_set:
                nouns.append((text[start : start + len(word)], start))
    terms = {lexicon.term(word) for word in words} - {PAD}
    chance = sum(scene.terms.get(lexicon.words[term], 0) for term in terms) / max(len(terms), 1)
    return Caption(caption=text, confidence=round(chance, 3), nouns=link_nouns(nouns, scene))


def link_nouns(nouns: Sequence[tuple[str, int]], scene: Scene) -> list[Noun]:
    """Each noun, with its start, takes the most prominent free box of a class that it names."""
    free = sorted(
        (i for i, thing in enumerate(scene.objects) if thing.box),
        key=lambda i: -prominence(scene.objects[i]),
    )
    linked = []
    for word, start in nouns:
        classes = CLASSES_OF.get(word.lower(), [])
        place = next(
            (i for i in free if CLASS_NUMBERS.get(scene.objects[i].label) in classes), None
        )
        free = [i for i in free if i != place]
        linked.append(Noun(word=word, start=start, end=start + len(word), object=place))
    return linked


def prominence(thing: SceneObject) -> float:
    left, top, right, bottom = thing.box or (0, 0, 0, 0)
    return thing.score**4 * (right - left) * (bottom - top)


def title(scenes: Sequence[Scene], name: str) -> str:
    """The album's name, if it has one, and what its pictures show most."""
    shown: Counter[str] = Counter()
    for scene in scenes:
        shown.update({w: scene.terms.get(w, 0.1) ** 2 for w in scene.keywords if w not in PEOPLE})
    subjects = [word.title() for word, _ in shown.most_common(2 if name else 3)]
    listed = " and ".join(filter(None, [", ".join(subjects[:-1]), *subjects[-1:]]))
    named = " ".join(word[:1].upper() + word[1:] for word in name.replace("_", " ").split())
    return ": ".join(filter(None, [named, listed])) or "Pictures"
