"""Sets the narrator its tasks: to describe, to restyle and to narrate."""

from collections.abc import Sequence

import torch
from torch import Tensor

from scenetale_core.options import Telling
from scenetale_core.scene import Scene
from scenetale_models.decoder.beams import Gains
from scenetale_models.decoder.guide import Guide, Manner
from scenetale_models.decoder.narrator import LONGEST, Narrator
from scenetale_models.decoder.search import Writer
from scenetale_models.decoder.showing import frame_table, show, show_footage
from scenetale_models.decoder.sight import (
    LENGTHS,
    PREVIOUS,
    TERMS,
    VOICES,
    Sight,
    blind,
    fit,
    turn_in_story,
)
from scenetale_models.lexicon import PAD, Lexicon

MANNERS = {
    "photo": Manner("people", reward=5, doubt=1.5, ease=1, colour=1.4, strain=3, sure=0.3),
    "clip": Manner("clip", reward=2, doubt=0.5, ease=0.7, colour=0),
    "story": Manner(
        "story", reward=2.5, doubt=1, ease=0.6, colour=0.6, strain=3, jarring=3.5, accent=2
    ),
    "style": Manner(
        "terms", reward=4, doubt=0.3, ease=0.7, colour=1.1, strain=4, accent=2.4, contrast=0.9
    ),
}
NATS_PER_OBJECT, NATS_PER_ATTRIBUTE = 0.7, 2.5
"""What a length factor of 1 adds to each word of its stage."""
STYLED_TERMS, ATTRIBUTIVE = 4, 0.35
FLOURISH = 5
"""The words that a style is asked to add to its terms."""
NARRATING, LINKING = 1.5, 2.5
LINKS = [
    [],
    ["started", "began", "arrived", "first", "today"],
    ["then", "next", "after", "later", "afterwards"],
    ["finally", "ended", "end", "finished", "last"],
]
"""The words that place a sentence in its story, by its turn. They are tolled at any other."""
DENIED, NOUN_DENIED = 1.0, 5.0
STALE = 2.0
"""The toll on a word that the story has used in its last few sentences."""
REMEMBERED = 8


class Teller:
    def __init__(self, narrator: Narrator, lexicon: Lexicon) -> None:
        self.narrator, self.lexicon, self.device = narrator, lexicon, narrator.centre.device
        self.guide = Guide(lexicon, self.device)
        self.writer = Writer(narrator, self.guide)
        self.words = self.writer.words
        # A style may colour what is there, and is not pushed to add to it.
        self.no_thing = ~self.guide.among(lexicon.things)[self.guide.term_of]
        self.frames = frame_table(lexicon).to(self.device)
        links = LINKING * torch.stack([self.guide.among(words) for words in LINKS])
        self.narrating = NARRATING * self.guide.among(["we", "our"]) + 2 * links - links.sum(0)

    def describe(
        self, scenes: Sequence[Scene], telling: Telling
    ) -> list[tuple[list[str], list[str]]]:
        """Photos or clips, not both -> each one's words, and those of its skeleton."""
        guide, manner = self.guide, MANNERS[scenes[0].kind]
        context = self._no_context(len(scenes))
        if scenes[0].kind == "clip":
            footage = show_footage(scenes, self.lexicon, self._gist_of)
            context = self.narrator.clip_context(footage.to(self.device), self.words)
        chances = guide.chances(scenes)
        bans = guide.bans(scenes, chances, telling.style)
        gains = guide.gains(chances, manner, guide.content) + bans
        sentences, skeletons = self._write(self._show(scenes), context, gains, manner, telling)
        if telling.style != "plain":
            sentences, skeletons = self._restyle(sentences, chances, bans, telling)
        return list(zip(self._spelled(sentences), self._spelled(skeletons)))

    def narrate(
        self, albums: Sequence[Sequence[Scene]], names: Sequence[str], telling: Telling
    ) -> list[list[str]]:
        """-> the words of each scene's sentence, one album after another."""
        guide, manner = self.guide, MANNERS["story"]
        style = self.lexicon.styles.index(telling.style)
        scenes = [scene for album in albums for scene in album]
        sizes = torch.tensor([len(album) for album in albums])
        sight = self._show(scenes)
        context = self.narrator.album_context(sight, sizes, self.words)
        sentences = sight.terms.new_zeros(len(scenes), LONGEST)
        skeletons = sentences.clone()
        for turn in range(int(sizes.max())):
            going = (sizes > turn).nonzero()[:, 0]
            rows = (sizes.cumsum(0) - sizes)[going] + turn
            earlier = rows[:, None] - 1 - torch.arange(min(turn, REMEMBERED))
            stage = turn_in_story(torch.tensor(turn), sizes[going]).to(self.device)
            previous = sentences[rows - 1, :PREVIOUS] * bool(turn)
            shown = [scenes[row] for row in rows]
            chances = guide.chances(shown)
            gains = guide.gains(chances, manner, guide.concrete)
            gains += self.narrating[stage]
            gains -= STALE * guide.forms_of(sentences[earlier].flatten(1))
            gains += guide.bans(shown, chances, telling.style, [names[i] for i in going])
            sentences[rows], skeletons[rows] = self._write(
                sight.take(rows)._replace(turn=stage, previous=previous),
                context[rows],
                gains,
                manner,
                telling,
                style,
                skeletons[earlier, :2],
            )
        return self._spelled(sentences)

    def _restyle(
        self, plain: Tensor, chances: Tensor, bans: Tensor, telling: Telling
    ) -> tuple[Tensor, Tensor]:
        """SemStyle: the plain caption's terms, in order, worded anew."""
        guide, manner = self.guide, MANNERS["style"]
        style = self.lexicon.styles.index(telling.style)
        own = guide.term_of[plain]
        sure = chances.gather(1, own) * (guide.concrete & ~guide.vague)[own]
        # A style's sentences hold fewer terms than a caption, and need room for their own words.
        most = STYLED_TERMS + max(0, round(telling.objects + telling.attributes))
        kept = (own * (sure >= sure.topk(most).values[:, -1:]) * (sure > 0)).tolist()
        terms = fit([[term for term in row if term != PAD] for row in kept], TERMS).to(self.device)
        sight = blind(len(plain), self.device)._replace(terms=terms, frames=self.frames[terms])
        sight.style.fill_(style)
        sight.length.copy_(((terms != PAD).sum(1) + FLOURISH).clamp(max=LENGTHS - 1))
        given = guide.forms_of(terms)
        gains = guide.gains(torch.where(given, 1.0, chances / 2), manner, guide.concrete)
        # Each caption is put off some of the style's words, or all would end in its pet phrase.
        luck = torch.sin(guide.term_of * terms.sum(1, keepdim=True).double())
        nouns = guide.nouns & (self.narrator.attributive < ATTRIBUTIVE)
        denial = torch.where(nouns, NOUN_DENIED * (luck > -0.9), DENIED * (luck > 0))
        denial *= ~given & ~guide.among(self.lexicon.private.get(telling.style, []))
        gains += bans - denial * self.narrator.accents[style]
        return self._write(sight, self._no_context(len(plain)), gains, manner, Telling(), style)

    def _write(
        self,
        sight: Sight,
        context: Tensor,
        gains: Tensor,
        manner: Manner,
        telling: Telling,
        style: int = 0,
        openings: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        sight.voice.fill_(VOICES.index(manner.voice))
        foils = [sight._replace(style=torch.zeros_like(sight.style))] if manner.contrast else []
        readings = [self.narrator.read(shown, context, self.words) for shown in [sight, *foils]]
        flair = manner.accent * self.narrator.accents[style] * self.no_thing
        adorns = self.narrator.attributive > ATTRIBUTIVE
        bare, dressed = (flair * ~adorns, flair * adorns) if style else (None, None)
        ease = manner.ease + NATS_PER_OBJECT * telling.objects
        colour = manner.colour + NATS_PER_ATTRIBUTE * telling.attributes
        skeletons = self.writer.skeletons(readings, Gains(manner, gains + ease, bare), openings)
        sentences = self.writer.dress(readings, Gains(manner, gains + colour, dressed), skeletons)
        return sentences, skeletons

    def _show(self, scenes: Sequence[Scene]) -> Sight:
        return show(scenes, self.lexicon, self._gist_of).to(self.device)

    def _gist_of(self, embedding: Tensor) -> Tensor:
        return self.narrator.gist_of(embedding.to(self.device)).cpu()

    def _no_context(self, count: int) -> Tensor:
        return self.words.new_zeros(count, 2, self.words.shape[1])

    def _spelled(self, sentences: Tensor) -> list[list[str]]:
        return [[self.lexicon.words[i] for i in row if i != PAD] for row in sentences.tolist()]
